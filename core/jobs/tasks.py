from celery import shared_task

from core.jobs import running


@shared_task(name="signbook.run_job")
def run_job(job_id: int) -> None:
    running.run_job(job_id)


@shared_task(name="signbook.sweep")
def sweep() -> None:
    running.sweep()
