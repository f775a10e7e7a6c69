"""What guards have done: plain counts, which need no statistics."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet

from core.repos.models import Repository
from core.text.wording import count
from learnings.agents.models import Failure
from learnings.agents.protocol import Kind
from learnings.signs.guards.models import Guard, Hit, HitKind, Suggestion
from learnings.signs.models import ACTIVE, Sign


@dataclass(frozen=True)
class HitCounts:
    stopped: int = 0
    stopped_sessions: int = 0
    reminded: int = 0
    still_failed: int = 0
    """Of the commands that it reminded of."""
    lifted: int = 0
    cascades: int = 0
    last_at: datetime | None = None

    @property
    def summary(self) -> str:
        """Such as "Stopped 31 times in 19 sessions; lifted twice." Empty if there is no hit."""
        parts = [
            (self.stopped, f"stopped {_times(self.stopped)} in {count(self.stopped_sessions, 'session')}"),
            (self.lifted, f"lifted {_times(self.lifted)}"),
            (self.cascades, count(self.cascades, "cascade")),
            (self.reminded, f"reminded {_times(self.reminded)}, and {self.still_failed:,} of those failed"),
        ]
        said = "; ".join(words for number, words in parts if number)
        return said and f"{said.capitalize()}."


def count_hits(hits: QuerySet[Hit]) -> dict[int, HitCounts]:
    """By the key of their sign, in one query."""
    stopped, reminded = Q(kind=HitKind.STOPPED), Q(kind=HitKind.REMINDED)
    failed = Failure.objects.filter(
        repository=OuterRef("sign__repository"), key=OuterRef("call"), kind=Kind.REAL.value
    )
    rows = hits.values("sign").annotate(
        stopped=Count("pk", filter=stopped),
        stopped_sessions=Count("session_key", filter=stopped, distinct=True),
        reminded=Count("pk", filter=reminded),
        still_failed=Count("pk", filter=reminded & Exists(failed)),
        lifted=Count("pk", filter=Q(kind=HitKind.LIFTED)),
        cascades=Count("pk", filter=Q(opens_cascade=True)),
        last_at=Max("at"),
    )
    return {row.pop("sign"): HitCounts(**row) for row in map(dict, rows)}


def guards_with_counts(repositories: QuerySet[Repository]) -> list[tuple[Guard, HitCounts]]:
    """Those in force first, and among them the busiest."""
    guards = Guard.objects.filter(sign__repository__in=repositories).select_related("sign__repository")
    counts = count_hits(Hit.objects.filter(sign__repository__in=repositories))
    rows = [(guard, counts.get(guard.pk, HitCounts())) for guard in guards]
    return sorted(rows, key=lambda row: (bool(row[0].obstacle), -row[1].stopped - row[1].reminded))


def open_suggestions(repositories: QuerySet[Repository] | Collection[int]) -> QuerySet[Suggestion]:
    """For signs that could have a guard and never had one. Those that would have caught most come first."""
    signs = Sign.objects.filter(ACTIVE, repository__in=repositories, guard=None)
    suggestions = Suggestion.objects.filter(sign__in=signs.exclude(decisions__action="guard removed"))
    return suggestions.select_related("sign__repository").order_by("-failures", "pk")


def guard_cascades(repositories: QuerySet[Repository]) -> QuerySet[Hit]:
    """For each session in which an agent kept running into a guard, the stop that made it a cascade."""
    opening = Hit.objects.filter(opens_cascade=True, sign__repository__in=repositories)
    return opening.select_related("sign__repository").order_by("-at", "-pk")


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")
