"""Signbook's processes, and the supervisor that restarts them."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.installation import Installation
from tests.support.programs import free_port, wait_until
from tests.support.scaled import machine
from tests.support.services import PostgreSQL, Redis

# Waits are short so that the proof is; nothing that it checks depends on them.
SETTINGS = {
    "SIGNBOOK_JOB_LEASE_SECONDS": "3",
    "SIGNBOOK_JOB_RETRY_SECONDS": "1",
    "SIGNBOOK_GIT_TIMEOUT_SECONDS": "10",
    "SIGNBOOK_LOG_LEVEL": "WARNING",
    "PYTHONFAULTHANDLER": "1",
}
PATIENCE = 300


def descendants(pid):
    children = []
    with suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            children += map(int, listing.read_text().split())
    return [each for child in children for each in (child, *descendants(child))]


class Process:
    def __init__(self, installation, disk, *arguments):
        self.installation, self.arguments, self.running = installation, arguments, None
        installation.home = disk.folder / installation.folder.name
        installation.env |= SETTINGS | {"SIGNBOOK_HOME": str(installation.home)}

    def start(self):
        if self.running is None or self.running.poll() is not None:
            self.running = self.installation.start(*self.arguments)

    def log_threads_and_end(self):
        self.running.send_signal(signal.SIGABRT)
        self.running.wait()

    def kill(self, *, with_git=True):
        """Git has a process group of its own. It dies with a container, and outlives a single process."""
        if self.running is None or self.running.poll() is not None:
            return
        children = descendants(self.running.pid) if with_git else []
        os.killpg(self.running.pid, signal.SIGKILL)
        for pid in children:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.running.wait()


class Deployment:
    services = ()

    def __init__(self):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def processes(self):
        return list(dict.fromkeys([self.web, *self.workers, self.beat]))

    def client(self, path="", **options):
        """It drops an idle connection well before gunicorn does, which would look like a crash."""
        limits = httpx.Limits(keepalive_expiry=1)
        return httpx.Client(base_url=self.url + path, trust_env=False, timeout=90, limits=limits, **options)

    def pids(self):
        parents = [each.running.pid for each in self.processes] + [each.process.pid for each in self.services]
        return [pid for parent in parents for pid in (parent, *descendants(parent))]

    def busy_worker(self):
        return max(self.workers, key=lambda worker: len(descendants(worker.running.pid)))

    def revive(self):
        """Starts whatever is down, and waits until the web server can use the database."""
        wait_until(self._start_and_ask, PATIENCE)

    def close(self):
        for process in self.processes:
            process.kill()
        for service in self.services:
            service.stop()

    def _start_and_ask(self):
        for each in (*self.services, *self.processes):
            each.start()
        with suppress(httpx.TransportError):
            reply = httpx.get(f"{self.url}/healthz?only=database", trust_env=False, verify=False, timeout=60)
            return reply.is_success
        return False


class Embedded(Deployment):
    name = "embedded"

    def __init__(self, folder, disk):
        super().__init__()
        self.web = self.beat = Process(Installation(folder / "serve"), disk, "serve", "--port", self.port)
        self.workers = [self.web]


class ScaledOut(Deployment):
    name = "scaled out"

    def __init__(self, folder, disk):
        super().__init__()
        self.services = postgresql, redis = PostgreSQL(disk.folder), Redis(folder)

        def process(name, *arguments):
            return Process(machine(folder / name, postgresql.url, redis.url), disk, *arguments)

        self.web = process("web", "web", "--port", self.port)
        self.workers = [process(f"worker-{n}", "worker") for n in (1, 2)]
        self.beat = process("beat", "beat")
