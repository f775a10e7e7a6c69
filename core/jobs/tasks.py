import logging

from celery import current_app, shared_task
from django.db import OperationalError, close_old_connections

from core.jobs import running, sweeping
from core.jobs.sharing import FEWEST_THREADS, SharedThreads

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
