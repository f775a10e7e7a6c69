"""What every report is made of: figures, tables, their units, and a time axis for its charts."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from typing import Any, ClassVar

from django.db.models import QuerySet
from django.utils import timezone

from core.batching import KEYS_PER_QUERY, batched
from core.errors import NotFound
from core.pages.charts import Chart
from core.repos.models import RepositoryQuerySet
from core.text.hidden import reveal
from core.text.wording import dollars, duration
from dashboard.reports.dimensions import AGENT
from dashboard.reports.filters import OVERVIEW, Scope
from dashboard.rollups.facts import Row
from dashboard.rollups.periods import Period, monday_of
from learnings.agents.sessions import coverage

NOTHING = "\N{EN DASH}"
SIZES = ((10**12, "T"), (10**9, "B"), (10**6, "M"), (10**3, "k"))


class Unit(StrEnum):
    """How a value reads on a page. JSON and CSV carry the value itself."""

    TEXT = "text"
    BADGE = "badge"
    URL = "url"
    DAY = "day"
    MOMENT = "moment"
    COUNT = "count"
    NUMBER = "number"
    TOKENS = "tokens"
    DOLLARS = "dollars"
    SHARE = "share"
    PROGRESS = "progress"
    SECONDS = "seconds"

    @property
    def is_number(self) -> bool:
        return self not in (Unit.TEXT, Unit.BADGE, Unit.URL, Unit.DAY, Unit.MOMENT, Unit.PROGRESS)

    def show(self, value: Any) -> str:
        return NOTHING if value is None else WORDING.get(self, _text)(value)


def ratio(part: Decimal | int | None, whole: Decimal | int | None) -> Decimal | None:
    return round(Decimal(part or 0) / whole, 4) if whole else None


def short_day(day: date) -> str:
    return f"{day.day} {day:%b}"


def days_in_words(period: Period) -> str:
    return (
        f"{period.since:%B %Y}"
        if period.is_month
        else f"{short_day(period.since)} to {short_day(period.until)}"
    )


def _text(value: object) -> str:
    return reveal(str(value))


def _share(share: Decimal) -> str:
    # 99.6% of a budget has not reached it.
    return f"{int(share * 1000) / 10}%" if 0 < share < 0.01 or 0.99 < share < 1 else f"{share:,.0%}"


def _tokens(tokens: int) -> str:
    return next((f"{tokens / size:,.1f}{name}" for size, name in SIZES if tokens >= size), str(tokens))


WORDING: dict[Unit, Callable[[Any], str]] = {
    Unit.DAY: lambda day: f"{short_day(day)} {day.year}",
    Unit.MOMENT: lambda at: f"{Unit.DAY.show(timezone.localdate(at))}, {timezone.localtime(at):%H:%M}",
    Unit.COUNT: "{:,}".format,
    Unit.NUMBER: "{:,.2f}".format,
    Unit.TOKENS: _tokens,
    Unit.DOLLARS: dollars,
    Unit.SHARE: _share,
    Unit.PROGRESS: _share,
    Unit.SECONDS: duration,
}


Link = Callable[[Row], str]


@dataclass(frozen=True)
class Figure:
    """One of the headline numbers at the top of a report."""

    key: str
    title: str
    value: Any
    unit: Unit
    link: str
    note: str = ""
    previous: Any = None
    without_cost: int = 0
    without_cost_link: str = ""
    lower_bounds: int = 0
    """How many of the amounts in it are lower bounds."""
    lower_bounds_link: str = ""
    alarming: bool = False

    @property
    def text(self) -> str:
        return "unknown" if self.value is None and self.without_cost else self.unit.show(self.value)

    @property
    def is_empty(self) -> bool:
        return self.text == NOTHING and self.previous is None

    @property
    def change(self) -> str:
        """How it differs from the period before, in words."""
        if self.value is None or not self.previous:
            return ""
        before = self.unit.show(self.previous)
        if before == self.text:
            return "as before"
        direction = "up" if self.value > self.previous else "down"
        if self.unit == Unit.SHARE:
            return f"{direction} from {before}"
        share = ratio(abs(self.value - self.previous), self.previous)
        return f"{direction} {Unit.SHARE.show(share)} from {before}"


@dataclass(frozen=True)
class Column:
    key: str
    title: str
    unit: Unit = Unit.TEXT
    link: Link | None = None
    """Gives a row's URL. It is called only for the rows that a page shows."""
    on_page: bool = True
    """If not, only exports and the API have it."""

    def shows_something(self, row: Row) -> bool:
        if self.unit == Unit.URL or self.key == "without_cost":
            return bool(row[self.key])
        return self.text_of(row) != NOTHING

    def text_of(self, row: Row) -> str:
        value = row[self.key]
        if value is None and self.key == "cost_usd" and row.get("without_cost"):
            return "unknown"
        if value and self.key == "cost_usd" and row.get("lower_bound"):
            return f"at least {self.unit.show(value)}"
        return self.unit.show(value)


class LazyRows:
    """Rows that stay in the database until a page or an export asks for them."""

    def __init__(
        self, rows: QuerySet[Any, Any], complete: Callable[[Row], Row], size: int | None = None
    ) -> None:
        self._rows, self._complete, self._size = rows, complete, size

    def __len__(self) -> int:
        if self._size is None:
            self._size = self._rows.count()
        return self._size

    def __getitem__(self, part: slice) -> list[Row]:
        # Keys first, so that the database sorts an index rather than whole rows with their joins.
        rows = self._rows.filter(pk__in=self._rows.values("pk")[part])
        return [self._complete(row) for row in rows]

    def __iter__(self) -> Iterator[Row]:
        return map(self._complete, self._rows.iterator())


@dataclass(frozen=True)
class GroupedRows:
    """Groups that a light query has put in order. Only those that are shown get all their totals."""

    groups: QuerySet[Any, Any]
    totals_of: Callable[[Sequence[Any]], Iterable[Row]]
    complete: Callable[[Row], Row]

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> list[Row]:
        return list(self._completed(self.groups[part]))

    def __iter__(self) -> Iterator[Row]:
        return self._completed(self.groups)

    def _completed(self, groups: Iterable[Any]) -> Iterator[Row]:
        for batch in batched(groups, KEYS_PER_QUERY):
            yield from map(self.complete, self.totals_of(batch))

    @cached_property
    def _size(self) -> int:
        return self.groups.count()


Rows = list[Row] | LazyRows | GroupedRows


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[Column]
    load: Callable[[], Rows]
    empty: str = "Nothing in this period."
    total: Callable[[], Row] | None = None

    @cached_property
    def rows(self) -> Rows:
        return self.load()

    def shown_columns(self, rows: Sequence[Row]) -> list[Column]:
        """Returns the columns for a page or a terminal. One with nothing to show is left out."""
        first, *others = (column for column in self.columns if column.on_page)
        return [first, *(column for column in others if any(map(column.shows_something, rows)))]

    def record(self, row: Row) -> Row:
        """Returns a row as it is exported."""
        return {column.key: row[column.key] for column in self.columns}


class Report:
    """A subclass gives its figures, charts and tables. `catalogue.py` lists the subclasses."""

    name: ClassVar[str]
    title: ClassVar[str]
    needs: ClassVar[tuple[str, ...]] = ("repositories",)
    """Its tab folds away unless the member has one of these kinds of data, from `dashboard.contents`."""
    is_monthly: ClassVar[bool] = False
    """It shows one calendar month, and offers no other dates."""
    has_dates: ClassVar[bool] = True

    def __init__(self, scope: Scope) -> None:
        self.scope, self.selection = scope, scope.selection

    @classmethod
    def usual_dates(cls, repositories: RepositoryQuerySet) -> dict[str, Any]:
        """The date filters that it takes if none is given."""
        return {}

    @property
    def period(self) -> Period:
        return self.scope.period

    @cached_property
    def gap(self) -> coverage.Gap | None:
        """How many people its totals lack. None for a report that adds up no sessions."""
        if self.name not in (OVERVIEW, *AGENT.reports):
            return None
        return coverage.gap(team=self.scope.filters.team, person=self.scope.filters.person)

    def figures(self) -> list[Figure]:
        raise NotImplementedError

    def shown_figures(self) -> list[Figure]:
        """The figures for a page or a terminal: the first, and the others that are not empty."""
        first, *others = self.figures()
        return [first, *(figure for figure in others if not figure.is_empty)]

    def charts(self) -> dict[str, Chart]:
        return {}

    def summaries(self) -> dict[str, Table]:
        raise NotImplementedError

    def details(self) -> dict[str, Table]:
        """The single rows that figures drill down to. There can be millions."""
        return {}

    def beside_tables(self) -> dict[str, Any]:
        """More keys for its JSON."""
        return {}

    @cached_property
    def tables(self) -> dict[str, Table]:
        return self.summaries() | self.details()

    def table(self, key: str) -> Table:
        if key not in self.tables:
            raise NotFound(f"The report {self.name} has no table {key}. It has: {', '.join(self.tables)}.")
        return self.tables[key]


MOST_DAYS = 31


class TimeAxis:
    """Cuts a period into a chart's steps: days if it is short, or else weeks, cut to fit at both ends."""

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
