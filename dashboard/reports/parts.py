"""What a report is made of. Pages, exports, the API and the command all show these same values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from django.db.models import QuerySet

from core.errors import NotFound
from core.pages.charts import Chart
from dashboard.reports.scope import Scope
from dashboard.reports.units import Unit, ratio
from dashboard.rollups.expenses import Row
from dashboard.rollups.periods import Period

Link = Callable[[Row], str]


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    value: Any
    unit: Unit
    link: str
    note: str = ""
    previous: Any = None
    without_cost: int = 0
    without_cost_link: str = ""
    alarming: bool = False

    @property
    def text(self) -> str:
        return "unknown" if self.value is None and self.without_cost else self.unit.show(self.value)

    @property
    def change(self) -> str:
        """Against the period before."""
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
    """Asked only for the rows that a page shows."""
    on_page: bool = True
    """If not, only exports and the API have it."""


class Listing:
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
class Table:
    title: str
    columns: Sequence[Column]
    load: Callable[[], list[Row] | Listing]
    empty: str = "Nothing in this period."
    total: Callable[[], Row] | None = None

    @cached_property
    def rows(self) -> list[Row] | Listing:
        return self.load()

    def record(self, row: Row) -> Row:
        return {column.key: row[column.key] for column in self.columns}


class Report:
    name: ClassVar[str]
    title: ClassVar[str]
    filters: ClassVar[tuple[str, ...]] = ("dates", "repo", "project", "model", "reviewer")

    def __init__(self, scope: Scope) -> None:
        self.scope, self.selection = scope, scope.selection

    @property
    def period(self) -> Period:
        return self.scope.period

    def figures(self) -> list[Figure]:
        raise NotImplementedError

    def charts(self) -> dict[str, Chart]:
        return {}

    def summaries(self) -> dict[str, Table]:
        raise NotImplementedError

    def details(self) -> dict[str, Table]:
        """The single rows that figures drill down to. There can be millions."""
        return {}

    @cached_property
    def tables(self) -> dict[str, Table]:
        return self.summaries() | self.details()

    def table(self, key: str) -> Table:
        if key not in self.tables:
            raise NotFound(f"The report {self.name} has no table {key}. It has: {', '.join(self.tables)}.")
        return self.tables[key]
