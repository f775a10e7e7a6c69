"""Schedules for work that belongs to no other row."""

from datetime import datetime, timedelta

from django.utils import timezone

from core.jobs.models import Routine


def take_turn(name: str, *, every: timedelta) -> bool:
    """True at most once in each period, however many processes ask."""
    now = timezone.now()
    routine, is_new = Routine.objects.get_or_create(name=name, defaults={"ran_at": now})
    if is_new or abs(now - routine.ran_at) < every:
        return is_new
    return bool(Routine.objects.filter(name=name, ran_at=routine.ran_at).update(ran_at=now))


def last_turn(name: str) -> datetime | None:
    return Routine.objects.filter(name=name).values_list("ran_at", flat=True).first()
