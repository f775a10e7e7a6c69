"""Periods of whole days in the configured time zone. Weeks start on Monday."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import groupby

from django.db.models import Q

from claudestep.queries import start_of

DAY, WEEK = timedelta(days=1), timedelta(weeks=1)
SPANS = (1, 7, 28, 112)
"""The numbers of days that a stored sum can cover. Each is a multiple of the one before."""
DAYS_AT_ONCE = 28
"""The most that a refresh reads together. More would take fewer queries, but more memory."""


def start_of_span(day: date, span: int) -> date:
    """Spans are counted from the calendar's first day, which was a Monday."""
    return day - DAY * ((day.toordinal() - 1) % span)


def monday_of(day: date) -> date:
    return start_of_span(day, WEEK.days)


@dataclass(frozen=True)
class Period:
    """Both ends are included."""

    since: date
    until: date
    is_month: bool = field(default=False, compare=False)

    @classmethod
    def span_of(cls, day: date, span: int) -> "Period":
        since = start_of_span(day, span)
        return cls(since, since + DAY * (span - 1))

    @classmethod
    def week_of(cls, day: date) -> "Period":
        return cls.span_of(day, WEEK.days)

    @classmethod
    def month_of(cls, day: date) -> "Period":
        first = day.replace(day=1)
        return cls(first, (first + 31 * DAY).replace(day=1) - DAY, is_month=True)

    def __len__(self) -> int:
        return max((self.until - self.since).days + 1, 0)

    def __contains__(self, day: date) -> bool:
        return self.since <= day <= self.until

    @property
    def days(self) -> list[date]:
        return [self.since + DAY * n for n in range(len(self))]

    def spans(self, span: int) -> list["Period"]:
        """The spans of this length that have any of its days."""
        return [Period.span_of(day, span) for day in sorted({start_of_span(day, span) for day in self.days})]

    @property
    def before(self) -> "Period":
        """The period of the same length that ends just before this one. For a month, the month before."""
        if self.is_month:
            return Period.month_of(self.since - DAY)
        return Period(self.since - DAY * len(self), self.since - DAY)

    @property
    def moments(self) -> tuple[datetime, datetime]:
        """Its first and last instant, for a `__range` lookup."""
        return start_of(self.since), start_of(self.until + DAY) - timedelta.resolution

    def sums(self, *, longest: int = SPANS[-1], **equal: object) -> Q:
        """Picks sums that cover each day once: the longest where they fit, and shorter ones at the ends."""
        # Each term is complete in itself, so that each is one range of an index.
        runs = self._runs([span for span in SPANS if span <= longest])
        terms = [Q(days=span, day__range=(run.since, run.until), **equal) for span, run in runs]
        return Q(*terms, _connector=Q.OR) if terms else Q(pk__in=[])

    def _runs(self, spans: list[int]) -> Iterator[tuple[int, "Period"]]:
        if not self:
            return
        *shorter, span = spans
        whole = Period(
            start_of_span(self.since + DAY * (span - 1), span), start_of_span(self.until + DAY, span) - DAY
        )
        if not whole:
            yield from self._runs(shorter)
            return
        yield from Period(self.since, whole.since - DAY)._runs(shorter)
        yield span, whole
        yield from Period(whole.until + DAY, self.until)._runs(shorter)


def periods_covering(mondays: Iterable[date]) -> Iterator[Period]:
    """Joins neighbouring weeks into periods of at most `DAYS_AT_ONCE`, the latest first."""
    for _, group in groupby(sorted(mondays, reverse=True), lambda day: start_of_span(day, DAYS_AT_ONCE)):
        together = list(group)
        yield Period(min(together), Period.week_of(max(together)).until)
