"""The Delivery report: what gets done, how quickly, and by which model."""

from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import Any

from django.db.models import F
from django.utils import timezone

from core.pages.charts import Chart, Series
from core.text.wording import count
from dashboard.reports.base import Column, Figure, Link, Report, Table, TimeAxis, Unit, ratio
from dashboard.reports.dimensions import NONE
from dashboard.reports.listings import MOST_ATTEMPTS, chosen_finishes, finishes_table, project_link
from dashboard.rollups.facts import Row
from dashboard.rollups.models import ProjectProgress, SpendPart
from dashboard.rollups.periods import DAY, Period
from dashboard.rollups.samples import Measure, Sample, in_dollars, samples_by_model
from dashboard.rollups.sums import FINISHES, Selection

PROJECTS_DRAWN = 6


class DeliveryReport(Report):
    name, title = "delivery", "Delivery"
    needs = ("projects",)

    def figures(self) -> list[Figure]:
        now, link = self._total, self._pulls
        before = _with_rate(FINISHES.total(self.selection.during(self.scope.period.before)))
        waits, merged = Sample.joined(self._samples["seconds"].values()), partial(link, part=SpendPart.MERGED)
        mean_attempts = ratio(self._attempts.total, len(self._attempts))
        finished = f"of {count(now['merged'] + now['abandoned'], 'finished PR')}"
        return [
            Figure("merged", "Merged", now["merged"], Unit.COUNT, merged(), previous=before["merged"]),
            Figure(
                "abandoned",
                "Abandoned",
                now["abandoned"],
                Unit.COUNT,
                link(part=SpendPart.ABANDONED),
                previous=before["abandoned"],
            ),
            Figure(
                "merge_rate",
                "Merge rate",
                now["merge_rate"],
                Unit.SHARE,
                link(),
                finished,
                before["merge_rate"],
            ),
            Figure(
                "median_seconds_to_merge",
                "Time to merge",
                waits.median,
                Unit.SECONDS,
                merged(order="time"),
                f"median of {count(len(waits), 'merge')}",
            ),
            Figure(
                "attempts_per_task",
                "Attempts per task",
                mean_attempts,
                Unit.NUMBER,
                merged(),
                "mean, up to its merge",
            ),
        ]

    def charts(self) -> dict[str, Chart]:
        steps, attempts = self._over_time, self._by_attempts
        return {
            "over_time": Chart(
                f"Pull requests finished by {self._axis.step}",
                self._axis.labels,
                [
                    Series("Merged", [row["merged"] for row in steps], "good"),
                    Series("Abandoned", [row["abandoned"] for row in steps], "warning"),
                ],
                links=[self._pulls(**row["filters"]) for row in steps],
            ),
            "burn_up": self._burn_up_chart(),
            "attempts": Chart(
                "Merged tasks by the attempts that they took",
                [row["attempts"] for row in attempts],
                [Series("Tasks", [row["merged"] for row in attempts])],
                links=[self._pulls(part=SpendPart.MERGED, **row["filters"]) for row in attempts],
                named=True,
            ),
        }

    def summaries(self) -> dict[str, Table]:
        def narrowed(row: Row) -> str:
            return self.scope.link(self.name, **row.get("filters", {}))

        merged = Column("merged", "Merged", Unit.COUNT, self._pulls_of(part=SpendPart.MERGED))
        outcomes = [
            merged,
            Column("abandoned", "Abandoned", Unit.COUNT, self._pulls_of(part=SpendPart.ABANDONED)),
            Column("merge_rate", "Merge rate", Unit.SHARE, self._pulls_of()),
        ]
        days = [Column("since", "From", Unit.DAY), Column("until", "To", Unit.DAY)]
        project = [Column("name", "Project", link=narrowed), Column("repository", "Repository")]
        tasks = [
            Column("completed", "Completed", Unit.COUNT, project_link),
            Column("total", "Tasks", Unit.COUNT, project_link),
        ]
        by_cost = self._pulls_of(part=SpendPart.MERGED, order="cost")
        per_merge = [
            Column("median_merge_usd", "Cost per merged PR", Unit.DOLLARS, by_cost),
            Column("p90_merge_usd", "90th percentile", Unit.DOLLARS, by_cost),
            Column("cost_sample", "Merges with a cost", Unit.COUNT, by_cost),
            Column(
                "median_seconds_to_merge",
                "Time to merge",
                Unit.SECONDS,
                self._pulls_of(part=SpendPart.MERGED, order="time"),
            ),
        ]
        return {
            "over_time": Table(f"Finished by {self._axis.step}", days + outcomes, lambda: self._over_time),
            "by_project": Table(
                "Projects",
                [*project, Column("progress", "Progress", Unit.PROGRESS), *tasks, *outcomes],
                lambda: self._projects,
                "No projects yet.",
                lambda: self._total,
            ),
            "burn_up": Table("Burn-up", [*project, days[1], *tasks], lambda: self._burn_up),
            "by_model": Table(
                "Models compared",
                [Column("name", "Model", link=narrowed), *outcomes, *per_merge],
                self._by_model,
                total=lambda: self._total,
            ),
            "attempts": Table(
                "Attempts per task", [Column("attempts", "Attempts"), merged], lambda: self._by_attempts
            ),
        }

    def details(self) -> dict[str, Table]:
        return {
            "pull_requests": finishes_table(
                self.scope, "Finished pull requests", lambda: chosen_finishes(self.scope)
            )
        }

    @cached_property
    def _axis(self) -> TimeAxis:
        return TimeAxis(self.scope.period)

    @cached_property
    def _total(self) -> Row:
        return _with_rate({name: sum(row[name] for row in self._models) for name in FINISHES.measures})

    @cached_property
    def _models(self) -> list[Row]:
        return FINISHES.by(self.selection, ["model"])

    @cached_property
    def _samples(self) -> dict[Measure, dict[str, Sample]]:
        return samples_by_model(self.selection, "costs", "seconds", "attempts")

    @cached_property
    def _attempts(self) -> Sample:
        return Sample.joined(self._samples["attempts"].values())

    @cached_property
    def _by_attempts(self) -> list[Row]:
        at_least = [len(self._attempts) - self._attempts.at_most(n) for n in range(MOST_ATTEMPTS)]
        return [
            {
                "attempts": f"{n} or more" if n == MOST_ATTEMPTS else str(n),
                "merged": so_many - more,
                "filters": {"attempts": n},
            }
            for n, (so_many, more) in enumerate(pairwise([*at_least, 0]), 1)
        ]

    @cached_property
    def _over_time(self) -> list[Row]:
        axis = self._axis
        found = FINISHES.by(self.selection, ["day"], "merged", "abandoned", daily=axis.daily)
        merged, abandoned = (
            axis.add_up((row["day"], row[name]) for row in found) for name in ("merged", "abandoned")
        )
        days = [{"since": step.since, "until": step.until} for step in axis.steps]
        return [
            _with_rate({"merged": merges, "abandoned": losses, "filters": step, **step})
            for step, merges, losses in zip(days, merged, abandoned, strict=True)
        ]

    @cached_property
    def _projects(self) -> list[Row]:
        """Each project's progress, the busiest in the period first."""
        finished = {
            row["project_id"]: row
            for row in FINISHES.by(self.selection, ["project_id"], "merged", "abandoned")
        }
        progress = ProjectProgress.objects.filter(project__in=self.scope.projects)
        of_project = {name: F(f"project__{name}") for name in ("name", "gone", "repository_id")}
        rows = []
        for found in progress.values("project_id", "total", "completed", **of_project):
            row: Row = {"merged": 0, "abandoned": 0, **found, **finished.get(found["project_id"], {})}
            if not row["gone"] or row["project_id"] in finished:
                row["repository"] = self.scope.names[row["repository_id"]]
                row["filters"] = {"repo": row["repository"], "project": row["name"]}
                rows.append(_with_rate(row) | {"progress": ratio(row["completed"], row["total"])})
        return sorted(
            rows, key=lambda row: (-row["merged"] - row["abandoned"], row["name"], row["repository"])
        )

    @cached_property
    def _burn_up(self) -> list[Row]:
        """Completed tasks over time. They are counted back from today, as a tick in spec.md has no date."""
        projects, axis, period = self._projects[:PROJECTS_DRAWN], self._axis, self.scope.period
        owners, keys = ({row[name] for row in projects} for name in ("repository_id", "project_id"))
        drawn = Selection(owners, period, {"project_id": keys})
        during = FINISHES.by(drawn, ["project_id", "day"], "tasks_completed", daily=axis.daily)
        since_then = FINISHES.by(
            drawn.during(Period(period.until + DAY, timezone.localdate())), ["project_id"], "tasks_completed"
        )
        rows: list[Row] = []
        for project in projects:
            pk = project["project_id"]
            steps = axis.add_up(
                (row["day"], row["tasks_completed"]) for row in during if row["project_id"] == pk
            )
            later = sum(row["tasks_completed"] for row in since_then if row["project_id"] == pk)
            start = project["completed"] - later - sum(steps)
            for step, done in zip(axis.steps, accumulate(steps), strict=True):
                rows.append(project | {"until": step.until, "completed": max(start + done, 0)})
        return rows

    def _burn_up_chart(self) -> Chart:
        projects = self._projects[:PROJECTS_DRAWN]
        series = [
            Series(
                project["name"],
                [row["completed"] for row in self._burn_up if row["project_id"] == project["project_id"]],
            )
            for project in projects
        ]
        if len(projects) == 1:
            series.append(
                Series(
                    "All its tasks", [projects[0]["total"]] * len(self._over_time), "muted", reference=True
                )
            )
        links = [self._pulls(part=SpendPart.MERGED, **row["filters"]) for row in self._over_time]
        return Chart("Tasks completed in each project", self._axis.labels, series, "line", links=links)

    def _by_model(self) -> list[Row]:
        costs, waits = self._samples["costs"], self._samples["seconds"]
        rows = []
        for row in self._models:
            name, sample = row["model"] or NONE, costs.get(row["model"], Sample())
            rows.append(
                _with_rate(row)
                | {
                    "name": name,
                    "filters": {"model": name},
                    "median_merge_usd": in_dollars(sample.median),
                    "p90_merge_usd": in_dollars(sample.percentile_90),
                    "cost_sample": len(sample),
                    "median_seconds_to_merge": waits.get(row["model"], Sample()).median,
                }
            )
        return sorted(rows, key=lambda row: (-row["merged"], row["name"]))

    def _pulls(self, **changes: Any) -> str:
        return self.scope.link(self.name, "pull_requests", **changes)

    def _pulls_of(self, **narrowing: str) -> Link:
        return lambda row: self._pulls(**row.get("filters", {}), **narrowing)


def _with_rate(row: Row) -> Row:
    return row | {"merge_rate": ratio(row["merged"], row["merged"] + row["abandoned"])}
