from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from claudestep.models import CostSource, LeftOut, Operation, Project, PullRequest, State, Task, TaskStatus
from claudestep.queries import named, projects_in, with_progress
from core.repos.queries import visible_repositories
from dashboard.projects.queries import (
    Statistics,
    projects_with_cost,
    pulls_with_cost,
    statistics,
    with_unknown_pulls,
)
from dashboard.rollups.services import catch_up

router = Router()


class ProjectOut(Schema):
    name: str
    repository: str = Field(alias="repository.name")
    gone: bool
    assignee: str
    reviewers: dict[str, int]
    max_open: int | None
    base_branch: str
    stale_days: int
    task_count: int
    completed: int
    in_progress: int
    open_count: int
    without_cost: int
    cost_usd: Decimal | None
    has_unknown_cost: bool


class TaskOut(Schema):
    project: str = Field(alias="project.name")
    index: int
    description: str
    hash: str
    status: TaskStatus
    gone: bool
    unknown_fields: dict[str, Any] | None


class OperationOut(Schema):
    type: str
    model: str
    cost_usd: Decimal | None
    source: CostSource
    run_id: int
    tokens_input: int
    tokens_output: int
    tokens_cache_read: int
    tokens_cache_write: int
    duration_seconds: float
    created_at: datetime
    gone: bool
    dropped: bool
    unknown_fields: dict[str, Any] | None

    @staticmethod
    def resolve_dropped(operation: Operation) -> bool:
        return operation.left_out == LeftOut.DROPPED


class PullRequestOut(Schema):
    project: str = Field(alias="project.name")
    number: int
    title: str
    branch: str
    state: State
    draft: bool
    reviewer: str
    assignees: list[str] | None
    task_index: int | None = Field(None, alias="task.index")
    attempt: int
    orphan: bool
    stale: bool = Field(alias="is_stale")
    created_at: datetime
    merged_at: datetime | None
    closed_at: datetime | None
    from_github: bool
    gone: bool
    cost_usd: Decimal | None
    has_unknown_cost: bool
    cost_notes: dict[str, str] | None
    operations: list[OperationOut]
    unknown_fields: dict[str, Any] | None


@router.get("/stats", response=Statistics)
def get_statistics(
    request: HttpRequest,
    repo: str | None = None,
    project: str | None = None,
    since: date | None = None,
    until: date | None = None,
) -> Statistics:
    """The figures of `signbook stats`."""
    return statistics(_costed_projects(request, repo, project), since, until)


@router.get("/projects", response=list[ProjectOut])
@paginate
def list_projects(request: HttpRequest, repo: str | None = None) -> QuerySet[Project]:
    return projects_with_cost(with_unknown_pulls(with_progress(_costed_projects(request, repo, None))))


@router.get("/repos/{name}/tasks", response=list[TaskOut])
@paginate
def list_tasks(
    request: HttpRequest, name: str, project: str | None = None, status: TaskStatus | None = None
) -> QuerySet[Task]:
    tasks = Task.objects.filter(project__in=_projects(request, name, project)).select_related("project")
    return tasks.filter(status=status) if status else tasks


@router.get("/repos/{name}/pull-requests", response=list[PullRequestOut])
@paginate
def list_pull_requests(
    request: HttpRequest, name: str, project: str | None = None, state: State | None = None
) -> QuerySet[PullRequest]:
    """Newest first, each with its AI operations."""
    pulls = pulls_with_cost(PullRequest.objects.filter(project__in=_costed_projects(request, name, project)))
    operations = Prefetch("operations", Operation.objects.exclude(left_out=LeftOut.OUTRANKED))
    pulls = pulls.select_related("project", "task").prefetch_related(operations)
    return pulls.filter(state=state) if state else pulls


def _projects(request: HttpRequest, repo: str | None, project: str | None) -> QuerySet[Project]:
    return named(projects_in(visible_repositories(request).narrowed_to(repo)), project)


def _costed_projects(request: HttpRequest, repo: str | None, project: str | None) -> QuerySet[Project]:
    catch_up(visible_repositories(request).narrowed_to(repo))
    return _projects(request, repo, project)
