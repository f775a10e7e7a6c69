"""Failures over time, for sparklines and charts. Days follow the configured time zone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from core.pages.charts import Chart, Series
from learnings.recorder.epics.aggregate import Aggregate
from learnings.recorder.models import Pattern, Record

SPARKLINE_WEEKS = 12
SPARKLINE_HEIGHT = 24
MOST_COLUMNS = 30


@dataclass(frozen=True)
class Sparkline:
    counts: Sequence[int]

    @property
    def bars(self) -> list[tuple[int, int, int, int]]:
        """Each bar's x, y, height and count. A week without failures keeps a hairline."""
        highest = max(self.counts) or 1
        heights = [max(3, round(count / highest * SPARKLINE_HEIGHT)) if count else 1 for count in self.counts]
        return [
            (7 * n, SPARKLINE_HEIGHT - height, height, self.counts[n]) for n, height in enumerate(heights)
        ]


def sparklines(patterns: Sequence[Pattern]) -> dict[int, Sparkline]:
    edges = _edges(timezone.now(), days=7, count=SPARKLINE_WEEKS)
    recent = Record.objects.filter(pattern__in=patterns, created_at__gte=edges[0])
    weeks = {row[0]: row[1:] for row in recent.values_list("pattern").annotate(**_counts_between(edges))}
    return {pattern.pk: Sparkline(weeks.get(pattern.pk, [0] * SPARKLINE_WEEKS)) for pattern in patterns}


def history_chart(pattern: Pattern) -> Chart:
    """From the first failure until today, in columns of a day or of whole weeks."""
    end = max(timezone.now(), pattern.last_seen)
    span = (timezone.localdate(end) - timezone.localdate(pattern.first_seen)).days + 1
    days = 1 if span <= MOST_COLUMNS else 7 * -(-span // (7 * MOST_COLUMNS))
    edges = _edges(end, days=days, count=max(-(-span // days), 14))
    records, columns = pattern.records.all(), _counts_between(edges)
    return Chart(
        "Failures per " + {1: "day", 7: "week"}.get(days, f"{days // 7} weeks"),
        [f"{edge.day} {edge:%b}" for edge in edges[:-1]],
        [
            Series("Resolved", list(records.exclude(fixed_at=None).aggregate(**columns).values()), "good"),
            Series(
                "Unresolved", list(records.filter(fixed_at=None).aggregate(**columns).values()), "warning"
            ),
        ],
    )


def story_chart(records: QuerySet[Record]) -> Chart:
    stories = records.values_list("story").annotate(Count("pk"), Count("fixed_at"), first=Min("created_at"))
    rows = list(stories.order_by("first", "story"))
    return Chart(
        "Failures by story",
        [story or "no story" for story, *_ in rows],
        [
            Series("Resolved", [fixed for _, _, fixed, _ in rows], "good"),
            Series("Unresolved", [total - fixed for _, total, fixed, _ in rows], "warning"),
        ],
        named=True,
    )


def category_chart(report: Aggregate) -> Chart:
    names = [name for name, _ in (report.stated + report.suggested).most_common()]
    return Chart(
        "Failures by category",
        [name.capitalize() for name in names],
        [
            Series("Stated", [report.stated[name] for name in names], "info"),
            Series("Suggested by rule, or unknown", [report.suggested[name] for name in names], "muted"),
        ],
        named=True,
    )


def _edges(end: datetime, *, days: int, count: int) -> list[datetime]:
    midnight = timezone.localtime(end).replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
    return [midnight - timedelta(days=days * back) for back in range(count, -1, -1)]


def _counts_between(edges: Sequence[datetime]) -> dict[str, Count]:
    """Compares with fixed edges, since SQLite would truncate each row's date in Python."""
    return {
        f"column{index}": Count("pk", filter=Q(created_at__gte=start, created_at__lt=end))
        for index, (start, end) in enumerate(pairwise(edges))
    }
