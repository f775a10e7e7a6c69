"""The Changes report: what sessions cost for each merged pull request, and for each branch."""

from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

from django.db.models import F, QuerySet
from django.urls import reverse
from django.utils import timezone

from claudestep.models import State
from core.pages.charts import Chart, Series
from core.repos.github.models import ListedPullRequest, link_of
from core.text.wording import dollars
from dashboard.reports.base import (
    Column,
    Figure,
    GroupedRows,
    LazyRows,
    Link,
    Report,
    Table,
    TimeAxis,
    Unit,
    ratio,
)
from dashboard.reports.costs import added, cost_figure
from dashboard.reports.dimensions import NONE
from dashboard.reports.listings import BY_COST, NEWEST_FIRST
from dashboard.rollups.facts import Row
from dashboard.rollups.models import UNTIED, Tie
from dashboard.rollups.samples import Sample, in_dollars
from dashboard.rollups.sums import SPEND, Selection
from dashboard.ties import queries

TIES: dict[str, Sequence[str]] = {"": Tie.values, "untied": UNTIED, **{tie: [tie] for tie in Tie.values}}
"""What each value of the filter `tie` stands for."""
DRAWN = {
    Tie.MERGED.value: (Tie.MERGED.label, "good"),
    Tie.OPEN.value: (Tie.OPEN.label, "info"),
    Tie.ABANDONED.value: (Tie.ABANDONED.label, "warning"),
    Tie.PROJECT.value: ("ClaudeStep", "other"),
    "untied": ("Not tied", "muted"),
}
"""The values of the filter `tie` that divide the cost of sessions, each with its name and tone."""


class ChangesReport(Report):
    name, title = "changes", "Changes"
    needs = ("sessions",)

    def figures(self) -> list[Figure]:
        untied = added(_with_tie(self._ties, "untied"))
        return [
            self._cost_figure("sessions_usd", "Sessions", ""),
            *self._merge_figures(),
            *(
                self._cost_figure(f"{tie}_usd", str(tie.label), tie)
                for tie in (Tie.MERGED, Tie.OPEN, Tie.ABANDONED)
            ),
            Figure(
                "untied_share",
                "Not tied",
                _share(self._ties, "untied"),
                Unit.SHARE,
                self._entries(tie="untied"),
                f"{dollars(untied)} in no pull request" if untied else "",
                _share(self._ties_before, "untied"),
            ),
        ]

    def charts(self) -> dict[str, Chart]:
        rows = self._over_time
        series = [
            Series(name, [row[f"{tie}_usd"] for row in rows], tone) for tie, (name, tone) in DRAWN.items()
        ]
        links = [self._entries(**row["filters"]) for row in rows]
        title = self.tables["over_time"].title
        return {"over_time": Chart(title, self._axis.labels, series, unit="$", links=links)}

    def summaries(self) -> dict[str, Table]:
        over_time = [
            Column("since", "From", Unit.DAY),
            Column("until", "To", Unit.DAY),
            *(
                Column(f"{tie}_usd", name, Unit.DOLLARS, self._entries_of(tie=tie))
                for tie, (name, _) in DRAWN.items()
            ),
        ]
        by_tie = [
            Column("name", "Went into"),
            *self._cost_columns(counts_on_page=False),
            Column("share", "Share", Unit.PROGRESS),
            Column("tie", "tie", on_page=False),
        ]
        lacking = [Column("repository", "Repository"), Column("reason", "Why")]
        return {
            "not_read": Table("Repositories whose pull requests are not known", lacking, self._not_read),
            "over_time": Table(f"Sessions' cost by {self._axis.step}", over_time, lambda: self._over_time),
            "by_tie": Table("What it went into", by_tie, self._by_tie),
            "merged": self._pulls_table("Merged changes", State.MERGED),
            "open": self._pulls_table("Open changes", State.OPEN),
            "abandoned": self._pulls_table("Abandoned changes", State.CLOSED),
            "by_branch": self._branches_table(),
        }

    def details(self) -> dict[str, Table]:
        columns = [
            Column("day", "Day", Unit.DAY),
            Column("name", "Session", link=lambda row: reverse("agents:session", args=[row["session_id"]])),
            Column("repository", "Repository"),
            Column("branch", "Branch"),
            Column("model", "Model"),
            Column("went_into", "Went into", link=lambda row: row["url"]),
            Column("cost_usd", "Cost", Unit.DOLLARS),
            *(Column(key, key, on_page=False) for key in ("session", "tie", "number", "url", "lower_bound")),
        ]
        total = None if self.scope.filters.cost else lambda: self._chosen_total
        return {
            "entries": Table("Sessions by day, branch and model", columns, self._chosen_entries, total=total)
        }

    @cached_property
    def is_tied(self) -> bool:
        """Whether any of the period's cost is tied. If none is, the page leads with the branches."""
        return any(row["tie"] in set(Tie) - set(UNTIED) for row in self._ties)

    @cached_property
    def _axis(self) -> TimeAxis:
        return TimeAxis(self.period)

    @cached_property
    def _ties(self) -> list[Row]:
        return SPEND.by(self.selection, ["tie"], "cost_usd", "without_cost", "lower_bounds")

    @cached_property
    def _ties_before(self) -> list[Row]:
        return SPEND.by(self.selection.during(self.period.before), ["tie"], "cost_usd")

    @cached_property
    def _pulls(self) -> dict[State, QuerySet[Any, queries.PullCost]]:
        """The figures read all the merged ones, and their table then needs no query to rank them."""
        return {state: queries.dearest_pulls(self.selection, state) for state in State}

    @cached_property
    def _over_time(self) -> list[Row]:
        axis = self._axis
        found = SPEND.by(self.selection, ["day", "tie"], "cost_usd", daily=axis.daily)
        columns = {
            f"{tie}_usd": axis.add_up(((row["day"], row["cost_usd"]) for row in _with_tie(found, tie)), None)
            for tie in DRAWN
        }
        days = [{"since": step.since, "until": step.until} for step in axis.steps]
        return [
            {"filters": step, **step} | {name: sums[place] for name, sums in columns.items()}
            for place, step in enumerate(days)
        ]

    @cached_property
    def _chosen(self) -> Selection:
        """The expenses that the filters of single rows select."""
        filters = self.scope.filters
        chosen = self.selection.narrowed(tie=TIES[filters.tie])
        if filters.branch:
            chosen = chosen.narrowed(branch=["" if filters.branch == NONE else filters.branch])
        if filters.number:
            pulls = ListedPullRequest.objects.filter(repository__in=self.scope.names, number=filters.number)
            chosen = chosen.narrowed(listed_pull_id=list(pulls.values_list("pk", flat=True)))
        return chosen

    @cached_property
    def _chosen_total(self) -> Row:
        return SPEND.total(self._chosen, "cost_usd", *(size for _, size in BY_COST.values()))

    def _chosen_entries(self) -> LazyRows:
        def complete(row: Row) -> Row:
            owner, number, label = row["repository_id"], row["number"], Tie(row["tie"]).label
            return row | {
                "name": f"Session {row['key'][:8]}",
                "session": row["key"],
                "repository": self.scope.names[owner],
                "went_into": f"#{number}, {label.lower()}" if number else label,
                "url": self.scope.github_link(owner, f"pull/{number}") if number else "",
                "without_cost": row["cost_usd"] is None,
            }

        kept, size = BY_COST[self.scope.filters.cost]
        own = ("day", "repository_id", "session_id", "branch", "model", "tie", "cost_usd", "lower_bound")
        rows = SPEND.facts(self._chosen).filter(kept).order_by(*NEWEST_FIRST)
        return LazyRows(
            rows.values(*own, key=F("session__key"), number=F("listed_pull__number")),
            complete,
            self._chosen_total[size],
        )

    def _by_tie(self) -> list[Row]:
        return [
            row | {"name": tie.label, "share": _share(self._ties, tie), "filters": {"tie": tie.value}}
            for tie in Tie
            for row in _with_tie(self._ties, tie)
        ]

    def _not_read(self) -> list[Row]:
        return [
            {
                "repository": repository.name,
                "reason": "not all read from GitHub yet" if link_of(repository) else "no GitHub connection",
            }
            for repository in queries.lacking_pull_requests(self.scope.repositories)
        ]

    def _cost_figure(self, key: str, title: str, tie: str) -> Figure:
        rows, earlier = _with_tie(self._ties, tie), _with_tie(self._ties_before, tie)
        note = f"{Unit.SHARE.show(_share(self._ties, tie))} of sessions' cost" if tie and added(rows) else ""
        return cost_figure(key, title, rows, earlier, partial(self._entries, tie=tie), note)

    def _merge_figures(self) -> list[Figure]:
        merged, earlier_days = self._pulls[State.MERGED], self.selection.during(self.period.before)
        before = queries.dearest_pulls(earlier_days, State.MERGED)
        costs, earlier = (
            Sample.of(cost for _, cost, _ in pulls if cost is not None) for pulls in (merged, before)
        )
        partly_known = sum(bool(unknown) for _, _, unknown in merged)
        mean, earlier_mean = (
            in_dollars(round(Decimal(one.total) / len(one))) if one else None for one in (costs, earlier)
        )
        link = self.scope.link(self.name, "merged")
        return [
            Figure(
                "median_merge_usd",
                "Cost per merged change",
                in_dollars(costs.median),
                Unit.DOLLARS,
                link,
                "median",
                in_dollars(earlier.median),
                without_cost=partly_known,
                without_cost_link=link,
            ),
            Figure("mean_merge_usd", "Mean", mean, Unit.DOLLARS, link, "per merged change", earlier_mean),
            Figure(
                "merges",
                "Merged changes",
                len(costs) or None,
                Unit.COUNT,
                link,
                "with a cost",
                len(earlier) or None,
            ),
        ]

    def _pulls_table(self, title: str, state: State) -> Table:
        def complete(row: Row) -> Row:
            repository = self.scope.names[row["owner"]]
            return row | {
                "name": f"#{row['number']} {row['title']}",
                "repository": repository,
                "branch": row["head"],
                "day": timezone.localdate(row["ended_at"] or row["created_at"]),
                "cost_usd": row["total_usd"],
                "url": self.scope.github_link(row["owner"], f"pull/{row['number']}"),
                "filters": {
                    "repo": repository,
                    "number": row["number"],
                    "since": row["first_day"],
                    "until": row["last_day"],
                },
            }

        def listing() -> GroupedRows:
            return GroupedRows(self._pulls[state], partial(queries.by_pull_request, self.selection), complete)

        columns = [
            Column("name", "Pull request", link=self._entries_of()),
            Column("repository", "Repository"),
            Column("day", "Opened" if state == State.OPEN else state.label, Unit.DAY),
            Column("sessions", "Sessions", Unit.COUNT),
            *self._cost_columns(),
            Column("url", "GitHub", Unit.URL),
            *(Column(key, key, on_page=False) for key in ("number", "title", "branch")),
        ]
        return Table(title, columns, listing)

    def _branches_table(self) -> Table:
        def complete(row: Row) -> Row:
            repository, name = self.scope.names[row["repository"]], row["branch"] or NONE
            named = {"name": name, "repository": repository, "filters": {"repo": repository, "branch": name}}
            return row | named | {"cost_usd": row["total_usd"]}

        columns = [
            Column("name", "Branch", link=self._entries_of()),
            Column("repository", "Repository"),
            Column("last_day", "Last worked on", Unit.DAY),
            Column("sessions", "Sessions", Unit.COUNT),
            *self._cost_columns(),
            Column(
                "untied_usd", "Not tied", Unit.DOLLARS, self._entries_of(tie="untied"), on_page=self.is_tied
            ),
        ]
        totals = partial(queries.by_branch, self.selection)
        return Table(
            "Cost by branch",
            columns,
            lambda: GroupedRows(queries.dearest_branches(self.selection), totals, complete),
        )

    def _cost_columns(self, *, counts_on_page: bool = True) -> list[Column]:
        return [
            Column("cost_usd", "Cost", Unit.DOLLARS, self._entries_of()),
            Column(
                "without_cost", "No known cost", Unit.COUNT, self._entries_of(cost="unknown"), counts_on_page
            ),
            Column("lower_bounds", "lower_bounds", Unit.COUNT, on_page=False),
        ]

    def _entries(self, **changes: Any) -> str:
        return self.scope.link(self.name, "entries", **changes)

    def _entries_of(self, **narrowing: str) -> Link:
        return lambda row: self._entries(**row["filters"], **narrowing)


def _with_tie(rows: list[Row], tie: str) -> list[Row]:
    """`tie` is a value of the filter."""
    return [row for row in rows if row["tie"] in TIES[tie]]


def _share(rows: list[Row], tie: str) -> Decimal | None:
    return ratio(added(_with_tie(rows, tie)), added(_with_tie(rows, "")))
