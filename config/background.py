"""Celery's worker and beat, as threads. The main thread keeps the signals, so it decides how to stop."""

import logging
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from django.conf import settings
from django.db import DatabaseError, close_old_connections

logger = logging.getLogger(__name__)

WORKER_THREADS = 8
GRACE_SECONDS = 3


def start_worker(threads: int) -> None:
    from config.celery import app
    from core.jobs.sharing import FEWEST_THREADS

    threads = max(threads, FEWEST_THREADS)
    app.conf.worker_concurrency = threads
    settings.JOBS_WAKE_WORKERS = True
    app.set_default()
    worker = app.WorkController(
        pool_cls="threads",
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    _start_thread("worker", worker.start)


def start_beat() -> None:
    from celery.beat import Service

    from config.celery import InlineScheduler, app
    from core.jobs.tasks import sweep

    app.set_default()
    sweep()
    _start_thread("beat", Service(app, scheduler_cls=InlineScheduler).start)


def hand_back_and_exit() -> NoReturn:
    """Does not wait for worker threads, which could take as long as a slow remote."""
    from core.jobs.running import hand_back

    # A second signal ends the wait. Whatever was not handed back is freed when its lease ends.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    with suppress(DatabaseError):
        close_old_connections()
        hand_back(GRACE_SECONDS)
    os._exit(0)


def _start_thread(name: str, run: Callable[[], object]) -> None:
    def run_or_exit() -> None:
        # A process that lives on without this thread would look well and do nothing.
        try:
            run()
        finally:
            logger.critical("The %s thread has ended, so this process exits.", name, exc_info=True)
            os._exit(1)

    threading.Thread(target=run_or_exit, name=name, daemon=True).start()
