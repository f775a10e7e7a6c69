"""Projects, tasks and pull requests with their cost. It comes from the rollups, as the reports' does."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Subquery, Sum, TextField
from django.db.models.functions import Cast
from django.utils import timezone
from ninja import Schema

from claudestep.models import CostSource, Operation, Project, PullRequest, State, Task, TaskStatus
from claudestep.queries import count_per_project, start_of
from core.pages.charts import Chart, Series
from core.repos.models import Repository
from dashboard.reports.pages.spend import TONES
from dashboard.rollups.models import COUNTED, SESSION_SOURCE, Expense, SpendPart, SpendSum
from dashboard.rollups.periods import SPANS, WEEK, monday_of
from dashboard.rollups.sums import LOWER_BOUND

SOURCES = {**dict(CostSource.choices), SESSION_SOURCE: "Sessions"}


@dataclass(frozen=True)
class Week:
    monday: date
    spend: dict[str, Decimal]
    """Known cost, by part."""


def expenses() -> QuerySet[Expense]:
    """Returns the expenses that count in totals."""
    return Expense.objects.filter(part__in=COUNTED)


def projects_with_cost(projects: QuerySet[Project]) -> QuerySet[Any]:
    """Adds `cost_usd`, `has_unknown_cost` if that leaves something out, and `has_lower_bound`."""
    sums = SpendSum.objects.filter(project=OuterRef("pk"), facet="project", days=SPANS[-1])
    return projects.annotate(
        cost_usd=_total(sums, "project"),
        has_unknown_cost=Exists(sums.filter(without_cost__gt=0)),
        has_lower_bound=Exists(sums.filter(lower_bounds__gt=0)),
    )


def with_unknown_pulls(projects: QuerySet[Project]) -> QuerySet[Any]:
    """Adds `without_cost`: how many of its pull requests have no known cost."""
    known = expenses().filter(pull=OuterRef("pk"), cost_usd__isnull=False)
    unknown = PullRequest.objects.filter(~Exists(known), project=OuterRef("pk"))
    return projects.annotate(without_cost=count_per_project(unknown))


def tasks_with_cost(tasks: QuerySet[Task]) -> QuerySet[Any]:
    return _with_cost(tasks, "pull__task")


def pulls_with_cost(pulls: QuerySet[PullRequest]) -> QuerySet[Any]:
    return _with_cost(pulls, "pull")


def with_is_replaced(operations: QuerySet[Operation]) -> QuerySet[Any]:
    """Adds `is_replaced`: the sessions of its run count in its place."""
    replaced = Expense.objects.filter(
        pull=OuterRef("pull_request"),
        run_id=Cast(OuterRef("run_id"), TextField()),
        part=SpendPart.COUNTED_BY_SESSIONS,
    )
    return operations.annotate(is_replaced=Exists(replaced))


def pull_requests_on(repository: Repository, branches: Collection[str]) -> Iterable[tuple[str, int]]:
    """Returns the branch and number of projects' pull requests, so that sessions can be linked to them."""
    found = PullRequest.objects.filter(project__repository=repository, branch__in=branches)
    return found.values_list("branch", "number")


def sources_of(pulls: Iterable[PullRequest]) -> dict[int, str]:
    """Names where each pull request's known cost comes from."""
    known = expenses().filter(pull__in=pulls, cost_usd__isnull=False)
    found = set(known.values_list("pull", "source").distinct())
    return {
        pull.pk: ", ".join(name for source, name in SOURCES.items() if (pull.pk, source) in found)
        for pull in pulls
    }


def spend_by_week(project: Project, weeks: int = 26) -> list[Week]:
    """Returns the last weeks, oldest first. If all spend is older, they end with its last week instead."""
    known = expenses().filter(project=project, cost_usd__isnull=False)
    last_spent = known.aggregate(day=Max("day"))["day"]
    if last_spent is None:
        return []
    today = timezone.localdate()
    last = monday_of(max(today, last_spent) if today - last_spent < WEEK * (weeks - 1) else last_spent)
    spend: dict[date, dict[str, Decimal]] = {last - WEEK * n: {} for n in reversed(range(weeks))}
    days = known.filter(day__gte=min(spend), day__lte=last_spent)
    for day, part, cost in days.values_list("day", "part").annotate(Sum("cost_usd")):
        week = spend[monday_of(day)]
        week[part] = week.get(part, 0) + cost
    return [Week(monday, by_part) for monday, by_part in spend.items()]


def spend_chart(weeks: list[Week]) -> Chart:
    return Chart(
        description="Spend by week: operations by what became of their pull request, and sessions",
        labels=[f"{week.monday.day} {week.monday:%b}" for week in weeks],
        series=[
            Series(part.label, [week.spend.get(part) for week in weeks], tone) for part, tone in TONES.items()
        ],
        unit="$",
    )


def _with_cost(rows: QuerySet[Any], path: str) -> QuerySet[Any]:
    """Adds what `projects_with_cost` does. `path` leads from an expense to one of these rows."""
    own = expenses().filter(**{path: OuterRef("pk")})
    annotated: QuerySet[Any] = rows.annotate(
        cost_usd=_total(own, path),
        has_unknown_cost=Exists(own.filter(cost_usd=None)),
        has_lower_bound=Exists(own.filter(lower_bound=True)),
    )
    return annotated


def _total(rows: QuerySet[Any], owner: str) -> Subquery:
    return Subquery(rows.values(owner).annotate(total=Sum("cost_usd")).values("total"))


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
    lower_bounds: int
    """How many of the amounts in it are too low, because a transcript saved a reply before it ended."""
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
            lower_bounds=Count("pk", filter=LOWER_BOUND),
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
    costliest_first = rows.order_by(F("cost").desc(nulls_last=True), field)
    return [Share(name=name or "unknown", cost_usd=cost) for name, cost in costliest_first]
