"""Puts jobs in the queue."""

import logging
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.errors import Refused
from core.jobs.kinds import KINDS, JobKind
from core.jobs.models import RESTARTS, Job, State

logger = logging.getLogger(__name__)


@transaction.atomic
def enqueue(kind: JobKind[Any], *, key: str, delay: float = 0, **arguments: Any) -> Job:
    """Queues a job. Call it in the transaction that needs the work.

    If the same job is waiting, that one gets the new time instead, unless it is due already.
    """
    waiting = _queued(kind, key).filter(arguments=arguments).first()
    return _queue(waiting or Job(kind=kind.name, key=key, arguments=arguments), kind, delay)


def enqueue_unless_busy(kind: JobKind[Any], *, key: str, rest: timedelta, **arguments: Any) -> None:
    """For a scheduler. Skips while a job with this key waits or runs, and for `rest` after one failed."""
    failed_lately = Q(state=State.FAILED, finished_at__gte=timezone.now() - rest)
    if not Job.objects.filter(Q(state__in=[State.QUEUED, State.RUNNING]) | failed_lately, key=key).exists():
        enqueue(kind, key=key, **arguments)


def is_waiting(kind: JobKind[Any], *, key: str) -> bool:
    """Call it in a transaction. A job that is waiting does not start until the transaction ends."""
    return _queued(kind, key).first() is not None


@transaction.atomic
def retry(job: Job, *, by: Actor) -> Job:
    require_admin(by)
    job.refresh_from_db(from_queryset=Job.objects.select_for_update())
    if job.state != State.FAILED or job.kind not in KINDS:
        raise Refused(f"Job {job.pk} cannot be retried: only failed jobs of a known kind can.")
    audit(by, "job retried", job)
    return requeue(job)


@transaction.atomic
def requeue(failed: Job) -> Job:
    """Runs a failed job again in its own row, or in that of the same job if one is waiting."""
    kind = KINDS[failed.kind]
    if waiting := _queued(kind, failed.key).filter(arguments=failed.arguments).first():
        failed.delete()
    return _queue(waiting or failed, kind, delay=0)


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


def _queued(kind: JobKind[Any], key: str) -> QuerySet[Job]:
    """Locks the waiting jobs, so that no worker starts one before this transaction's changes are visible."""
    return Job.objects.select_for_update().filter(kind=kind.name, key=key, state=State.QUEUED)


def _queue(job: Job, kind: JobKind[Any], delay: float) -> Job:
    now = timezone.now()
    if job.pk and job.run_at <= now:
        delay = 0
    job.state, job.run_at, job.finished_at = State.QUEUED, now + timedelta(seconds=delay), None
    # New work must not inherit what the waiting job has used up.
    job.attempts_left, job.restarts_left, job.sent_at, job.error = kind.attempts, RESTARTS, None, ""
    job.save()
    if not delay:
        transaction.on_commit(partial(wake_worker, job.pk))
    return job
