"""The sweep, which starts due and scheduled work, and reports whether background work is moving."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import OperationalError
from django.db.models import Q
from django.utils import timezone

from core.jobs.kinds import SCHEDULERS
from core.jobs.models import Job, Routine, State
from core.jobs.queueing import wake_worker
from core.jobs.running import SKEW, due_jobs, new_lease, release_expired


def take_turn(name: str, *, every: timedelta) -> bool:
    """True at most once in each period, however many processes ask."""
    now = timezone.now()
    routine, is_new = Routine.objects.get_or_create(name=name, defaults={"ran_at": now})
    if is_new or abs(now - routine.ran_at) < every:
        return is_new
    return bool(Routine.objects.filter(name=name, ran_at=routine.ran_at).update(ran_at=now))


def last_turn(name: str) -> datetime | None:
    return Routine.objects.filter(name=name).values_list("ran_at", flat=True).first()


logger = logging.getLogger(__name__)

SWEEP = "sweep"
NOTED_EVERY = timedelta(seconds=10)
STALE_AFTER = timedelta(minutes=2)
MOST_AT_ONCE = 500


def sweep() -> None:
    """Makes up for lost messages and dead workers, and starts what is scheduled."""
    release_expired()
    for enqueue_what_is_due in SCHEDULERS:
        try:
            enqueue_what_is_due()
        except OperationalError:
            raise
        except Exception:
            logger.exception("The scheduler %s failed", enqueue_what_is_due.__name__)
    _send_due_jobs()
    take_turn(SWEEP, every=NOTED_EVERY)


def _send_due_jobs() -> None:
    now = timezone.now()
    # With no worker listening, messages would only pile up in the broker.
    patience = STALE_AFTER if _is_unattended() else timedelta(seconds=settings.JOBS_LEASE_SECONDS / 2)
    unsent = due_jobs().filter(Q(sent_at=None) | Q(sent_at__lt=now - patience))
    if job_ids := list(unsent.values_list("pk", flat=True)[:MOST_AT_ONCE]):
        Job.objects.filter(pk__in=job_ids).update(sent_at=now)
        for job_id in job_ids:
            if not wake_worker(job_id):
                break


@dataclass(frozen=True)
class Pulse:
    swept_at: datetime | None
    due: int
    running: int
    unattended: bool

    @property
    def faults(self) -> list[str]:
        faults = []
        if self.swept_at is None or timezone.now() - self.swept_at > STALE_AFTER:
            faults.append("The sweep is not running. Start `signbook serve`, or `signbook beat`.")
        if self.unattended:
            faults.append("Jobs are due and no worker takes them. Check `signbook worker` and Redis.")
        return faults


def pulse() -> Pulse:
    running = Job.objects.filter(state=State.RUNNING).count()
    return Pulse(last_turn(SWEEP), due_jobs().count(), running, _is_unattended())


def _is_unattended() -> bool:
    """A job has long been due, and for as long no job has held a lease."""
    long_ago = timezone.now() - STALE_AFTER
    if not due_jobs().filter(run_at__lt=long_ago).exists():
        return False
    return not Job.objects.filter(lease_until__range=(long_ago, new_lease() + SKEW)).exists()
