"""The chart of sessions around the day on which a sign was applied."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

from django.utils import formats, timezone

from core.pages.charts import Chart, Series
from learnings.agents.models import Outcome
from learnings.agents.outcomes.timeline import Point
from learnings.agents.outcomes.verdicts import State

MOST_BARS = 30
DAYS_PER_BAR = {1: "day", 7: "week", 14: "two weeks", 28: "four weeks", 91: "quarter", 364: "year"}


def count_by_period(points: Sequence[Point], applied_at: datetime) -> tuple[int, list[list[int]]]:
    """The days in a bar, and for each bar: its number, then its affected, clean and left-out sessions.

    Bar 0 starts at the moment when the sign was applied, so that no bar mixes before and since.
    """
    if not points:
        return 1, []
    offsets = [point.started_at - applied_at for point in points]
    span = max(*offsets, timedelta()) - min(*offsets, timedelta())
    days = next((days for days in DAYS_PER_BAR if span.days < days * MOST_BARS), max(DAYS_PER_BAR))
    numbers = [offset // timedelta(days=days) for offset in offsets]
    bars = {number: [number, 0, 0, 0] for number in range(min(*numbers, -1), max(*numbers, 0) + 1)}
    for number, point in zip(numbers, points, strict=True):
        bars[number][3 if point.had_sign is False else 1 if point.affected else 2] += 1
    return days, list(bars.values())


def chart_of(outcome: Outcome) -> Chart | None:
    if not outcome.bars or outcome.state == State.NOT_MEASURABLE:
        return None
    numbers, affected, clean, left_out = zip(*outcome.bars, strict=True)
    series = [Series("Had the failure", affected, "bad"), Series("Did not", clean, "muted")]
    if any(left_out):
        series.append(Series("Lacked the sign", left_out, "warning"))
    applied = timezone.localdate(outcome.applied_at)
    return Chart(
        f"Sessions with and without the failure per {period_of(outcome)}, around {_day(applied)}",
        [_day(applied + timedelta(days=number * outcome.days_per_bar)) for number in numbers],
        series,
        marker=(numbers.index(0), f"Applied {_day(applied)}"),
    )


def period_of(outcome: Outcome) -> str:
    return DAYS_PER_BAR[outcome.days_per_bar]


def _day(day: date) -> str:
    return formats.date_format(day, "j M")
