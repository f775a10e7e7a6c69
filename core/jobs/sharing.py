"""Shares a worker's threads between the servers that jobs wait on, so that one which hangs stalls no other.

Each worker process keeps its own count. No server fills any worker, so none fills them all.
"""

import threading
from collections import Counter
from collections.abc import Callable

from core.jobs.kinds import KINDS
from core.jobs.models import Job

FEWEST_THREADS = 2
"""One for a server that hangs, and one for everything else."""


class SharedThreads:
    """A job starts only if each server that it waits on holds fewer threads than are free.

    So one server gets at most half of the threads, and a second at most half of the rest.
    """

    def __init__(self) -> None:
        self._busy = 0
        self._held: Counter[str] = Counter()
        self._set_aside: dict[int, set[str]] = {}
        self._lock = threading.Lock()

    def run(self, job_id: int, run_job: Callable[[int], object], *, threads: int) -> None:
        """Runs the job, or sets it aside. A thread that finishes goes on to what was set aside.

        A job that is set aside stays queued in the database, so the sweep also offers it to other workers.
        """
        servers = _servers_of(job_id)
        with self._lock:
            self._set_aside[job_id] = servers
        while turn := self._take_next(threads):
            job_id, servers = turn
            try:
                run_job(job_id)
            finally:
                with self._lock:
                    self._busy -= 1
                    self._held.subtract(servers)

    def _take_next(self, threads: int) -> tuple[int, set[str]] | None:
        with self._lock:
            for job_id, servers in self._set_aside.items():
                if all(self._held[server] < threads - self._busy for server in servers):
                    self._busy += 1
                    self._held.update(servers)
                    return job_id, self._set_aside.pop(job_id)
        return None


def _servers_of(job_id: int) -> set[str]:
    job = Job.objects.filter(pk=job_id).first()
    kind = KINDS.get(job.kind) if job else None
    return kind.waits_on(**job.arguments) if job and kind and kind.waits_on else set()
