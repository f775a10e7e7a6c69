"""Adds up sessions' expenses by pull request and by branch."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import BigIntegerField, Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, Sum

from claudestep.models import State
from core.repos.github.models import Cursor, ListedPullRequest
from core.repos.github.rest.feeds import PULL_REQUESTS
from core.repos.models import Repository, RepositoryQuerySet
from dashboard.rollups.facts import Row
from dashboard.rollups.models import UNTIED, Expense
from dashboard.rollups.sums import SPEND, Selection
from learnings.agents.models import Session

PullCost = tuple[int, int | None, int]
"""A listed pull request's id, its whole cost in billionths of a dollar, and how many expenses lack one."""
Branch = tuple[int, str]
"""A repository's id and a branch's name."""

TOTALS = {
    "total_usd": Sum("cost_usd"),
    "sessions": Count("session", distinct=True),
    "without_cost": Count("pk", filter=Q(cost_usd=None)),
    "lower_bounds": Count("pk", filter=Q(lower_bound=True)),
    "first_day": Min("day"),
    "last_day": Max("day"),
}
DEAREST_FIRST = F("total_usd").desc(nulls_last=True)


def pull_request_costs(selection: Selection, states: Sequence[State]) -> dict[str, list[PullCost]]:
    """Returns by state those that ended in the period, or were opened before its end, the dearest first."""
    start, end = selection.period.moments
    pulls = ListedPullRequest.objects.filter(repository__in=selection.repositories, state__in=states)
    # Not an OR, which would keep the database from searching the index by time.
    ended, still_open = pulls.filter(ended_at__range=(start, end)), pulls.filter(state=State.OPEN)
    chosen = ended.values("pk").union(still_open.filter(created_at__lte=end).values("pk"), all=True)
    rows = _expenses_of(selection, chosen).values_list("listed_pull")
    # As plain integers: a Decimal for each cost would take longer than the query.
    sums = rows.annotate(
        total_usd=Sum("cost_usd", output_field=BigIntegerField()),
        unknown=TOTALS["without_cost"],
        state=Min("listed_pull__state"),
    )
    found: dict[str, list[PullCost]] = {state: [] for state in states}
    for pull, cost, unknown, state in sums.order_by(DEAREST_FIRST, "-listed_pull"):
        found[state].append((pull, cost, unknown))
    return found


def by_pull_request(selection: Selection, pulls: Sequence[PullCost]) -> Iterable[Row]:
    """Returns all the totals of these pull requests, of any day."""
    of_pull = {name: F(f"listed_pull__{name}") for name in ("number", "title", "created_at", "ended_at")}
    named = {"head": F("listed_pull__branch"), "owner": F("listed_pull__repository")}
    rows = _expenses_of(selection, [pk for pk, *_ in pulls]).values("listed_pull", **of_pull, **named)
    return list(rows.annotate(**TOTALS).order_by(DEAREST_FIRST, "-listed_pull"))


def dearest_branches(selection: Selection) -> list[Branch]:
    rows = _of_sessions(selection).values_list("repository", "branch")
    sums = rows.annotate(total_usd=Sum("cost_usd", output_field=BigIntegerField()))
    return [row[:2] for row in sums.order_by(DEAREST_FIRST, "repository_id", "branch")]


def by_branch(selection: Selection, branches: Sequence[Branch]) -> Iterable[Row]:
    """Returns all the totals of these branches in the period, in the order given."""
    owners, names = map(set, zip(*branches, strict=True))
    rows = _of_sessions(replace(selection, repositories=owners)).filter(branch__in=names)
    totals = rows.values("repository", "branch").annotate(
        **TOTALS, untied_usd=Sum("cost_usd", filter=Q(tie__in=UNTIED))
    )
    found = {(row["repository"], row["branch"]): row for row in totals}
    return [found[branch] for branch in branches if branch in found]


def of_session(session: Session) -> QuerySet[Any, Any]:
    """Returns the pull requests that a session went into, each with its part of the session's cost."""
    # The repository and the branches let the database use an index.
    own = Expense.objects.filter(
        repository=session.repository_id,
        branch__in=session.charges.values("branch"),
        session=session,
        listed_pull__isnull=False,
    )
    rows = own.values("tie", number=F("listed_pull__number"), title=F("listed_pull__title"))
    return rows.annotate(total_usd=TOTALS["total_usd"]).order_by("number")


def lacking_pull_requests(repositories: RepositoryQuerySet) -> QuerySet[Repository]:
    """Returns those with sessions whose pull requests are still being read, or have never been."""
    read = Cursor.objects.filter(link__repository=OuterRef("pk"), feed=PULL_REQUESTS.path, resume_url="")
    listed = ListedPullRequest.objects.filter(repository=OuterRef("pk"))
    return repositories.filter(
        Exists(Session.objects.filter(repository=OuterRef("pk"))),
        Q(~Exists(read), github__isnull=False) | Q(~Exists(listed), github__isnull=True),
    ).select_related("github")


def _of_sessions(selection: Selection) -> QuerySet[Any]:
    return SPEND.facts(selection).filter(session__isnull=False).exclude(tie="")


def _expenses_of(selection: Selection, pulls: QuerySet[Any, Any] | list[int]) -> QuerySet[Any]:
    expenses = Expense.objects.filter(listed_pull__in=pulls)
    # The index answers alone unless there is a filter.
    return expenses.filter(selection.condition) if selection.where else expenses
