"""The Spend report: where the money goes."""

from collections.abc import Callable, Collection
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

from django.db.models import QuerySet

from claudestep.models import Project
from core.pages.charts import Chart, Series
from core.text.wording import count
from dashboard.reports.base import Column, Figure, Link, Report, Table, TimeAxis, Unit, ratio
from dashboard.reports.dimensions import DIMENSIONS, NONE, PROJECT, REPOSITORY, Dimension
from dashboard.reports.filters import Scope
from dashboard.reports.listings import OPERATIONS, REWORK, entries_table, finishes_table
from dashboard.rollups.facts import TOKENS, Row
from dashboard.rollups.models import COUNTED, Finish, SpendPart, Work
from dashboard.rollups.samples import Sample, in_dollars, samples_by_model
from dashboard.rollups.sums import FINISHES, SPEND

TONES = {
    SpendPart.MERGED: "good",
    SpendPart.OPEN: "info",
    SpendPart.ABANDONED: "warning",
    SpendPart.SESSIONS: "other",
}
UNCOUNTED_SESSIONS = [SpendPart.MAY_OVERLAP, SpendPart.COUNTED_BY_OPERATIONS]
OUTLIERS = 10


class SpendReport(Report):
    name, title = "spend", "Spend"

    def figures(self) -> list[Figure]:
        total, link = self.total, self._entries
        return [
            *self.cost_figures(),
            *self._merge_figures(),
            Figure("tokens", "Tokens", total["tokens"], Unit.TOKENS, link()),
            Figure("cache_share", "Cache share", total["cache_share"], Unit.SHARE, link(), "of input tokens"),
            Figure(
                "seconds",
                "Duration",
                total["seconds"],
                Unit.SECONDS,
                link(part="operations"),
                "of PR operations",
            ),
        ]

    def cost_figures(self) -> list[Figure]:
        return [
            self._cost_figure("cost_usd", "Total spend", COUNTED),
            self._cost_figure("operations_usd", "PR operations", OPERATIONS, part="operations"),
            self._cost_figure("sessions_usd", "Sessions", [SpendPart.SESSIONS], part=SpendPart.SESSIONS),
            self._cost_figure("abandoned_usd", "Abandoned", [SpendPart.ABANDONED], part=SpendPart.ABANDONED),
            self._cost_figure("rework_usd", "Retries and refinement", OPERATIONS, REWORK, work="rework"),
        ]

    @property
    def uncounted_usd(self) -> Decimal | None:
        """The cost of sessions that are in no total, as operations may report the same work."""
        cost: Decimal | None = _sum(self._parts, UNCOUNTED_SESSIONS)
        return cost

    def charts(self) -> dict[str, Chart]:
        rows = self._over_time
        series = [
            Series(part.label, [row[f"{part}_usd"] for row in rows], tone) for part, tone in TONES.items()
        ]
        before = [row["before_usd"] or 0 for row in rows]
        if any(before):
            series.append(Series("The period before", before, "muted", reference=True))
        links = [self._entries(since=row["since"], until=row["until"]) for row in rows]
        description = f"Spend by {self.axis.step}"
        return {"over_time": Chart(description, self.axis.labels, series, unit="$", links=links)}

    def summaries(self) -> dict[str, Table]:
        return {
            "over_time": self._over_time_table(),
            **{f"by_{one.name}": _breakdown(self.scope, one, lambda: self.total) for one in DIMENSIONS},
            "by_outcome": self._parts_table("What became of it", COUNTED),
            "not_counted": self._parts_table(
                "Not in any total", [*UNCOUNTED_SESSIONS, SpendPart.COUNTED_BY_SESSIONS]
            ),
            "outliers": finishes_table(self.scope, "The dearest merged pull requests", self._outliers),
        }

    def details(self) -> dict[str, Table]:
        return {"entries": entries_table(self.scope)}

    @cached_property
    def axis(self) -> TimeAxis:
        return TimeAxis(self.scope.period)

    @cached_property
    def total(self) -> Row:
        return _with_usage(SPEND.total(self.selection)) | {"before_usd": _sum(self._parts_before, COUNTED)}

    @cached_property
    def _parts(self) -> list[Row]:
        return SPEND.by(self.selection, ["part", "work"], "cost_usd", "without_cost")

    @cached_property
    def _parts_before(self) -> list[Row]:
        return SPEND.by(self.selection.during(self.scope.period.before), ["part", "work"], "cost_usd")

    @cached_property
    def _merge_costs(self) -> Sample:
        return Sample.joined(samples_by_model(self.selection, "costs")["costs"].values())

    @cached_property
    def _over_time(self) -> list[Row]:
        axis, period = self.axis, self.scope.period
        measures = [*(f"{part}_usd" for part in COUNTED), "cost_usd", "without_cost"]
        now = SPEND.by(self.selection, ["day"], *measures, daily=axis.daily)
        before = SPEND.by(self.selection.during(period.before), ["day"], "cost_usd", daily=True)
        shift = period.since - period.before.since
        columns = {name: axis.add_up(((row["day"], row[name]) for row in now), None) for name in measures}
        columns["without_cost"] = [size or 0 for size in columns["without_cost"]]
        columns["before_usd"] = axis.add_up(((row["day"] + shift, row["cost_usd"]) for row in before), None)
        return [
            {"since": step.since, "until": step.until} | {name: sums[place] for name, sums in columns.items()}
            for place, step in enumerate(axis.steps)
        ]

    def _entries(self, **changes: Any) -> str:
        return self.scope.link(self.name, "entries", **changes)

    def _cost_figure(
        self, key: str, title: str, parts: Collection[str], works: Collection[str] = (), **narrowing: str
    ) -> Figure:
        cost = _sum(self._parts, parts, works)
        share = ratio(cost, _sum(self._parts, COUNTED))
        return Figure(
            key,
            title,
            cost,
            Unit.DOLLARS,
            self._entries(**narrowing),
            note=f"{Unit.SHARE.show(share)} of the total" if narrowing and cost else "",
            previous=_sum(self._parts_before, parts, works),
            without_cost=_sum(self._parts, parts, works, "without_cost") or 0,
            without_cost_link=self._entries(cost="unknown", **narrowing),
        )

    def _merge_figures(self) -> list[Figure]:
        costs, link = (
            self._merge_costs,
            partial(self.scope.link, "delivery", "pull_requests", part=SpendPart.MERGED),
        )
        figure = partial(Figure, unit=Unit.DOLLARS, link=link(order="cost"))
        return [
            figure(
                "median_merge_usd",
                "Cost per merged PR",
                in_dollars(costs.median),
                note=f"median of {count(len(costs), 'merge')}",
                without_cost=FINISHES.total(self.selection, "without_cost")["without_cost"],
                without_cost_link=link(cost="unknown"),
            ),
            figure("p90_merge_usd", "90th percentile", in_dollars(costs.percentile_90), note="per merged PR"),
        ]

    def _outliers(self) -> tuple[QuerySet[Finish], int]:
        costs = self._merge_costs
        costliest = [in_dollars(cost) for cost in costs.largest(OUTLIERS)]
        merges = FINISHES.facts(self.selection).filter(merged=True, cost_usd__in=costliest)
        order = "-cost_usd", "-pk"
        return Finish.objects.filter(pk__in=merges.order_by(*order)[:OUTLIERS]).order_by(*order), len(
            costliest
        )

    def _over_time_table(self) -> Table:
        def link(**narrowing: str) -> Link:
            return lambda row: self._entries(since=row.get("since"), until=row.get("until"), **narrowing)

        columns = [
            Column("since", "From", Unit.DAY),
            Column("until", "To", Unit.DAY),
            *(Column(f"{part}_usd", part.label, Unit.DOLLARS, link(part=part)) for part in COUNTED),
            Column("cost_usd", "Total", Unit.DOLLARS, link()),
            Column("without_cost", "No known cost", Unit.COUNT, link(cost="unknown")),
            Column("before_usd", "Period before", Unit.DOLLARS),
        ]
        period = {"since": self.scope.period.since, "until": self.scope.period.until}
        return Table(
            f"Spend by {self.axis.step}",
            columns,
            lambda: self._over_time,
            total=lambda: self.total | period,
        )

    def _parts_table(self, title: str, parts: list[SpendPart]) -> Table:
        def link(**narrowing: str) -> Link:
            return lambda row: self._entries(part=row["part"], **narrowing)

        def row_of(part: SpendPart) -> Row:
            by_work = {f"{work}_usd": _sum(self._parts, [part], [work]) for work in Work}
            sums = {name: _sum(self._parts, [part], measure=name) for name in ("cost_usd", "without_cost")}
            return {"part": part.value, "name": part.label, **by_work, **sums}

        def rows() -> list[Row]:
            return [row_of(part) for part in parts if any(row["part"] == part for row in self._parts)]

        works = list(Work) if SpendPart.MERGED in parts else []
        columns = [
            Column("name", "Part"),
            *(Column(f"{work}_usd", work.label, Unit.DOLLARS, link(work=work)) for work in works),
            Column("cost_usd", "Cost", Unit.DOLLARS, link()),
            Column("without_cost", "No known cost", Unit.COUNT, link(cost="unknown")),
        ]
        return Table(title, columns, rows)


def _sum(
    rows: list[Row], parts: Collection[str], works: Collection[str] = (), measure: str = "cost_usd"
) -> Any:
    chosen = (row[measure] for row in rows if row["part"] in parts and (not works or row["work"] in works))
    known: list[Decimal | int] = [value for value in chosen if value is not None]
    return sum(known) if known else None


def _with_usage(row: Row) -> Row:
    tokens = sum(row[kind] for kind in TOKENS)
    return row | {
        "tokens": tokens,
        "cache_share": ratio(row["tokens_cache_read"], tokens - row["tokens_output"]),
        "seconds": Decimal(row["milliseconds"]) / 1000 or None,
    }


def _breakdown(scope: Scope, dimension: Dimension, total: Callable[[], Row]) -> Table:
    """Spend by one dimension. Every breakdown adds up to the same total."""

    def entries(**narrowing: object) -> Link:
        return lambda row: scope.link("spend", "entries", **row.get("filters", {}), **narrowing)

    def report(row: Row) -> str:
        return scope.link("spend", "" if dimension.reports else "entries", **row.get("filters", {}))

    before = scope.period.before
    columns = [
        Column("name", dimension.name.capitalize(), link=report),
        *([Column("repository", "Repository")] if dimension is PROJECT else []),
        Column("cost_usd", "Total", Unit.DOLLARS, entries()),
        Column("without_cost", "No known cost", Unit.COUNT, entries(cost="unknown")),
        *(Column(f"{part}_usd", part.label, Unit.DOLLARS, entries(part=part)) for part in COUNTED),
        Column("before_usd", "Period before", Unit.DOLLARS, entries(since=before.since, until=before.until)),
        Column("tokens", "Tokens", Unit.TOKENS),
        Column("cache_share", "Cache share", Unit.SHARE),
        Column("seconds", "Duration", Unit.SECONDS),
        *(Column(key, key, Unit.COUNT, on_page=False) for key in (*TOKENS, "entries")),
    ]
    return Table(
        f"Spend by {dimension.name}", columns, lambda: _breakdown_rows(scope, dimension), total=total
    )


def _breakdown_rows(scope: Scope, dimension: Dimension) -> list[Row]:
    column = dimension.column
    earlier = SPEND.by(scope.selection.during(scope.period.before), [column], "cost_usd")
    before = {row[column]: row["cost_usd"] for row in earlier}
    now = {row[column]: row for row in SPEND.by(scope.selection, [column])}
    naming = _naming(scope, dimension)
    rows = [
        _with_usage(now.get(key, SPEND.nothing)) | naming(key) | {"before_usd": before.get(key)}
        for key in now | before
    ]
    rows.sort(key=lambda row: (row["name"], row.get("repository") or ""))
    if not dimension.is_person:
        rows.sort(key=lambda row: -(row["cost_usd"] or 0))
    return sorted(rows, key=lambda row: row["name"] == NONE)


def _naming(scope: Scope, dimension: Dimension) -> Callable[..., Row]:
    """Returns a function that gives a stored value's name, and the filters that select it."""
    if dimension is REPOSITORY:
        return lambda pk: {"name": scope.names[pk], "filters": {"repo": scope.names[pk]}}
    if dimension is not PROJECT:
        return lambda value: {"name": value or NONE, "filters": {dimension.filter: value or NONE}}
    found = (
        Project.objects.filter(repository__in=scope.names).order_by().values_list("pk", "name", "repository")
    )
    projects = {pk: {"project": project, "repo": scope.names[owner]} for pk, project, owner in found}

    def project_named(pk: int) -> Row:
        filters = projects.get(pk, {"project": NONE})
        return {"name": filters["project"], "repository": filters.get("repo"), "filters": filters}

    return project_named
