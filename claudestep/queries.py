"""Progress of projects. Each query starts from repositories that the caller may see."""

from datetime import date, datetime, time
from typing import Any

from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from claudestep.models import Project, PullRequest, State, Task, TaskStatus
from core.errors import NotFound
from core.repos.models import RepositoryQuerySet


def projects_in(repositories: RepositoryQuerySet) -> QuerySet[Project]:
    return Project.objects.filter(repository__in=repositories)


def named(projects: QuerySet[Project], name: str | None) -> QuerySet[Project]:
    """All of them if no name is given. One name can be in several repositories."""
    if name and not projects.filter(name=name).exists():
        raise NotFound(f"There is no project called {name}.")
    return projects.filter(name=name) if name else projects


def with_progress(projects: QuerySet[Project]) -> QuerySet[Any]:
    """Adds task_count, completed, in_progress and open_count.

    templates/claudestep/progress.html draws the bar of such a project.
    """
    tasks = Task.objects.filter(project=OuterRef("pk"), gone=False)
    pulls = PullRequest.objects.filter(project=OuterRef("pk"))
    return projects.select_related("repository").annotate(
        task_count=count_per_project(tasks),
        completed=count_per_project(tasks.filter(status=TaskStatus.COMPLETED)),
        in_progress=count_per_project(tasks.filter(status=TaskStatus.IN_PROGRESS)),
        open_count=count_per_project(pulls.filter(state=State.OPEN)),
    )


def active_projects(repositories: RepositoryQuerySet, most: int) -> QuerySet[Project]:
    """`with_progress`, the one with the latest pull request first."""
    latest = PullRequest.objects.filter(project=OuterRef("pk")).values("created_at")[:1]
    order = Subquery(latest).desc(nulls_last=True), "name"
    # Chosen first, so that only their progress is counted.
    chosen = projects_in(repositories).filter(gone=False).order_by(*order).values("pk")[:most]
    return with_progress(Project.objects.filter(pk__in=chosen)).order_by(*order)


def start_of(day: date) -> datetime:
    return datetime.combine(day, time.min, timezone.get_current_timezone())


def count_per_project(rows: QuerySet[Any]) -> Coalesce:
    return Coalesce(Subquery(rows.order_by().values("project").annotate(size=Count("pk")).values("size")), 0)
