"""The Spend report: where the money goes."""

from collections.abc import Collection
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

from django.db.models import QuerySet

from core.pages.charts import Chart, Series
from core.text.wording import count
from dashboard.reports.base import Column, Figure, Link, Report, Table, TimeAxis, Unit, days_in_words, ratio
from dashboard.reports.breakdowns import BREAKDOWNS, breakdown_table, with_usage
from dashboard.reports.causes import causes_table
from dashboard.reports.costs import added, cost_figure
from dashboard.reports.listings import OPERATIONS, REWORK, entries_table, finishes_table
from dashboard.rollups.facts import Row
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
            self.total_figure(),
            *self._part_figures(),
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

    def shown_figures(self) -> list[Figure]:
        repeats_the_total = "sessions_usd" if self.is_all_sessions else ""
        return [figure for figure in super().shown_figures() if figure.key != repeats_the_total]

    @property
    def is_all_sessions(self) -> bool:
        return bool(self.total["sessions_usd"] == self.total["cost_usd"])

    def total_figure(self) -> Figure:
        return self._cost_figure("cost_usd", "Total spend", COUNTED)

    def _part_figures(self) -> list[Figure]:
        return [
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
        if spent := _sum(self._parts_before, COUNTED):
            # A level line, since one that rose and fell would read as spend on these days.
            before = self.scope.period.before
            usual = round(spent / len(before) * (1 if self.axis.daily else 7), 2)
            name = f"Period before ({days_in_words(before)}), per {self.axis.step}"
            series.append(Series(name, [usual] * len(rows), "muted", reference=True))
        links = [self._entries(since=row["since"], until=row["until"]) for row in rows]
        description = f"Spend by {self.axis.step}"
        return {"over_time": Chart(description, self.axis.labels, series, unit="$", links=links)}

    def summaries(self) -> dict[str, Table]:
        return {
            "over_time": self._over_time_table(),
            "by_cause": causes_table(self.scope, lambda: self.total),
            **{f"by_{name}": breakdown_table(self.scope, name, lambda: self.total) for name in BREAKDOWNS},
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
        return with_usage(SPEND.total(self.selection)) | {"before_usd": _sum(self._parts_before, COUNTED)}

    @cached_property
    def _parts(self) -> list[Row]:
        return SPEND.by(self.selection, ["part", "work"], "cost_usd", "without_cost", "lower_bounds")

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
        columns["before_usd"] = axis.add_up(
            ((min(row["day"] + shift, period.until), row["cost_usd"]) for row in before), None
        )
        return [
            {"since": step.since, "until": step.until} | {name: sums[place] for name, sums in columns.items()}
            for place, step in enumerate(axis.steps)
        ]

    def _entries(self, **changes: Any) -> str:
        return self.scope.link(self.name, "entries", **changes)

    def _cost_figure(
        self, key: str, title: str, parts: Collection[str], works: Collection[str] = (), **narrowing: str
    ) -> Figure:
        rows, earlier = (_chosen(one, parts, works) for one in (self._parts, self._parts_before))
        share = ratio(added(rows), _sum(self._parts, COUNTED))
        note = f"{Unit.SHARE.show(share)} of the total" if narrowing and added(rows) else ""
        return cost_figure(key, title, rows, earlier, partial(self._entries, **narrowing), note)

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
                note=f"median of {count(len(costs), 'project merge')}",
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
    return added(_chosen(rows, parts, works), measure)


def _chosen(rows: list[Row], parts: Collection[str], works: Collection[str]) -> list[Row]:
    return [row for row in rows if row["part"] in parts and (not works or row["work"] in works)]
