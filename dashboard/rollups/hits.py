"""How many sessions each pattern has hit, and what it has cost.

A session counts once, on the day of its first failure. A cost counts on the day of its own failure.
"""

from collections import defaultdict
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from django.db import transaction
from django.db.models import Count, F, Min, Q, QuerySet, Sum
from django.utils import timezone

from core.batching import batched
from core.inserting import insert
from dashboard.rollups.facts import Row
from dashboard.rollups.models import PatternHit, PatternMark
from dashboard.rollups.periods import SPANS, start_of_span
from dashboard.rollups.sums import Selection
from learnings.recorder.models import Pattern, Record
from learnings.recorder.patterns.search import protocol_errors, within

PATTERNS_PER_TRANSACTION = 100
MARKED = ("occurrences", "last_seen", "cost_usd", "seconds")


class PatternCost(NamedTuple):
    """An estimate of the work from a pattern's failures to their fixes."""

    pattern: Pattern
    cost_usd: Decimal
    seconds: int
    failures: int


def sessions_by_pattern(selection: Selection) -> QuerySet[PatternHit, tuple[int, int]]:
    hits = _hits(selection, hidden=protocol_errors(True)).filter(sessions__gt=0)
    return hits.values_list("pattern").annotate(total=Sum("sessions")).order_by("-total", "pattern_id")


def dearest_patterns(selection: Selection, limit: int) -> list[PatternCost]:
    """As in the list of patterns, muted ones and the tools' own errors are left out."""
    hits = _hits(selection, hidden=protocol_errors(True) | Q(muted=True)).filter(cost_usd__isnull=False)
    sums = hits.values_list("pattern").annotate(cost=Sum("cost_usd"), time=Sum("seconds"))
    rows = list(sums.order_by("-cost", "pattern_id")[:limit])
    patterns = Pattern.objects.select_related("repository").in_bulk([pk for pk, *_ in rows])
    records = Record.objects.filter(
        within(selection.period.since, selection.period.until), pattern__in=patterns
    )
    failures = dict(records.values_list("pattern").annotate(number=Count("*")))
    return [PatternCost(patterns[pk], cost, time, failures[pk]) for pk, cost, time in rows if pk in failures]


def _hits(selection: Selection, *, hidden: Q) -> QuerySet[PatternHit]:
    # By their patterns: PostgreSQL would rather read all hits than search their index for many repositories.
    shown = Pattern.objects.filter(repository__in=selection.repositories).exclude(hidden)
    return PatternHit.objects.filter(selection.period.sums(), pattern__in=shown)


def changed_patterns() -> QuerySet[Pattern]:
    same = {name: Q((f"rollup_mark__{name}", F(name))) for name in MARKED}
    same["cost_usd"] |= Q(cost_usd=None, rollup_mark__cost_usd=None)
    return Pattern.objects.exclude(*same.values())


def count_hits(repository_id: int) -> None:
    # The marks are read before the records, so that a failure in between leaves its pattern changed.
    changed = changed_patterns().filter(repository=repository_id).values(*MARKED, pattern_id=F("pk"))
    marks = [PatternMark(**mark) for mark in changed]
    for batch in batched(marks, PATTERNS_PER_TRANSACTION):
        _replace(repository_id, batch)


def _replace(repository_id: int, marks: list[PatternMark]) -> None:
    patterns = [mark.pattern_id for mark in marks]
    records = Record.objects.filter(pattern__in=patterns)
    hits: defaultdict[tuple[int, date, int], Row] = defaultdict(lambda: {"sessions": 0})

    def count(pattern: int, at: datetime, **amounts: int | Decimal) -> None:
        day = timezone.localdate(at, timezone.get_default_timezone())
        for hit in (hits[span, start_of_span(day, span), pattern] for span in SPANS):
            hit |= {name: hit.get(name, 0) + amount for name, amount in amounts.items()}

    in_sessions = records.exclude(session="").values_list("pattern", "session")
    for pattern, _, first in in_sessions.annotate(Min("created_at")):
        count(pattern, first, sessions=1)
    costed = records.filter(cost_usd__isnull=False)
    for pattern, at, cost, seconds in costed.values_list("pattern", "created_at", "cost_usd", "seconds"):
        count(pattern, at, cost_usd=cost or 0, seconds=seconds)
    rows = [
        hit | {"repository_id": repository_id, "pattern_id": pattern, "days": days, "day": day}
        # In the order of the index, so that a report finds its rows side by side.
        for (days, day, pattern), hit in sorted(hits.items())
    ]
    with transaction.atomic():
        PatternHit.objects.filter(pattern__in=patterns).delete()
        PatternMark.objects.filter(pattern__in=patterns).delete()
        insert(PatternHit, rows)
        PatternMark.objects.bulk_create(marks)
