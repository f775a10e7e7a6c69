"""Filters and orders patterns, alike for the page, the API and the command."""

from datetime import date, datetime, time, timedelta
from typing import Any, Literal

from django.db.models import Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce
from django.utils import timezone
from pydantic import BaseModel

from core.errors import Refused
from core.repos.models import Repository
from core.text.decoding import storable
from learnings.recorder.fingerprint.tool_errors import PROTOCOL_ERRORS
from learnings.recorder.models import LOSSES, Pattern, PatternState, Record

IN_STATE = {
    "": Q(muted=False),
    PatternState.OPEN: Q(muted=False, last_reported_fix=None),
    PatternState.RETURNED: Q(muted=False, last_reported_fix__lt=F("last_seen")),
    PatternState.FIXED: Q(muted=False, last_reported_fix__gte=F("last_seen")),
    PatternState.MUTED: Q(muted=True),
}
ORDERS: dict[str, Any] = {
    "": "-failures",
    "sessions": "-sessions",
    "recent": "-last_seen",
    "new": "-first_seen",
    "cost": F("lost_usd").desc(nulls_last=True),
    "time": "-lost_seconds",
}
MOST_WORDS = 10
YEARS = range(1970, 3000)

Order = Literal["", "sessions", "recent", "new", "cost", "time"]


class PatternSearch(BaseModel):
    q: str = ""
    category: str = ""
    state: str = ""
    order: Order = ""
    since: date | None = None
    until: date | None = None
    protocol_error: bool | None = None


def ranked() -> QuerySet[Pattern]:
    return Pattern.objects.filter(occurrences__gt=0).order_by("-occurrences", "-last_seen", "pk")


def search_patterns(visible: QuerySet[Repository], asked: PatternSearch) -> QuerySet[Any]:
    """Each comes with its `failures`, `sessions`, `lost_usd` and `lost_seconds` in the range of days."""
    patterns = ranked().filter(
        IN_STATE[asked.state], protocol_errors(asked.protocol_error), repository__in=visible
    )
    if asked.category:
        patterns = patterns.filter(in_category(asked.category))
    for word in storable(asked.q).split()[:MOST_WORDS]:
        patterns = patterns.filter(
            Q(name__icontains=word) | Q(masked__icontains=word) | Q(prevention_rule__icontains=word)
        )
    counted = with_counts(patterns, within(asked.since, asked.until)).select_related("repository")
    ties = ["-failures"] if asked.order == "sessions" else []
    return counted.order_by(ORDERS[asked.order], *ties, "-last_seen", "pk")


def with_counts(patterns: QuerySet[Pattern], days: Q | None = None) -> QuerySet[Any]:
    records = Record.objects.filter(days or Q(), pattern=OuterRef("pk")).values("pattern")
    sessions = records.filter(session__gt="").annotate(n=Count("session", distinct=True)).values("n")
    failures = Subquery(records.annotate(n=Count("*")).values("n")) if days else F("occurrences")
    counted = patterns.annotate(failures=failures, sessions=Coalesce(Subquery(sessions), 0))
    if not days:
        return counted.annotate(lost_usd=F("cost_usd"), lost_seconds=F("seconds"))
    costed = records.filter(cost_usd__isnull=False)
    cost, seconds = (Subquery(costed.annotate(n=Sum(column)).values("n")) for column in LOSSES)
    return counted.annotate(lost_usd=cost, lost_seconds=Coalesce(seconds, 0)).filter(failures__gt=0)


def in_category(category: str) -> Q:
    return Q(category=category) | Q(category="", suggested_category=category)


def protocol_errors(wanted: bool | None, path: str = "") -> Q:
    """Selects by `Pattern.is_protocol_error`; None selects all. `path` leads to a pattern: "pattern__"."""
    if wanted is None:
        return Q()
    starts = Q(*((f"{path}masked__startswith", start) for start in PROTOCOL_ERRORS), _connector=Q.OR)
    selected = starts & Q(**{f"{path}name": ""})
    return selected if wanted else ~selected


def within(since: date | None, until: date | None, column: str = "created_at") -> Q:
    """Both days count whole, in the configured time zone."""
    if any(day and day.year not in YEARS for day in (since, until)):
        raise Refused("A day must lie between 1970 and 2999.")
    if since and until and until < since:
        raise Refused(f"The range ends on {until}, before it starts on {since}. Swap the two days.")
    start = Q((f"{column}__gte", _midnight(since))) if since else Q()
    return start & Q((f"{column}__lt", _midnight(until + timedelta(days=1)))) if until else start


def _midnight(day: date) -> datetime:
    return timezone.make_aware(datetime.combine(day, time.min))
