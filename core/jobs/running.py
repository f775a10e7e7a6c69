"""Claiming, running and recovering jobs."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from core.errors import Refused, Unavailable
from core.jobs.kinds import KINDS, SCHEDULERS, Kind, Postponed, Progress, Result
from core.jobs.models import Job, State
from core.jobs.queueing import wake_worker
from core.text.redaction import redact

logger = logging.getLogger(__name__)

FIRST_RETRY = timedelta(seconds=15)
LONGEST_RETRY = timedelta(minutes=30)
RESEND_AFTER = timedelta(seconds=15)
LONGEST_WAIT_FOR_KEY = timedelta(minutes=10)
STOPPED = "The process that ran this job stopped before it finished."


def run_job(job_id: int) -> bool:
    """Runs the job if it is due and its key is free, and says whether it did."""
    job = _claim(job_id)
    if job is None:
        return False
    try:
        _run(job)
    except Refused as refusal:
        logger.warning("Job %s, %s: %s", job.pk, job, redact(str(refusal)))
    except Exception:
        logger.exception("Job %s, %s, failed", job.pk, job)
    return True


def run_now(kind: Kind[Result], *, key: str, progress: Progress | None = None, **arguments: Any) -> Result:
    """Does the work in this process, once, as soon as the key is free. Errors reach the caller."""
    give_up_at = timezone.now() + LONGEST_WAIT_FOR_KEY
    while timezone.now() < give_up_at:
        _release_expired()
        job = Job(
            kind=kind.name, key=key, arguments=arguments, state=State.RUNNING, attempt=1, attempts_left=0
        )
        job.lease_until = _new_lease()
        try:
            with transaction.atomic():
                job.save()
        except IntegrityError:
            time.sleep(0.2)
        else:
            result: Result = _run(job, progress)
            return result
    raise Unavailable(f"Another job is still working on {key}. Try again later.")


def sweep() -> None:
    """Makes up for lost messages and dead workers, and starts what is scheduled."""
    _release_expired()
    for enqueue_what_is_due in SCHEDULERS:
        try:
            enqueue_what_is_due()
        except Exception:
            logger.exception("The scheduler %s failed", enqueue_what_is_due.__name__)
    now = timezone.now()
    unsent = due_jobs().filter(Q(sent_at=None) | Q(sent_at__lt=now - RESEND_AFTER))
    if job_ids := list(unsent.values_list("pk", flat=True)[:500]):
        Job.objects.filter(pk__in=job_ids).update(sent_at=now)
        for job_id in job_ids:
            wake_worker(job_id)


def due_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state=State.QUEUED, run_at__lte=timezone.now()).order_by("run_at", "pk")


def _claim(job_id: int) -> Job | None:
    with suppress(IntegrityError), transaction.atomic():
        claimed = (
            due_jobs()
            .filter(pk=job_id)
            .update(
                state=State.RUNNING,
                attempt=F("attempt") + 1,
                attempts_left=F("attempts_left") - 1,
                lease_until=_new_lease(),
                progress="",
            )
        )
        return Job.objects.get(pk=job_id) if claimed else None
    return None  # Another job holds the key, and wakes this one when it ends.


def _run(job: Job, watcher: Progress | None = None) -> Any:
    def progress(step: str) -> None:
        _while_ours(job).update(progress=redact(step))
        if watcher:
            watcher(step)

    try:
        if job.kind not in KINDS:
            raise Refused(f"This version of Signbook has no job called {job.kind}.")
        with _renewed_lease(job):
            result = KINDS[job.kind].work(progress, **job.arguments)
    except BaseException as error:
        _record_failure(job, error)
        raise
    else:
        _while_ours(job).update(state=State.DONE, finished_at=timezone.now(), error="")
        return result
    finally:
        if next_job := due_jobs().filter(key=job.key).first():
            wake_worker(next_job.pk)


def _record_failure(job: Job, error: BaseException) -> None:
    cause = redact(str(error) if isinstance(error, Refused) else f"{type(error).__name__}: {error}")
    row, now = _while_ours(job), timezone.now()
    if isinstance(error, Postponed):
        row.update(state=State.QUEUED, run_at=error.until, attempts_left=job.attempts_left + 1, error=cause)
    elif job.attempts_left and (isinstance(error, Unavailable) or not isinstance(error, Refused)):
        backoff = min(FIRST_RETRY * 4 ** min(job.attempt - 1, 10), LONGEST_RETRY)
        row.update(state=State.QUEUED, run_at=now + backoff, sent_at=None, error=cause)
    else:
        row.update(state=State.FAILED, finished_at=now, error=cause)


def _release_expired() -> None:
    now = timezone.now()
    expired = Job.objects.filter(state=State.RUNNING, lease_until__lt=now)
    if expired.exists():
        expired.filter(attempts_left=0).update(state=State.FAILED, finished_at=now, error=STOPPED)
        expired.update(state=State.QUEUED, sent_at=None, error=STOPPED)


def _while_ours(job: Job) -> QuerySet[Job]:
    """Empty once the lease has passed to another attempt, so a late worker overwrites nothing."""
    return Job.objects.filter(pk=job.pk, state=State.RUNNING, attempt=job.attempt)


def _new_lease() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOBS_LEASE_SECONDS)


@contextmanager
def _renewed_lease(job: Job) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(settings.JOBS_LEASE_SECONDS / 3):
            with suppress(DatabaseError):
                _while_ours(job).update(lease_until=_new_lease())
            connection.close()

    threading.Thread(target=renew, name=f"lease-{job.pk}", daemon=True).start()
    try:
        yield
    finally:
        finished.set()
