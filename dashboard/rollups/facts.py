"""Works out one repository's facts for one period: its expenses, and the pull requests that it finished.

Every cost that Signbook shows for a project or in a report adds these up. A workflow run can report its cost
as operations and also upload its sessions; only one of the two counts.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from itertools import chain, takewhile
from typing import Any, NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum
from django.utils import timezone

from claudestep.models import UNKNOWN_RUN, Operation, PullRequest, State
from core.batching import KEYS_PER_QUERY, batched
from dashboard.rollups.models import COUNTED, SESSION_SOURCE, Expense, SpendPart, Work
from dashboard.rollups.periods import Period
from dashboard.ties.expenses import OF_SESSION, with_ties
from learnings.agents.cost.causes import CAUSE_COLUMNS
from learnings.agents.models import Charge
from learnings.agents.protocol import Agent
from learnings.agents.sessions.people import CI, name_of

Row = dict[str, Any]

SESSION_TYPE, REFINEMENT_TYPE = "Session", "PRRefinement"
TOKENS = ("tokens_input", "tokens_output", "tokens_cache_read", "tokens_cache_write")
PARTS: dict[str, str] = {
    State.MERGED: SpendPart.MERGED,
    State.OPEN: SpendPart.OPEN,
    State.CLOSED: SpendPart.ABANDONED,
}
WORKFLOW = {"person": CI, "team": CI, "agent": Agent.CLAUDE.value}
"""Whose an operation is."""
LONGEST_RUN_ID = 18
TIMES = ("merged_at", "closed_at", "created_at")
"""A pull request finished at the first of these that it has. Metadata files often give only `created_at`."""
PULL_COLUMNS = ("pk", "project_id", "task_id", "attempt", "state", "orphan", "reviewer", *TIMES)


def expenses_of(repository_id: int, period: Period, *, has_operation_costs: bool) -> list[Row]:
    charges = Charge.objects.filter(repository=repository_id, day__range=(period.since, period.until))
    rows = [
        *_operations(repository_id, period),
        *_pulls_without_operations(repository_id, period, has_operation_costs),
        *with_ties(repository_id, list(_charges(repository_id, charges, has_operation_costs))),
    ]
    return [row | {"repository_id": repository_id} for row in rows]


def _operations(repository_id: int, period: Period) -> Iterator[Row]:
    operations = Operation.objects.counted().filter(
        pull_request__project__repository=repository_id, created_at__range=period.moments
    )
    of_pull = {name: F(f"pull_request__{name}") for name in ("project_id", "reviewer", "state", "attempt")}
    own = ("created_at", "run_id", "source", "type", "model", "cost_usd", "duration_seconds", *TOKENS)
    rows = list(operations.order_by("created_at", "pk").values(*own, **of_pull, pull_id=F("pull_request")))
    replaced = runs_counted_by_sessions(repository_id, {str(row["run_id"]) for row in rows})
    for row in rows:
        run = str(row["run_id"] or "")
        expense = _classified(row) | {"milliseconds": round(row["duration_seconds"] * 1000), "run_id": run}
        yield expense | {"part": SpendPart.COUNTED_BY_SESSIONS} if run in replaced else expense


def _pulls_without_operations(repository_id: int, period: Period, has_operation_costs: bool) -> Iterator[Row]:
    """Pull requests that neither an operation nor a CI session accounts for. Their cost is unknown."""
    pulls = PullRequest.objects.filter(project__repository=repository_id, created_at__range=period.moments)
    silent = pulls.exclude(Exists(Operation.objects.counted().filter(pull_request=OuterRef("pk"))))
    in_ci = Charge.objects.filter(
        session__repository=repository_id,
        session__headless=True,
        session__pull_request__in=silent.values("number"),
    )
    charges = _charges(repository_id, in_ci, has_operation_costs)
    accounted_for = {row.get("pull_id") for row in charges if row["part"] == SpendPart.SESSIONS}
    for row in silent.values("created_at", "project_id", "reviewer", "state", "attempt", pull_id=F("pk")):
        if row["pull_id"] not in accounted_for:
            yield _classified(dict(row)) | dict.fromkeys((*TOKENS, "milliseconds"), 0)


def _classified(row: Row) -> Row:
    """Adds the day, the part of spend and the kind of work to a row of an operation or a pull request."""
    if row["attempt"] > 1:
        work = Work.RETRY
    else:
        work = Work.REFINEMENT if row.get("type") == REFINEMENT_TYPE else Work.FIRST
    day = timezone.localdate(row["created_at"], timezone.get_default_timezone())
    placed = {"day": day, "reviewer": row["reviewer"].lower(), "part": PARTS[row["state"]], "work": work}
    return row | placed | WORKFLOW


def _charges(repository_id: int, charges: QuerySet[Charge], has_operation_costs: bool) -> Iterator[Row]:
    of_session = {name: F(f"session__{name}") for name in ("run_id", "headless", "pull_request")} | OF_SESSION
    whose = {what: name_of(what, "session__") for what in ("person", "team")} | {"agent": F("session__agent")}
    rows = list(
        charges.values(
            "day",
            "session_id",
            "model",
            "branch",
            "cost_usd",
            "lower_bound",
            *TOKENS,
            *CAUSE_COLUMNS.values(),
            **of_session,
            **whose,
        )
    )
    runs, numbers = ({row[name] for row in rows} for name in ("run_id", "pull_request"))
    overlaps = Overlaps(repository_id, runs, numbers, has_operation_costs=has_operation_costs)
    for row in rows:
        part, pull = overlaps.place(row["run_id"], row["pull_request"], headless=row["headless"])
        expense = row | {"part": part, "type": SESSION_TYPE, "source": SESSION_SOURCE, "milliseconds": 0}
        if pull:
            expense |= {"pull_id": pull.pk, "project_id": pull.project_id, "reviewer": pull.reviewer.lower()}
        yield expense


class RunOperation(NamedTuple):
    pull_id: int
    cost_usd: Decimal | None


def operations_by_run(repository_id: int, runs: Collection[str]) -> dict[str, list[RunOperation]]:
    """Returns the counted operations of each run. A run with none is left out."""
    numbers = {int(run) for run in runs if run.isdecimal() and len(run) <= LONGEST_RUN_ID} - {UNKNOWN_RUN}
    found = defaultdict(list)
    for batch in batched(numbers, KEYS_PER_QUERY):
        operations = Operation.objects.counted().filter(run_id__in=batch).order_by()
        # The repository is checked here, so that the database can only start from the index of runs.
        for run, owner, pull, cost in operations.values_list(
            "run_id", "pull_request__project__repository", "pull_request", "cost_usd"
        ):
            if owner == repository_id:
                found[str(run)].append(RunOperation(pull, cost))
    return dict(found)


def runs_counted_by_sessions(repository_id: int, runs: Collection[str]) -> set[str]:
    """The runs whose sessions count in place of their operations."""
    sessions: dict[str, Decimal | None] = {}
    for batch in batched(runs, KEYS_PER_QUERY):
        charges = Charge.objects.filter(session__repository=repository_id, session__run_id__in=batch)
        sessions.update(charges.values_list("session__run_id").annotate(Sum("cost_usd")))
    return {
        run
        for run, operations in operations_by_run(repository_id, sessions).items()
        if _sessions_know_more(sessions.get(run), [one.cost_usd for one in operations])
    }


def _sessions_know_more(sessions: Decimal | None, operations: list[Decimal | None]) -> bool:
    """Whether a run's sessions give a fuller cost than its operations. ClaudeChain writes $0 for unknown."""
    known = sum(filter(None, operations))
    return not known or (not all(operations) and (sessions or 0) > known)


class Overlaps:
    """Decides which of a repository's sessions count, given their run ids and pull request numbers."""

    def __init__(
        self, repository_id: int, runs: set[str], numbers: set[int | None], *, has_operation_costs: bool
    ) -> None:
        self._has_operation_costs = has_operation_costs
        self._operations = operations_by_run(repository_id, runs)
        self._counted_by_sessions = runs_counted_by_sessions(repository_id, self._operations)
        pulls = PullRequest.objects.only("number", "project", "reviewer").order_by()
        self._of_runs = pulls.in_bulk({one.pull_id for run in self._operations.values() for one in run})
        named = pulls.filter(project__repository=repository_id, number__in=numbers - {None})
        self._named: dict[int | None, PullRequest | None] = {}
        for pull in named:
            # If two projects have this number, the session is given to neither.
            self._named[pull.number] = None if pull.number in self._named else pull
        self._runs_with_cost: dict[int, set[int]] = defaultdict(set)
        with_cost = Operation.objects.with_cost().filter(pull_request__in=[pull.pk for pull in named])
        for pull_id, run in with_cost.order_by().values_list("pull_request", "run_id"):
            self._runs_with_cost[pull_id].add(run)

    def place(self, run: str, number: int | None, *, headless: bool) -> tuple[SpendPart, PullRequest | None]:
        """Returns the part of spend that a session is in, and the pull request that it went into."""
        pull = self._named.get(number)
        if run in self._operations:
            of_run = [self._of_runs[one.pull_id] for one in self._operations[run]]
            part = SpendPart.SESSIONS if run in self._counted_by_sessions else SpendPart.COUNTED_BY_OPERATIONS
            return part, pull if pull in of_run else min(of_run, key=lambda pull: pull.number)
        return SpendPart.MAY_OVERLAP if headless and self._may_be_an_operation(
            run, pull
        ) else SpendPart.SESSIONS, pull

    def _may_be_an_operation(self, run: str, pull: PullRequest | None) -> bool:
        """Whether an operation with a cost could be the same work, since one of the two has no run id."""
        if pull is None:
            return self._has_operation_costs and not run
        runs = self._runs_with_cost[pull.pk]
        return UNKNOWN_RUN in runs if run else bool(runs)


def finishes_of(repository_id: int, period: Period) -> Iterator[Row]:
    """Yields the `Finish` rows. Costs come from the expenses, so refresh those of all periods first."""
    near = Q(*(Q(**{f"{time}__range": period.moments}) for time in TIMES), _connector=Q.OR)
    candidates = PullRequest.objects.filter(near, project__repository=repository_id).exclude(state=State.OPEN)
    pulls = list(candidates.order_by().values(*PULL_COLUMNS))
    attempts = _attempts_by_task({pull["task_id"] for pull in pulls} - {None})
    shares, partly_known = _read_expenses({one["pk"] for one in chain(pulls, *attempts.values())})
    for pull in pulls:
        day = timezone.localdate(_finished_at(pull), timezone.get_default_timezone())
        if day not in period:
            continue
        merged, siblings = pull["state"] == State.MERGED, attempts.get(pull["task_id"], [])
        tries = [pull, *(_failed_before(pull, siblings) if merged else ())]
        costs = [known_total(shares[one["pk"]].values()) for one in tries]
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
            "cost_usd": None if costs[0] is None else known_total(costs),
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
            shares[pull][model] = known_total([shares[pull].get(model), cost])
            if cost is None:
                partly_known.add(pull)
    return shares, partly_known


def known_total(costs: Iterable[Decimal | None]) -> Decimal | None:
    known = [cost for cost in costs if cost is not None]
    return sum(known, Decimal(0)) if known else None
