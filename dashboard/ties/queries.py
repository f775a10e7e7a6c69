"""Adds up sessions' expenses by pull request and by branch."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, Sum

from claudestep.models import State
from core.repos.github.models import Cursor, ListedPullRequest
from core.repos.github.rest.feeds import PULL_REQUESTS
from core.repos.models import Repository, RepositoryQuerySet
from dashboard.rollups.facts import Row
from dashboard.rollups.models import UNTIED, BranchSum, Expense, PullSum
from dashboard.rollups.rankings import PULL_MEASURES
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


def dearest_pulls(selection: Selection, state: State) -> QuerySet[Any, PullCost]:
    """Returns those that ended in the period or, if they are open, were opened before its end."""
    period, alike = selection.period, Q(repository__in=selection.repositories, state=state)
    rows: QuerySet[Any, Any]
    if selection.where:  # The stored sums are of all a pull request's sessions, but only some count now.
        start, end = period.moments
        in_time = Q(created_at__lte=end) if state == State.OPEN else Q(ended_at__range=(start, end))
        pulls = ListedPullRequest.objects.filter(alike, in_time)
        rows = _expenses_of(selection, pulls).values_list("listed_pull").annotate(**PULL_MEASURES)
    else:
        days = date.min if state == State.OPEN else period.since, period.until
        rows = PullSum.objects.filter(Q(day__range=days), alike).values_list("listed_pull", *PULL_MEASURES)
    return rows.order_by(F("billionths").desc(nulls_last=True), "-listed_pull")


def by_pull_request(selection: Selection, pulls: Sequence[PullCost]) -> Iterable[Row]:
    """Returns all the totals of these pull requests, of any day."""
    of_pull = {name: F(f"listed_pull__{name}") for name in ("number", "title", "created_at", "ended_at")}
    named = {"head": F("listed_pull__branch"), "owner": F("listed_pull__repository")}
    rows = _expenses_of(selection, [pk for pk, *_ in pulls]).values("listed_pull", **of_pull, **named)
    return list(rows.annotate(**TOTALS).order_by(DEAREST_FIRST, "-listed_pull"))


def dearest_branches(selection: Selection) -> QuerySet[Any, Branch]:
    days = selection.period.since, selection.period.until
    rows = BranchSum.objects.filter(selection.condition, day__range=days)
    sums = rows.values("repository", "branch").annotate(total_usd=TOTALS["total_usd"])
    return sums.order_by(DEAREST_FIRST, "repository_id", "branch").values_list("repository", "branch")


def by_branch(selection: Selection, branches: Sequence[Branch]) -> Iterable[Row]:
    """Returns all the totals of these branches in the period, in the order given."""
    owners, names = map(set, zip(*branches, strict=True))
    expenses = SPEND.facts(replace(selection, repositories=owners))
    rows = expenses.filter(session__isnull=False, branch__in=names).exclude(tie="")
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


def _expenses_of(selection: Selection, pulls: QuerySet[Any, Any] | list[int]) -> QuerySet[Any]:
    expenses = Expense.objects.filter(listed_pull__in=pulls)
    # The index answers alone unless there is a filter.
    return expenses.filter(selection.condition) if selection.where else expenses
