"""Adds up an epic's records, and recommends what follows from them."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Max, Q, QuerySet
from django.utils import timezone

from core.repos.models import Repository
from core.text.wording import count
from learnings.recorder.cascades.diagnosis import quoted
from learnings.recorder.formats.read import EpicState
from learnings.recorder.models import Epic, Pattern, Record
from learnings.recorder.patterns.fixes import attempts_in, fixes_in
from learnings.recorder.patterns.sign_links import signs_of
from learnings.recorder.queries import COUNTED_CATEGORY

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
    covered = signs_of([pattern.pk for pattern in preventable])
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


TOP_PATTERNS = 10
UNCLASSIFIED = "unclassified"


@dataclass(frozen=True)
class Aggregate:
    epic_id: str
    total_failures: int
    resolved: int
    stated: Counter[str]
    suggested: Counter[str]
    """Failures with no stated category, by the suggested one."""
    top_patterns: list[tuple[Pattern, int]]
    recommendations: list[Recommendation]

    @property
    def unresolved(self) -> int:
        return self.total_failures - self.resolved

    def as_json(self) -> dict[str, Any]:
        return {
            "epic_id": self.epic_id,
            "total_failures": self.total_failures,
            "resolved": self.resolved,
            "unresolved": self.unresolved,
            "by_category": dict((self.stated + self.suggested).most_common()),
            "by_category_suggested": {
                name: n for name, n in self.suggested.most_common() if name != UNCLASSIFIED
            },
            "top_patterns": [
                {
                    "pattern": pattern.title,
                    "occurrences": n,
                    "prevention_rule": pattern.prevention_rule or None,
                }
                for pattern, n in self.top_patterns
            ],
            "recommendations": [one.text for one in self.recommendations],
        }


def aggregate(repository: Repository, epic_id: str) -> Aggregate:
    """An epic that no record mentions went well, so it gets zeros and no error."""
    records = repository.records.filter(epic=epic_id)
    groups = list(
        records.values_list("pattern", COUNTED_CATEGORY).annotate(n=Count("pk"), fixed=Count("fixed_at"))
    )
    patterns = Pattern.objects.in_bulk({group[0] for group in groups})
    stated, suggested, counts = Counter[str](), Counter[str](), Counter[Pattern]()
    for pattern_id, category, failures, _ in sorted(groups):
        pattern = patterns[pattern_id]
        if category:
            stated[category] += failures
        else:
            suggested[pattern.suggested_category or UNCLASSIFIED] += failures
        if not pattern.muted:
            counts[pattern] += failures
    return Aggregate(
        epic_id=epic_id,
        total_failures=stated.total() + suggested.total(),
        resolved=sum(group[3] for group in groups),
        stated=stated,
        suggested=suggested,
        top_patterns=counts.most_common(TOP_PATTERNS),
        recommendations=recommend(records, dict(counts.most_common())),
    )


def note_state(repository: Repository, state: EpicState) -> None:
    """Keeps the story order for cascades, and makes the final report when the epic is done."""
    epic, _ = Epic.objects.get_or_create(repository=repository, epic_id=state.epic_id)
    epic.stories = state.stories or epic.stories
    if not state.done:
        epic.done_at = epic.final_report = None
    elif epic.done_at is None:
        epic.done_at, epic.final_report = timezone.now(), aggregate(repository, state.epic_id).as_json()
    epic.save()
