"""aggregate: what an epic's records add up to."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db.models import Count
from django.utils import timezone

from core.repos.models import Repository
from learnings.recorder.formats.read import EpicState
from learnings.recorder.models import Epic, Pattern
from learnings.recorder.queries import COUNTED_CATEGORY
from learnings.recorder.recommendations import Recommendation, recommend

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
