"""Adds facts up. A question goes to the stored sums where they can answer it, and otherwise to the facts."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, pairwise, repeat
from typing import Any

from django.db.models import Aggregate, Count, Model, Q, QuerySet, Sum, Value

from core.inserting import columns_of, insert, insert_raw
from core.prepared import Prepared
from dashboard.reports.dimensions import DIMENSIONS
from dashboard.rollups.facts import TOKENS, Row
from dashboard.rollups.models import COUNTED, Expense, Finish, FinishSum, SpendSum
from dashboard.rollups.periods import SPANS, Period
from learnings.agents.cost.causes import CAUSE_COLUMNS

IN_EVERY_FACET = ("repository_id", "model")
IN_EVERY_SPEND_FACET = (*IN_EVERY_FACET, "agent")
"""A model nearly always has one agent, so this adds hardly any sums."""
LOWER_BOUND = Q(lower_bound=True, cost_usd__isnull=False)

Grouping = tuple[Sequence[str], Prepared[Any]]
"""Some columns, and the query that adds up by them. Building it anew would take most of a small refresh."""


@dataclass(frozen=True)
class Selection:
    """Which facts a question is about."""

    repositories: Collection[int]
    period: Period
    where: Mapping[str, Collection[Any]] = field(default_factory=dict)
    """The values that a column may have. None stands for null."""

    def __post_init__(self) -> None:
        """Copies the collections, so that it can be a cache's key."""
        object.__setattr__(self, "repositories", tuple(self.repositories))
        object.__setattr__(self, "where", {column: tuple(values) for column, values in self.where.items()})

    def __hash__(self) -> int:
        return hash((self.repositories, self.period, frozenset(self.where.items())))

    def during(self, period: Period) -> "Selection":
        return replace(self, period=period)

    def narrowed(self, **where: Collection[Any]) -> "Selection":
        return replace(self, where={**self.where, **where})

    @property
    def condition(self) -> Q:
        terms = (
            Q(**{f"{column}__isnull": True} if None in values else {f"{column}__in": values})
            for column, values in self.where.items()
        )
        return Q(*terms, repository__in=self.repositories)


@dataclass(frozen=True, eq=False)
class Rollup:
    """A table of facts, and the table of their sums.

    Sums by all columns at once would be nearly as many as the facts. So there are several sets of sums,
    called facets, and each is grouped by only a few columns.
    """

    fact_model: type[Model]
    sum_model: type[Model]
    facets: Mapping[str, tuple[str, ...]]
    measures: Mapping[str, Aggregate]
    """How each column of the sums is worked out from the facts."""
    in_every_facet: tuple[str, ...] = IN_EVERY_FACET

    @cached_property
    def nothing(self) -> Row:
        """The measures of no facts. No known cost is unknown, never zero."""
        return {name: None if name.endswith("_usd") else 0 for name in self.measures}

    def facts(self, selection: Selection) -> QuerySet[Any]:
        """A filter on a dimension that these facts do not have leaves none of them."""
        if not selection.where.keys() <= _columns_of(self.fact_model):
            return self.fact_model._default_manager.none()
        days = selection.period.since, selection.period.until
        return self.fact_model._default_manager.filter(selection.condition, day__range=days)

    def total(self, selection: Selection, *measures: str) -> Row:
        return self.by(selection, [], *measures)[0]

    def by(
        self, selection: Selection, columns: Sequence[str], *measures: str, daily: bool = False
    ) -> list[Row]:
        """Returns the measures (all, if none is named) grouped by `columns`.

        Unless `daily`, a row's "day" may be a Monday that stands for its whole week.
        """
        measures = measures or tuple(self.measures)
        rows = _prepared(self, selection, tuple(columns), measures, daily).converted_rows()
        if columns:
            return [dict(zip([*columns, *measures], values, strict=True)) for values in rows]
        totals = zip(measures, rows[0][1:] if rows else repeat(None), strict=False)
        return [{name: self.nothing[name] if total is None else total for name, total in totals}]

    def query(
        self, selection: Selection, columns: Sequence[str], measures: Sequence[str], daily: bool
    ) -> Any:
        """Gives `columns`, or one constant if there are none, and then the measures."""
        needed = {*columns, *selection.where} - {"day", *self.in_every_facet}
        facet = next((name for name, kept in self.facets.items() if needed.issubset(kept)), None)
        if facet is None:
            rows, aggregates = self.facts(selection), {name: self.measures[name] for name in measures}
        else:
            longest = 1 if daily else 7 if "day" in columns else SPANS[-1]
            rows = self._sums.filter(selection.period.sums(longest=longest, facet=facet), selection.condition)
            aggregates = {name: Sum(name) for name in measures}
        kept: Sequence[Any] = columns or [Value(1)]
        return self._counted(rows, needed).values_list(*kept).annotate(**_aliased(aggregates))

    def replace_period(self, repository_id: int, period: Period, facts: Sequence[Row]) -> None:
        """Replaces a period's facts, and every sum that covers it. Call it in a transaction."""
        its_own = {"repository": repository_id, "day__in": period.days}
        self.fact_model._default_manager.filter(**its_own).delete()
        had_sums, _ = self._sums.filter(facet__in=self.facets, days=1, **its_own).delete()
        if facts:
            insert(self.fact_model, facts)
            self._store_days(repository_id, period)
        elif not had_sums:
            return
        for shorter, longer in pairwise(SPANS):
            for span in period.spans(longer):
                self._replace_span(repository_id, span, shorter)

    @property
    def _sums(self) -> QuerySet[Any]:
        return self.sum_model._default_manager.all()

    def _store_days(self, repository_id: int, period: Period) -> None:
        for facet, (columns, query) in self._day_queries.items():
            rows = query.rows(repository_id, str(period.since), str(period.until))
            self._store(columns, rows, facet=facet, days=1)

    def _replace_span(self, repository_id: int, span: Period, shorter: int) -> None:
        self._sums.filter(
            facet__in=self.facets, repository=repository_id, days=len(span), day=span.since
        ).delete()
        columns, query = self._span_query
        rows = query.rows(repository_id, shorter, str(span.since), str(span.until))
        self._store(columns, rows, days=len(span), day=span.since)

    def _store(self, columns: Sequence[str], rows: Sequence[tuple[Any, ...]], **alike: object) -> None:
        """Each row has `columns` and then the measures, as the database gave them."""
        given = [*columns, *self.measures]
        others = (one for one in columns_of(self.sum_model) if one.attname not in given)
        rest = {one.attname: one.get_default() for one in others} | alike
        insert_raw(self.sum_model, [*given, *rest], ((*row, *rest.values()) for row in rows))

    @cached_property
    def _day_queries(self) -> dict[str, Grouping]:
        def grouping(kept: Sequence[str]) -> Grouping:
            columns = ["day", *self.in_every_facet, *kept]

            def days(repository: int, since: str, until: str) -> Any:
                facts = self.fact_model._default_manager.filter(
                    repository=repository, day__range=(since, until)
                )
                return self._counted(facts, kept).values_list(*columns).annotate(**_aliased(self.measures))

            return columns, Prepared(days)

        return {facet: grouping(kept) for facet, kept in self.facets.items()}

    @cached_property
    def _span_query(self) -> Grouping:
        columns = ["facet", *self.in_every_facet, *dict.fromkeys(chain(*self.facets.values()))]

        def span(repository: int, shorter: int, since: str, until: str) -> Any:
            parts = self._sums.filter(
                facet__in=self.facets, repository=repository, days=shorter, day__range=(since, until)
            )
            return parts.values_list(*columns).annotate(*map(Sum, self.measures))

        return columns, Prepared(span)

    def _counted(self, rows: QuerySet[Any], columns: Collection[str]) -> QuerySet[Any]:
        return rows


class SpendRollup(Rollup):
    def _counted(self, rows: QuerySet[Any], columns: Collection[str]) -> QuerySet[Any]:
        """What might be counted twice is in no total, unless the question is about parts."""
        # A sum that is not grouped by part has none.
        return rows if "part" in columns else rows.filter(part__in=[*COUNTED, ""])


@lru_cache(maxsize=1024)
def _prepared(
    rollup: Rollup, selection: Selection, columns: tuple[str, ...], measures: tuple[str, ...], daily: bool
) -> Prepared[Any]:
    """Caches the SQL, not its result. A page asks some twenty questions, and the same ones all day."""
    return Prepared(lambda: rollup.query(selection, columns, measures, daily))


def _aliased(measures: Mapping[str, Aggregate]) -> dict[str, Aggregate]:
    """An annotation may not have the name of a field."""
    return {f"sum_{name}": aggregate for name, aggregate in measures.items()}


def _facets_of(model: type[Model]) -> dict[str, tuple[str, ...]]:
    """One facet for each dimension that these facts have."""
    columns = _columns_of(model).difference(IN_EVERY_SPEND_FACET)
    return {dimension.name: (dimension.column,) for dimension in DIMENSIONS if dimension.column in columns}


def _columns_of(model: type[Model]) -> set[str]:
    return {field.attname for field in model._meta.fields}


SPEND = SpendRollup(
    Expense,
    SpendSum,
    facets={
        "total": (),
        "part": ("part", "work"),
        "tie": ("tie",),
        **_facets_of(Expense),
        # A team has too many facts for its own Spend and Changes pages to be added up from them.
        "team": ("team", "part", "work"),
        "team_tie": ("team", "tie"),
        "person": ("person", "team", "part", "work"),
    },
    in_every_facet=IN_EVERY_SPEND_FACET,
    measures={
        "cost_usd": Sum("cost_usd"),
        **{f"{part}_usd": Sum("cost_usd", filter=Q(part=part)) for part in COUNTED},
        "entries": Count("*"),
        "without_cost": Count("pk", filter=Q(cost_usd=None)),
        "lower_bounds": Count("pk", filter=LOWER_BOUND),
        **{name: Sum(name) for name in (*TOKENS, "milliseconds", *CAUSE_COLUMNS.values())},
    },
)
FINISHES = Rollup(
    Finish,
    FinishSum,
    facets={"total": (), **_facets_of(Finish)},
    measures={
        "merged": Count("pk", filter=Q(merged=True)),
        "abandoned": Count("pk", filter=Q(merged=False)),
        "tasks_completed": Count("pk", filter=Q(completes_task=True)),
        "without_cost": Count("pk", filter=Q(merged=True, cost_is_whole=False)),
    },
)
