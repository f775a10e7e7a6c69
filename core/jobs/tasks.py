"""Celery's two tasks, and how a worker shares its threads between git hosts."""

import logging
import threading
from collections import Counter
from collections.abc import Callable

from celery import current_app, shared_task
from django.db import OperationalError, close_old_connections

from core.jobs import running, sweeping
from core.jobs.kinds import KINDS
from core.jobs.models import Job

FEWEST_THREADS = 2
"""One for a server that hangs, and one for everything else."""


class SharedThreads:
    """A job starts only if each server that it waits on holds fewer threads than are free.

    So one server gets at most half of the threads, and a second at most half of the rest, and one that
    hangs stalls no other. Each worker process keeps its own count.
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


logger = logging.getLogger(__name__)

_threads = SharedThreads()


@shared_task(name="signbook.run_job")
def run_job(job_id: int) -> None:
    try:
        _threads.run(job_id, running.run_job, threads=current_app.conf.worker_concurrency or FEWEST_THREADS)
    except OperationalError as error:
        logger.error("Job %s must wait, as the database cannot be used: %s", job_id, error)


@shared_task(name="signbook.sweep")
def sweep() -> None:
    close_old_connections()
    try:
        sweeping.sweep()
    except OperationalError as error:
        logger.error("The sweep cannot use the database: %s", error)
