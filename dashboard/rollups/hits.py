"""How many sessions each pattern has hit. A session counts once, on the day of its first failure."""

from collections import Counter
from datetime import date

from django.db import transaction
from django.db.models import F, Min, QuerySet, Sum
from django.utils import timezone

from core.batching import batched
from core.inserting import insert
from dashboard.rollups.models import PatternHit, PatternMark
from dashboard.rollups.periods import SPANS, start_of_span
from dashboard.rollups.sums import Selection
from learnings.recorder.models import Pattern, Record
from learnings.recorder.patterns.search import protocol_errors

PATTERNS_PER_TRANSACTION = 100


def sessions_by_pattern(selection: Selection) -> QuerySet[PatternHit, tuple[int, int]]:
    hits = PatternHit.objects.filter(selection.period.sums(), repository__in=selection.repositories)
    hits = hits.exclude(pattern__in=Pattern.objects.filter(protocol_errors(True)))
    return hits.values_list("pattern").annotate(total=Sum("sessions")).order_by("-total", "pattern_id")


def changed_patterns() -> QuerySet[Pattern]:
    unchanged = {"rollup_mark__occurrences": F("occurrences"), "rollup_mark__last_seen": F("last_seen")}
    return Pattern.objects.exclude(**unchanged)


def count_hits(repository_id: int) -> None:
    # The marks are read before the records, so that a failure in between leaves its pattern changed.
    changed = (
        changed_patterns().filter(repository=repository_id).values_list("pk", "occurrences", "last_seen")
    )
    marks = [PatternMark(pattern_id=pk, occurrences=count, last_seen=last) for pk, count, last in changed]
    for batch in batched(marks, PATTERNS_PER_TRANSACTION):
        _replace(repository_id, batch)


def _replace(repository_id: int, marks: list[PatternMark]) -> None:
    patterns = [mark.pattern_id for mark in marks]
    records = Record.objects.filter(pattern__in=patterns).exclude(session="")
    hits: Counter[tuple[int, date, int]] = Counter()
    for pattern, _, first in records.values_list("pattern", "session").annotate(Min("created_at")):
        day = timezone.localdate(first, timezone.get_default_timezone())
        hits.update((span, start_of_span(day, span), pattern) for span in SPANS)
    rows = [
        {
            "repository_id": repository_id,
            "pattern_id": pattern,
            "days": days,
            "day": day,
            "sessions": sessions,
        }
        # In the order of the index, so that a report finds its rows side by side.
        for (days, day, pattern), sessions in sorted(hits.items())
    ]
    with transaction.atomic():
        PatternHit.objects.filter(pattern__in=patterns).delete()
        PatternMark.objects.filter(pattern__in=patterns).delete()
        insert(PatternHit, rows)
        PatternMark.objects.bulk_create(marks)
