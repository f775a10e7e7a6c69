"""Which period the overview shows, and those around it."""

from typing import Any

from django.utils import timezone

from core.repos.models import RepositoryQuerySet
from dashboard.reports.filters import EARLIEST
from dashboard.rollups.models import SpendSum
from dashboard.rollups.periods import DAY, WEEK, Period

STEPS_DRAWN = 12
STEPS_AHEAD = 4


def usual_dates(repositories: RepositoryQuerySet) -> dict[str, Any]:
    """The last seven days. If they have no spend, the last month that has, so that old imports show."""
    today = timezone.localdate()
    days = SpendSum.objects.filter(facet="total", days=1, day__range=(EARLIEST, today))
    latest = days.filter(repository__in=repositories).order_by("-day").values_list("day", flat=True).first()
    is_recent = latest is None or latest > today - WEEK
    return {"days": WEEK.days} if is_recent else {"month": f"{latest:%Y-%m}"}


def as_filters(period: Period) -> dict[str, Any]:
    """All the date filters that select it, with None for those to drop."""
    if period.is_month:
        return {"month": f"{period.since:%Y-%m}", "days": None, "since": None, "until": None}
    return {"since": period.since, "until": period.until}


def after(period: Period) -> Period | None:
    """The next period of the same kind, unless it has not begun."""
    since = period.until + DAY
    if since > timezone.localdate():
        return None
    return Period.month_of(since) if period.is_month else Period(since, period.until + DAY * len(period))


def before(period: Period) -> Period | None:
    return period.before if period.before.since >= EARLIEST else None


def around(period: Period) -> list[Period]:
    """Periods of the same kind in a row, the earliest first. A few of them follow `period`, if they can."""
    steps = [period]
    while len(steps) <= STEPS_AHEAD and (later := after(steps[-1])):
        steps.append(later)
    while len(steps) < STEPS_DRAWN and (earlier := before(steps[0])):
        steps.insert(0, earlier)
    return steps


def months_of(period: Period) -> list[Period]:
    """The calendar months that have any of its days, the latest first."""
    months = [Period.month_of(period.until)]
    while months[-1].since > period.since:
        months.append(months[-1].before)
    return months
