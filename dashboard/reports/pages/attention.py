"""The Needs attention report: what is stuck now."""

from collections import Counter
from functools import cached_property

from django.db.models import F
from django.urls import reverse
from django.utils import timezone

from claudestep.models import PullRequest, State
from dashboard.reports.base import Column, Figure, Link, Report, Table, Unit
from dashboard.reports.dimensions import NONE
from dashboard.reports.listings import project_link, pull_link
from dashboard.rollups.facts import Row
from dashboard.rollups.models import ProjectProgress, SpendPart
from dashboard.rollups.sums import FINISHES

PROBLEMS = ("stale", "orphans", "idle_projects", "over_capacity", "failing_syncs")


class AttentionReport(Report):
    name, title = "attention", "Needs attention"
    needs = ("projects", "failing syncs")

    def figures(self) -> list[Figure]:
        sizes = {key: len(self.tables[key].rows) for key in PROBLEMS}
        return [
            Figure(
                key,
                self.tables[key].title,
                size,
                Unit.COUNT,
                self.scope.link(self.name, key),
                alarming=size > 0,
            )
            for key, size in sizes.items()
        ]

    def summaries(self) -> dict[str, Table]:
        project = [Column("project", "Project", link=project_link), Column("repository", "Repository")]
        open_pulls = self._drill(self.name, "open_pull_requests")
        return {
            "stale": self._pulls_table("Stale pull requests", "stale"),
            "orphans": self._pulls_table("Open orphans", "orphan"),
            "idle_projects": Table(
                "Idle projects",
                [*project, Column("tasks_left", "Tasks left", Unit.COUNT, project_link)],
                self._idle_projects,
            ),
            "over_capacity": Table(
                "Over capacity",
                [
                    Column("reviewer", "Reviewer"),
                    *project,
                    Column("open", "Open", Unit.COUNT, open_pulls),
                    Column("capacity", "Capacity", Unit.COUNT),
                ],
                self._over_capacity,
            ),
            "failing_syncs": Table(
                "Failing syncs",
                [
                    Column(
                        "repository",
                        "Repository",
                        link=lambda row: reverse("repository", args=[row["repository"]]),
                    ),
                    Column("seconds", "Failing for", Unit.SECONDS),
                    Column("error", "Cause"),
                ],
                self._failing_syncs,
            ),
            "reviewers": Table(
                "Reviewer load",
                [
                    Column("reviewer", "Reviewer"),
                    Column("open", "Open now", Unit.COUNT, open_pulls),
                    Column("stale", "Of them stale", Unit.COUNT, self._drill(self.name, "stale")),
                    Column(
                        "merged",
                        "Merged in the period",
                        Unit.COUNT,
                        self._drill("delivery", "pull_requests", part=SpendPart.MERGED),
                    ),
                ],
                self._reviewers,
                "No pull request is open, and none was merged in this period.",
            ),
        }

    def details(self) -> dict[str, Table]:
        return {"open_pull_requests": self._pulls_table("Open pull requests")}

    @cached_property
    def _open(self) -> list[Row]:
        """The open pull requests, the oldest first."""
        projects = self.scope.projects.filter(gone=False)
        pulls = PullRequest.objects.filter(state=State.OPEN, gone=False, project__in=projects)
        own = ("number", "title", "reviewer", "orphan", "created_at", "project_id")
        of_project = {name: F(f"project__{name}") for name in ("name", "repository_id", "stale_days")}
        rows = [
            self._described(dict(row))
            for row in pulls.order_by("created_at", "pk").values(*own, **of_project, pull_id=F("pk"))
        ]
        wanted = self.scope.filters.reviewer.lower()
        return [row for row in rows if wanted in ("", row["reviewer"])]

    def _described(self, pull: Row) -> Row:
        age = timezone.now() - pull["created_at"]
        return pull | {
            "name": f"#{pull['number']} {pull['title']}".strip(),
            "project": pull["name"],
            "repository": self.scope.names[pull["repository_id"]],
            "reviewer": pull["reviewer"].lower() or NONE,
            "days_open": age.days,
            "stale": age.days >= pull["stale_days"],
            "url": self.scope.github_link(pull["repository_id"], f"pull/{pull['number']}"),
        }

    def _pulls_table(self, title: str, mark: str = "") -> Table:
        columns = [
            Column("name", "Pull request", link=pull_link),
            Column("project", "Project", link=project_link),
            Column("repository", "Repository"),
            Column("reviewer", "Reviewer"),
            Column("days_open", "Days open", Unit.COUNT),
            Column("url", "GitHub", Unit.URL),
        ]
        return Table(title, columns, lambda: [row for row in self._open if not mark or row[mark]], "None.")

    def _idle_projects(self) -> list[Row]:
        idle = ProjectProgress.objects.filter(
            project__in=self.scope.projects.filter(gone=False), open_pulls=0, completed__lt=F("total")
        )
        rows = idle.order_by("project__name", "pk").values_list(
            "project", "project__name", "project__repository", F("total") - F("completed")
        )
        return [
            {"project_id": pk, "project": name, "repository": self.scope.names[owner], "tasks_left": left}
            for pk, name, owner, left in rows
        ]

    def _over_capacity(self) -> list[Row]:
        load = Counter((row["reviewer"], row["project_id"]) for row in self._open)
        busy = self.scope.projects.filter(
            pk__in=PullRequest.objects.filter(state=State.OPEN).values("project")
        )
        rows = []
        for pk, name, owner, reviewers in busy.values_list("pk", "name", "repository", "reviewers"):
            for login, capacity in reviewers.items():
                if (open_now := load[login.lower(), pk]) > capacity:
                    place = {"reviewer": login.lower(), "project": name, "repo": self.scope.names[owner]}
                    sizes = {"open": open_now, "capacity": capacity}
                    rows.append(
                        place | sizes | {"project_id": pk, "repository": place["repo"], "filters": place}
                    )
        return sorted(rows, key=lambda row: row["reviewer"])

    def _failing_syncs(self) -> list[Row]:
        failing = self.scope.repositories.exclude(sync_error="").values_list(
            "name", "failing_since", "sync_error"
        )
        now = timezone.now()
        return [
            {"repository": name, "seconds": since and round((now - since).total_seconds()), "error": error}
            for name, since, error in failing
        ]

    def _reviewers(self) -> list[Row]:
        """Each reviewer's load, sorted by name: it is for sharing work out, not for ranking people."""
        merged = Counter(
            {
                row["reviewer"] or NONE: row["merged"]
                for row in FINISHES.by(self.selection, ["reviewer"], "merged")
            }
        )
        load = Counter(row["reviewer"] for row in self._open)
        stale = Counter(row["reviewer"] for row in self._open if row["stale"])
        return [
            {
                "reviewer": login,
                "open": load[login],
                "stale": stale[login],
                "merged": merged[login],
                "filters": {"reviewer": login},
            }
            for login in sorted(merged + load)
        ]

    def _drill(self, report: str, table: str, **narrowing: str) -> Link:
        return lambda row: self.scope.link(report, table, **row["filters"], **narrowing)
