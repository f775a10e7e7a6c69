"""Progress and spend of projects. Each query starts from repositories that the caller may see."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Aggregate, Count, DateField, OuterRef, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, TruncWeek
from django.utils import timezone

from claudestep.models import Operation, Project, PullRequest, State, Task, TaskStatus
from core.errors import NotFound
from core.pages.charts import Chart, Series
from core.repos.models import RepositoryQuerySet

SPEND_SERIES = {
    State.MERGED: ("Merged", ""),
    State.OPEN: ("Open", "info"),
    State.CLOSED: ("Abandoned", "warning"),
}


@dataclass(frozen=True)
class Week:
    monday: date
    spend: dict[str, Decimal]
    """Known cost, by the present state of the pull request that it went into."""

    @property
    def cost_usd(self) -> Decimal | None:
        return sum(self.spend.values(), Decimal(0)) if self.spend else None


def projects_in(repositories: RepositoryQuerySet) -> QuerySet[Project]:
    return Project.objects.filter(repository__in=repositories)


def named(projects: QuerySet[Project], name: str | None) -> QuerySet[Project]:
    """All of them if no name is given. One name can be in several repositories."""
    if name and not projects.filter(name=name).exists():
        raise NotFound(f"There is no project called {name}.")
    return projects.filter(name=name) if name else projects


def with_progress(projects: QuerySet[Project]) -> QuerySet[Any]:
    """Adds task_count, completed, in_progress, open_count, without_cost and cost_usd.

    templates/claudestep/progress.html draws the bar of such a project.
    """
    tasks = Task.objects.filter(project=OuterRef("pk"), gone=False)
    pulls = PullRequest.objects.filter(project=OuterRef("pk"))
    return projects.select_related("repository").annotate(
        task_count=_count(tasks),
        completed=_count(tasks.filter(status=TaskStatus.COMPLETED)),
        in_progress=_count(tasks.filter(status=TaskStatus.IN_PROGRESS)),
        open_count=_count(pulls.filter(state=State.OPEN)),
        without_cost=_count(pulls.filter(cost_usd=None)),
        cost_usd=_per_project(pulls, Sum("cost_usd")),
    )


def active_projects(repositories: RepositoryQuerySet, most: int) -> QuerySet[Project]:
    """`with_progress`, the one with the latest pull request first."""
    latest = PullRequest.objects.filter(project=OuterRef("pk")).values("created_at")[:1]
    order = Subquery(latest).desc(nulls_last=True), "name"
    # Chosen first, so that only their progress is counted.
    chosen = projects_in(repositories).filter(gone=False).order_by(*order).values("pk")[:most]
    return with_progress(Project.objects.filter(pk__in=chosen)).order_by(*order)


def spend_by_week(projects: QuerySet[Project], weeks: int = 26) -> list[Week]:
    """Oldest first, in the configured time zone. If all spend is older than that, the weeks end with it."""
    operations = Operation.objects.filter(pull_request__project__in=projects, cost_usd__isnull=False)
    latest = operations.values_list("created_at", flat=True).first()
    if latest is None:
        return []
    today, last_spent = timezone.localdate(), timezone.localdate(latest)
    last = _monday(today if today - last_spent < timedelta(weeks=weeks - 1) else last_spent)
    spend: dict[date, dict[str, Decimal]] = {last - timedelta(weeks=n): {} for n in reversed(range(weeks))}
    rows = (
        operations.filter(
            created_at__gte=start_of(min(spend)), created_at__lt=start_of(last + timedelta(weeks=1))
        )
        .annotate(monday=TruncWeek("created_at", output_field=DateField()))
        .order_by()
        .values_list("monday", "pull_request__state")
        .annotate(Sum("cost_usd"))
    )
    for monday, state, cost in rows:
        spend[monday][state] = cost
    return [Week(monday, by_state) for monday, by_state in spend.items()]


def spend_chart(weeks: list[Week]) -> Chart:
    return Chart(
        description="Spend by week, split by what became of the pull request",
        labels=[f"{week.monday.day} {week.monday:%b}" for week in weeks],
        series=[
            Series(name, [week.spend.get(state) for week in weeks], tone)
            for state, (name, tone) in SPEND_SERIES.items()
        ],
        unit="$",
    )


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_current_timezone())


def _monday(day: date) -> date:
    return day - timedelta(days=day.weekday())


def _per_project(rows: QuerySet[Any], aggregate: Aggregate) -> Subquery:
    return Subquery(rows.order_by().values("project").annotate(result=aggregate).values("result"))


def _count(rows: QuerySet[Any]) -> Coalesce:
    return Coalesce(_per_project(rows, Count("pk")), 0)
