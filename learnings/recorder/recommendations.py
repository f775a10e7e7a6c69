"""Advice that follows from an epic's records. Without evidence there is none."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Max, Q, QuerySet

from core.text.wording import count
from learnings.recorder.diagnosis import quoted
from learnings.recorder.fixes import attempts_in, fixes_in
from learnings.recorder.lessons import lessons_for
from learnings.recorder.models import Pattern, Record

PER_KIND = 5
WEEK = timedelta(days=7)
RISING_MINIMUM = 3


@dataclass(frozen=True)
class Recommendation:
    kind: str
    pattern: Pattern
    text: str


def recommend(records: QuerySet[Record], counts: dict[Pattern, int]) -> list[Recommendation]:
    """`counts` holds the epic's patterns that are not muted, the commonest first."""
    last = records.aggregate(last=Max("created_at"))["last"]
    if not counts:
        return []
    return _without_sign(counts) + _failed_fixes(records, counts) + _rising(records, counts, last)


def _without_sign(counts: dict[Pattern, int]) -> list[Recommendation]:
    preventable = [pattern for pattern in counts if pattern.preventable]
    covered = lessons_for([pattern.pk for pattern in preventable])
    advice = []
    for pattern in [pattern for pattern in preventable if pattern.pk not in covered][:PER_KIND]:
        text = f"Write a sign for {quoted(pattern.title)}: it is preventable, has none, and caused "
        text += f"{count(counts[pattern], 'failure')} in this epic."
        if pattern.prevention_rule:
            text += f" Its rule is {quoted(pattern.prevention_rule)}."
        advice.append(Recommendation("No sign", pattern, text))
    return advice


def _failed_fixes(records: QuerySet[Record], counts: dict[Pattern, int]) -> list[Recommendation]:
    failed = records.filter(failed_fixes__gt=0)
    affected = set(failed.values_list("pattern", flat=True))
    advice = []
    for pattern in [pattern for pattern in counts if pattern.pk in affected][:PER_KIND]:
        actions = ", ".join(
            quoted(attempt.action) for attempt in attempts_in(failed.filter(pattern=pattern))[:3]
        )
        text = f"{actions or 'A fix'} did not resolve {quoted(pattern.title)}."
        worked = fixes_in(pattern.records.all())
        text += f" {quoted(worked[0].action)} did." if worked else " No fix has worked yet."
        advice.append(Recommendation("Failed fix", pattern, text))
    return advice


def _rising(records: QuerySet[Record], counts: dict[Pattern, int], last: datetime) -> list[Recommendation]:
    """The week up to the epic's last failure against the week before, across the whole repository."""
    recent = Q(created_at__gt=last - WEEK)
    weeks = (
        Record.objects.filter(pattern__in=records.filter(recent).values("pattern"))
        .filter(created_at__gt=last - 2 * WEEK, created_at__lte=last)
        .values_list("pattern")
        .annotate(now=Count("pk", filter=recent), before=Count("pk", filter=~recent))
    )
    risen = {pk: (now, before) for pk, now, before in weeks if now >= max(RISING_MINIMUM, 2 * before)}
    advice = []
    for pattern in [pattern for pattern in counts if pattern.pk in risen][:PER_KIND]:
        now, before = risen[pattern.pk]
        text = f"{quoted(pattern.title)} is rising: {now} failures in the week to {last:%Y-%m-%d}, "
        advice.append(Recommendation("Rising", pattern, text + f"and {before} in the week before."))
    return advice
