"""The Budgets report: the month's spend against each budget."""

from datetime import date
from decimal import ROUND_DOWN, Decimal
from functools import cached_property, partial
from itertools import accumulate

from django.utils import timezone

from core.pages.charts import Chart, Series
from dashboard.budgets.models import ACROSS_REPOSITORIES
from dashboard.budgets.usage import BudgetUsage, budget_usages, projection
from dashboard.reports.base import Column, Figure, Link, Report, Table, TimeAxis, Unit
from dashboard.reports.costs import cost_figure
from dashboard.rollups.facts import Row
from dashboard.rollups.periods import Period
from dashboard.rollups.sums import SPEND

STATES = {100: "used up", 80: "over 80%"}
SUBJECTS = ("project", *ACROSS_REPOSITORIES)
"""The filters that choose among budgets, besides the repository."""


class BudgetsReport(Report):
    name, title = "budgets", "Budgets"
    needs = ("budgets",)
    is_monthly = True

    @property
    def period(self) -> Period:
        return Period.month_of(self.scope.period.until)

    def figures(self) -> list[Figure]:
        entries = partial(
            self.scope.link, "spend", "entries", since=self.period.since, until=self.period.until
        )
        return [
            cost_figure("cost_usd", f"Spent in {self.period.since:%B}", [self._total], [], entries),
            Figure(
                "projected_usd",
                "Projected",
                self._projected,
                Unit.DOLLARS,
                entries(),
                "by the end of the month",
            ),
            *(self._count_of(key, table) for key, table in self.details().items()),
        ]

    def charts(self) -> dict[str, Chart]:
        rows, filters = self._by_day, self.scope.filters
        series = [Series("Spent", [row["so_far_usd"] for row in rows], "good")]
        if any(row["projected_usd"] for row in rows):
            series.append(
                Series("Projected", [row["projected_usd"] for row in rows], "muted", reference=True)
            )
        for row in map(_row_of, self._usages):
            is_chosen = all(row[name] == getattr(filters, name) for name in SUBJECTS)
            if is_chosen and (filters.project or row["repository"] == filters.repo):
                series.append(
                    Series(
                        f"Budget for {row['name']}", [row["monthly_usd"]] * len(rows), "bad", reference=True
                    )
                )
        links = [self._entries()(row) for row in rows]
        return {
            "by_day": Chart(
                "Spend so far this month", TimeAxis(self.period).labels, series, "line", "$", links=links
            )
        }

    def summaries(self) -> dict[str, Table]:
        by_day = [
            Column("day", "Day", Unit.DAY),
            Column("cost_usd", "Spent", Unit.DOLLARS, self._entries()),
            Column("so_far_usd", "So far", Unit.DOLLARS),
            Column("projected_usd", "Projected", Unit.DOLLARS),
        ]
        return {
            "budgets": self._table("Budgets", self._usages, "No budget is set."),
            "by_day": Table(f"{self.period.since:%B %Y}", by_day, lambda: self._by_day),
        }

    def details(self) -> dict[str, Table]:
        reached = [one for one in self._usages if one.threshold]
        heading_over = [one for one in self._usages if one.is_heading_over]
        return {
            "reached": self._table("Budgets at 80% or more", reached, "No budget has reached 80%."),
            "heading_over": self._table("Projected to go over", heading_over, "No budget is heading over."),
        }

    def _count_of(self, key: str, table: Table) -> Figure:
        size = len(table.rows)
        return Figure(key, table.title, size, Unit.COUNT, self.scope.link(self.name, key), alarming=size > 0)

    def _table(self, title: str, usages: list[BudgetUsage], empty: str) -> Table:
        columns = [
            Column("name", "Budget for", link=lambda row: self.scope.link(self.name, **row["filters"])),
            Column("monthly_usd", "A month", Unit.DOLLARS),
            Column("cost_usd", "Spent", Unit.DOLLARS, self._entries()),
            Column("without_cost", "No known cost", Unit.COUNT, self._entries(cost="unknown")),
            Column("projected_usd", "Projected", Unit.DOLLARS),
            Column("share", "Used", Unit.PROGRESS),
            Column("state", "State", Unit.BADGE),
            *(Column(key, key, on_page=False) for key in ("repository", *SUBJECTS, "lower_bound")),
        ]
        return Table(title, columns, lambda: list(map(_row_of, usages)), empty)

    @cached_property
    def _usages(self) -> list[BudgetUsage]:
        scope, filters = self.scope, self.scope.filters
        by = None if filters.repo else scope.by
        found = budget_usages(self.selection.repositories, self.period, overall=scope.is_everything, by=by)
        wanted = {(name, getattr(filters, name)) for name in SUBJECTS if getattr(filters, name)}
        return [one for one in found if wanted <= one.budget.names.items()]

    @cached_property
    def _total(self) -> Row:
        return SPEND.total(self.selection.during(self.period), "cost_usd", "without_cost", "lower_bounds")

    @cached_property
    def _projected(self) -> Decimal | None:
        return projection(self._total["cost_usd"], self.period)

    @cached_property
    def _by_day(self) -> list[Row]:
        found = SPEND.by(self.selection.during(self.period), ["day"], "cost_usd", daily=True)
        costs = TimeAxis(self.period).add_up(((row["day"], row["cost_usd"]) for row in found), None)
        today = timezone.localdate()
        return [
            {
                "day": day,
                "cost_usd": cost,
                "so_far_usd": so_far if day <= today else None,
                "projected_usd": self._projected_by(day, today),
                "filters": {"since": day, "until": day},
            }
            for day, cost, so_far in zip(
                self.period.days, costs, accumulate(cost or Decimal(0) for cost in costs), strict=True
            )
        ]

    def _projected_by(self, day: date, today: date) -> Decimal | None:
        """A straight line from today's spend to the month's projection."""
        spent: Decimal | None = self._total["cost_usd"]
        if spent is None or self._projected is None or not (today <= day and today < self.period.until):
            return None
        return round(
            spent + (self._projected - spent) * (day - today).days / (self.period.until - today).days, 2
        )

    def _entries(self, **narrowing: str) -> Link:
        days = {"since": self.period.since, "until": self.period.until}
        return lambda row: self.scope.link("spend", "entries", **days | row.get("filters", {}), **narrowing)


def _row_of(usage: BudgetUsage) -> Row:
    budget = usage.budget
    subject = {name: budget.names.get(name, "") for name in SUBJECTS}
    repository = budget.names.get("repo", "")
    return {
        "name": str(budget),
        "repository": repository,
        **subject,
        "filters": {"repo": repository, **subject},
        "monthly_usd": budget.monthly_usd,
        "cost_usd": usage.spent_usd,
        "without_cost": usage.without_cost,
        "lower_bound": usage.lower_bounds > 0,
        "projected_usd": usage.projected_usd,
        "share": None if usage.is_unknown else usage.share.quantize(Decimal("0.0001"), ROUND_DOWN),
        "state": _state_of(usage),
    }


def _state_of(usage: BudgetUsage) -> str:
    project = usage.budget.project
    if usage.threshold:
        return STATES[usage.threshold]
    if usage.is_unknown:
        return "cost unknown"
    if project and project.gone and usage.spent_usd is None:
        return "project gone"
    return "heading over" if usage.is_heading_over else "on track"
