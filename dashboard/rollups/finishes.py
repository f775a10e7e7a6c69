"""The pull requests that one repository merged or abandoned in one week."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from itertools import chain, takewhile

from django.db.models import Q
from django.utils import timezone

from claudestep.models import PullRequest, State
from core.batching import KEYS_PER_QUERY, batched
from dashboard.rollups.expenses import Row
from dashboard.rollups.models import COUNTED, Expense
from dashboard.rollups.periods import Period

TIMES = ("merged_at", "closed_at", "created_at")
"""A pull request finished at the first of these that it has. Metadata files often give only `created_at`."""
COLUMNS = ("pk", "project_id", "task_id", "attempt", "state", "orphan", "reviewer", *TIMES)


def finishes_of(repository_id: int, week: Period) -> Iterator[Row]:
    """Yields the week's `Finish` rows. Costs come from the expenses, so refresh those of all weeks first."""
    near = Q(*(Q(**{f"{time}__range": week.moments}) for time in TIMES), _connector=Q.OR)
    candidates = PullRequest.objects.filter(near, project__repository=repository_id).exclude(state=State.OPEN)
    pulls = list(candidates.order_by().values(*COLUMNS))
    attempts = _attempts_by_task({pull["task_id"] for pull in pulls} - {None})
    shares, partly_known = _read_expenses({one["pk"] for one in chain(pulls, *attempts.values())})
    for pull in pulls:
        day = timezone.localdate(_finished_at(pull), timezone.get_default_timezone())
        if day not in week:
            continue
        merged, siblings = pull["state"] == State.MERGED, attempts.get(pull["task_id"], [])
        tries = [pull, *(_failed_before(pull, siblings) if merged else ())]
        costs = [_total(shares[one["pk"]].values()) for one in tries]
        models = shares[pull["pk"]]
        is_latest = bool(siblings) and siblings[0]["pk"] == pull["pk"]
        yield {
            "repository_id": repository_id,
            "day": day,
            "project_id": pull["project_id"],
            "model": max(sorted(models), key=lambda model: models[model] or 0, default=""),
            "reviewer": pull["reviewer"].lower(),
            "pull_id": pull["pk"],
            "merged": merged,
            "completes_task": merged and is_latest and not pull["orphan"],
            "attempts": len(tries),
            "cost_usd": None if costs[0] is None else _total(costs),
            "cost_is_whole": None not in costs and partly_known.isdisjoint(one["pk"] for one in tries),
            "seconds": _seconds_to_merge(pull) if merged else None,
        }


def _finished_at(pull: Row) -> datetime:
    moment: datetime = pull["merged_at"] or pull["closed_at"] or pull["created_at"]
    return moment


def _seconds_to_merge(pull: Row) -> int | None:
    return pull["merged_at"] and max(round((pull["merged_at"] - pull["created_at"]).total_seconds()), 0)


def _attempts_by_task(tasks: Collection[int | None]) -> dict[int, list[Row]]:
    """Returns each task's pull requests, the latest attempt first."""
    attempts = defaultdict(list)
    for batch in batched(tasks, KEYS_PER_QUERY):
        siblings = PullRequest.objects.filter(task__in=batch).order_by("-attempt")
        for sibling in siblings.values("pk", "task_id", "attempt", "state"):
            attempts[sibling["task_id"]].append(dict(sibling))
    return attempts


def _failed_before(pull: Row, siblings: list[Row]) -> list[Row]:
    """Returns the task's closed attempts since its previous merge, so that none is charged to two merges."""
    earlier = (one for one in siblings if one["attempt"] < pull["attempt"])
    since_last_merge = takewhile(lambda one: one["state"] != State.MERGED, earlier)
    return [one for one in since_last_merge if one["state"] == State.CLOSED]


def _read_expenses(pulls: Collection[int]) -> tuple[dict[int, dict[str, Decimal | None]], set[int]]:
    """Returns each pull request's cost by model, and those with an expense of unknown cost."""
    shares: dict[int, dict[str, Decimal | None]] = defaultdict(dict)
    partly_known = set()
    for batch in batched(pulls, KEYS_PER_QUERY):
        expenses = Expense.objects.filter(pull__in=batch, part__in=COUNTED)
        for pull, model, cost in expenses.values_list("pull", "model", "cost_usd"):
            shares[pull][model] = _total([shares[pull].get(model), cost])
            if cost is None:
                partly_known.add(pull)
    return shares, partly_known


def _total(costs: Iterable[Decimal | None]) -> Decimal | None:
    known = [cost for cost in costs if cost is not None]
    return sum(known, Decimal(0)) if known else None
