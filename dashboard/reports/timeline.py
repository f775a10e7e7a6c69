"""Cuts a period into the columns of a chart."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import Any

from dashboard.reports.units import Unit, short_day
from dashboard.rollups.periods import Period, monday_of

MOST_DAYS = 31


class Timeline:
    """Days for a short period, and otherwise weeks. The first and last week may be cut short."""

    def __init__(self, period: Period) -> None:
        self.period, self.daily = period, len(period) <= MOST_DAYS
        self.step = "day" if self.daily else "week"
        starts = dict.fromkeys(map(self.start_of, period.days))
        self.steps = [
            Period(day, day if self.daily else min(Period.week_of(day).until, period.until)) for day in starts
        ]

    def start_of(self, day: date) -> date:
        return day if self.daily else max(monday_of(day), self.period.since)

    @property
    def labels(self) -> list[str]:
        wording = Unit.DAY.show if len(self.period) > 366 else short_day
        return [wording(step.since) for step in self.steps]

    def add_up(self, values: Iterable[tuple[date, Any]], nothing: int | None = 0) -> list[Any]:
        """One sum for each step, or `nothing` where no value is known."""
        sums: dict[date, Any] = defaultdict(int)
        for day, value in values:
            if value is not None:
                sums[self.start_of(day)] += value
        return [sums.get(step.since, nothing) for step in self.steps]
