"""Asking for work."""

import logging
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.errors import Refused
from core.jobs.kinds import KINDS, Kind
from core.jobs.models import RESTARTS, Job, State

logger = logging.getLogger(__name__)


@transaction.atomic
def enqueue(kind: Kind[Any], *, key: str, delay: float = 0, **arguments: Any) -> Job:
    """Call it in the transaction that needs the work. The same job still waiting is moved, not doubled."""
    # The row lock keeps a worker from starting that job before this transaction's changes are visible.
    waiting = Job.objects.select_for_update().filter(kind=kind.name, key=key, state=State.QUEUED)
    job = waiting.filter(arguments=arguments).first() or Job(kind=kind.name, key=key, arguments=arguments)
    job.run_at = timezone.now() + timedelta(seconds=delay)
    # New work must not inherit what the waiting job has used up.
    job.attempts_left, job.restarts_left, job.sent_at, job.error = kind.attempts, RESTARTS, None, ""
    job.save()
    if not delay:
        transaction.on_commit(partial(wake_worker, job.pk))
    return job


@transaction.atomic
def retry(job: Job, *, by: Actor) -> Job:
    require_admin(by)
    if job.state != State.FAILED or job.kind not in KINDS:
        raise Refused(f"Job {job.pk} cannot be retried: only failed jobs of a known kind can.")
    audit(by, "job retried", job)
    return enqueue(KINDS[job.kind], key=job.key, **job.arguments)


def wake_worker(job_id: int) -> bool:
    """Says whether the broker took the message. If not, the sweep sends another."""
    if not settings.JOBS_WAKE_WORKERS:
        return False
    try:
        import_string(settings.JOBS_CELERY_APP).send_task("signbook.run_job", [job_id])
    except Exception as error:
        logger.warning("Job %s is saved, but the broker did not take its message: %s", job_id, error)
        return False
    return True
