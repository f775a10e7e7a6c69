"""The totals that the project page, `signbook stats` and the API all show."""

from datetime import date, timedelta
from decimal import Decimal

from django.db.models import Count, F, Q, QuerySet, Sum
from ninja import Schema

from claudestep.models import Project, PullRequest, State, Task, TaskStatus
from claudestep.queries import start_of
from dashboard.projects.costs import expenses, pulls_with_cost
from dashboard.rollups.models import Expense


class TaskCounts(Schema):
    total: int
    completed: int
    in_progress: int
    pending: int


class PullRequestCounts(Schema):
    open: int
    merged: int
    closed: int
    without_cost: int
    partly_known: int
    """They have a cost, which leaves out an operation or a session of unknown cost."""
    retries: int
    orphans: int


class Share(Schema):
    name: str
    cost_usd: Decimal | None


class Statistics(Schema):
    cost_usd: Decimal | None
    """All known spend on operations and sessions, whatever became of the pull request."""
    tokens_input: int
    tokens_output: int
    tasks: TaskCounts
    pull_requests: PullRequestCounts
    by_model: list[Share]
    by_type: list[Share]
    by_source: list[Share]


def statistics(
    projects: QuerySet[Project], since: date | None = None, until: date | None = None
) -> Statistics:
    """The days, both included, bound when a pull request was opened and when the money was spent."""
    period = Q()
    if since:
        period &= Q(created_at__gte=start_of(since))
    if until and until < date.max:
        period &= Q(created_at__lt=start_of(until + timedelta(days=1)))
    spent = expenses().filter(project__in=projects, day__range=(since or date.min, until or date.max))
    reported = spent.exclude(source="")
    return Statistics(
        **spent.aggregate(
            cost_usd=Sum("cost_usd"),
            tokens_input=Sum("tokens_input", default=0),
            tokens_output=Sum("tokens_output", default=0),
        ),
        tasks=_count_tasks(Task.objects.filter(project__in=projects.filter(gone=False), gone=False)),
        pull_requests=_count_pull_requests(PullRequest.objects.filter(period, project__in=projects)),
        by_model=_shares(reported, "model"),
        by_type=_shares(reported, "type"),
        by_source=_shares(reported, "source"),
    )


def _count_tasks(tasks: QuerySet[Task]) -> TaskCounts:
    by_status = {status: Count("pk", filter=Q(status=status)) for status in TaskStatus.values}
    return TaskCounts(**tasks.aggregate(total=Count("pk"), **by_status))


def _count_pull_requests(pulls: QuerySet[PullRequest]) -> PullRequestCounts:
    conditions = {state: Q(state=state) for state in State.values} | {
        "without_cost": Q(cost_usd=None),
        "partly_known": Q(cost_usd__isnull=False, has_unknown_cost=True),
        "retries": Q(attempt__gt=1),
        "orphans": Q(orphan=True),
    }
    return PullRequestCounts(
        **pulls_with_cost(pulls).aggregate(**{name: Count("pk", filter=q) for name, q in conditions.items()})
    )


def _shares(spent: QuerySet[Expense], field: str) -> list[Share]:
    rows = spent.values_list(field).annotate(cost=Sum("cost_usd"))
    dearest_first = rows.order_by(F("cost").desc(nulls_last=True), field)
    return [Share(name=name or "unknown", cost_usd=cost) for name, cost in dearest_first]
