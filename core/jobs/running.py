"""Claims and runs jobs, and frees those whose worker has stopped."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import DatabaseError, IntegrityError, InterfaceError, OperationalError, connection, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from core.errors import Refused, Unavailable, cause_of
from core.jobs.kinds import KINDS, JobKind, Postponed, Progress, Result
from core.jobs.models import Job, State
from core.jobs.queueing import wake_worker
from core.text.redaction import redact

SKEW = timedelta(minutes=1)
"""How far machines' clocks may differ."""
LONGEST_POSTPONEMENT = timedelta(days=1)


def new_lease() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOBS_LEASE_SECONDS)


def correct_future_times() -> None:
    """Corrects the times that were written while the clock was ahead, which would postpone work by as much.

    A waiting job becomes due. A running one gets an ordinary lease, which ends if its worker is dead.
    """
    now, lease = timezone.now(), new_lease()
    leased_ahead = Q(lease_until__gt=lease + SKEW)
    longest_wait = LONGEST_POSTPONEMENT + timedelta(seconds=settings.WRITE_DELAY_SECONDS)
    queued_ahead = Q(created_at__gt=now + SKEW) | Q(sent_at__gt=now + SKEW) | Q(run_at__gt=now + longest_wait)
    # Looking first spares each sweep the database's write lock.
    if (running := Job.objects.filter(leased_ahead, state=State.RUNNING)).exists():
        running.update(lease_until=lease)
    if (waiting := Job.objects.filter(leased_ahead | queued_ahead, state=State.QUEUED)).exists():
        waiting.update(created_at=now, run_at=now, sent_at=None, lease_until=None)
    # Schedulers rest for a while after a failure.
    if (failed := Job.objects.filter(state=State.FAILED, finished_at__gt=now + SKEW)).exists():
        failed.update(run_at=now, finished_at=now)


logger = logging.getLogger(__name__)

LONGEST_RETRY = timedelta(minutes=30)
LONGEST_WAIT_FOR_KEY = timedelta(minutes=10)
STOPPED = "The process that ran this job stopped before it finished."

_running_here: set[Job] = set()
_stopping = threading.Event()


def run_job(job_id: int) -> bool:
    """Runs the job if it is due and its key is free, and says whether it did."""
    job = None if _stopping.is_set() else _claim(job_id)
    if job is None:
        return False
    facts = {"job": job.pk, "kind": job.kind, "key": job.key, "attempt": job.attempt}
    started = time.monotonic()
    try:
        _run(job)
    except Refused as refusal:
        logger.warning("Job %s, %s: %s", job.pk, job, redact(str(refusal)), extra=facts)
    except Exception:
        logger.exception("Job %s, %s, failed", job.pk, job, extra=facts)
    else:
        seconds = round(time.monotonic() - started, 3)
        logger.info("Job %s, %s, is done", job.pk, job, extra=facts | {"seconds": seconds})
    return True


def run_now(kind: JobKind[Result], *, key: str, progress: Progress | None = None, **arguments: Any) -> Result:
    """Does the work in this process, once, as soon as the key is free. Errors reach the caller."""
    give_up_at = time.monotonic() + LONGEST_WAIT_FOR_KEY.total_seconds()
    while time.monotonic() < give_up_at:
        job = Job(kind=kind.name, key=key, arguments=arguments, attempts_left=0, restarts_left=0)
        job.state, job.attempt, job.lease_until = State.RUNNING, 1, new_lease()
        try:
            with transaction.atomic():
                job.save()
        except IntegrityError:
            release_expired()
            time.sleep(0.2)
        else:
            result: Result = _run(job, progress)
            return result
    raise Unavailable(f"Another job is still working on {key}. Try again later.")


def hand_back(grace_seconds: float) -> None:
    """Before an exit: starts no more jobs, and returns to the queue those that do not finish in time."""
    _stopping.set()
    deadline = time.monotonic() + grace_seconds
    while _running_here and time.monotonic() < deadline:
        time.sleep(0.05)
    for job in _running_here.copy():
        _release(_while_ours(job))


def release_expired() -> None:
    correct_future_times()
    expired = Job.objects.filter(state=State.RUNNING, lease_until__lt=timezone.now())
    if expired.exists():
        _release(expired)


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
                lease_until=new_lease(),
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

    _running_here.add(job)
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
        _running_here.discard(job)
        if next_job := due_jobs().filter(key=job.key).first():
            wake_worker(next_job.pk)


def _record_failure(job: Job, error: BaseException) -> None:
    cause = redact(cause_of(error))
    row, now = _while_ours(job), timezone.now()
    first_retry = timedelta(seconds=settings.JOBS_FIRST_RETRY_SECONDS)
    if isinstance(error, Postponed):
        row.update(
            state=State.QUEUED,
            run_at=error.until,
            sent_at=None,
            attempts_left=job.attempts_left + 1,
            error=cause,
        )
    elif isinstance(error, OperationalError | InterfaceError) and job.restarts_left:
        # The database went away or filled up, which is no fault of the job's.
        connection.close_if_unusable_or_obsolete()
        _release(row, cause=cause, delay=first_retry)
    elif job.attempts_left and (isinstance(error, Unavailable) or not isinstance(error, Refused)):
        # Not `job.attempt`, which counts restarts too.
        earlier_failures = max(KINDS[job.kind].attempts - job.attempts_left - 1, 0)
        backoff = min(first_retry * 4 ** min(earlier_failures, 10), LONGEST_RETRY)
        row.update(state=State.QUEUED, run_at=now + backoff, sent_at=None, error=cause)
    else:
        row.update(state=State.FAILED, finished_at=now, error=cause)


def _release(interrupted: QuerySet[Job], *, cause: str = STOPPED, delay: timedelta = timedelta()) -> None:
    """Queues interrupted jobs again. Restarts are capped, in case a job itself kills its process."""
    now = timezone.now()
    interrupted.filter(restarts_left=0).update(state=State.FAILED, finished_at=now, error=cause)
    interrupted.filter(restarts_left__gt=0).update(
        state=State.QUEUED,
        attempts_left=F("attempts_left") + 1,
        restarts_left=F("restarts_left") - 1,
        run_at=now + delay,
        sent_at=None,
        error=cause,
    )


def _while_ours(job: Job) -> QuerySet[Job]:
    """The job's row, or none once another attempt has taken over, so a late worker overwrites nothing."""
    return Job.objects.filter(pk=job.pk, state=State.RUNNING, attempt=job.attempt)


@contextmanager
def _renewed_lease(job: Job) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(settings.JOBS_LEASE_SECONDS / 3):
            with suppress(DatabaseError):
                _while_ours(job).update(lease_until=new_lease())
            connection.close()

    threading.Thread(target=renew, name=f"lease-{job.pk}", daemon=True).start()
    try:
        yield
    finally:
        finished.set()
