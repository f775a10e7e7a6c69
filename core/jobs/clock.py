"""Corrects the times that were written while the clock was ahead, which would postpone work by as much."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from core.jobs.models import Job, State

SKEW = timedelta(minutes=1)
"""How far machines' clocks may differ."""
LONGEST_POSTPONEMENT = timedelta(days=1)


def new_lease() -> datetime:
    return timezone.now() + timedelta(seconds=settings.JOBS_LEASE_SECONDS)


def correct_future_times() -> None:
    """A waiting job becomes due. A running one gets an ordinary lease, which ends if its worker is dead."""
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
