"""Runs of days. Weeks start on Monday, and both follow the configured time zone."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from django.db.models import Q

from claudestep.queries import start_of

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)


def monday_of(day: date) -> date:
    return day - DAY * day.weekday()


@dataclass(frozen=True)
class Period:
    """Both ends are included."""

    since: date
    until: date

    @classmethod
    def week_of(cls, day: date) -> "Period":
        return cls(monday_of(day), monday_of(day) + WEEK - DAY)

    @classmethod
    def month_of(cls, day: date) -> "Period":
        first = day.replace(day=1)
        return cls(first, (first + 31 * DAY).replace(day=1) - DAY)

    def __len__(self) -> int:
        return max((self.until - self.since).days + 1, 0)

    def __contains__(self, day: date) -> bool:
        return self.since <= day <= self.until

    @property
    def days(self) -> list[date]:
        return [self.since + DAY * n for n in range(len(self))]

    @property
    def before(self) -> "Period":
        """As many days, ending where this one starts."""
        return Period(self.since - DAY * len(self), self.since - DAY)

    @property
    def moments(self) -> tuple[datetime, datetime]:
        """For a `__range` lookup."""
        return start_of(self.since), start_of(self.until + DAY) - timedelta.resolution

    def sums(self, *, daily: bool = False, **equal: object) -> Q:
        """Picks sums that cover each day once: whole weeks where they fit, and single days at the ends."""
        first, after_last = monday_of(self.since + WEEK - DAY), monday_of(self.until + DAY)
        runs = [(False, self.since, self.until)]
        if first < after_last and not daily:
            runs = [
                (False, self.since, first - DAY),
                (True, first, after_last - DAY),
                (False, after_last, self.until),
            ]
        # Each term is complete in itself, so that each is one range of an index.
        terms = (Q(days=7 if weekly else 1, day__range=days, **equal) for weekly, *days in runs)
        return Q(*terms, _connector=Q.OR)
