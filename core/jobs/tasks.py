import logging

from celery import shared_task
from django.db import OperationalError, close_old_connections

from core.jobs import running, sweeping

logger = logging.getLogger(__name__)


@shared_task(name="signbook.run_job")
def run_job(job_id: int) -> None:
    try:
        running.run_job(job_id)
    except OperationalError as error:
        logger.error("Job %s must wait, as the database cannot be used: %s", job_id, error)


@shared_task(name="signbook.sweep")
def sweep() -> None:
    close_old_connections()
    try:
        sweeping.sweep()
    except OperationalError as error:
        logger.error("The sweep cannot use the database: %s", error)
