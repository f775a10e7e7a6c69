"""A workflow run can report its cost as operations and also upload its sessions. Only one of them counts."""

from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Sum

from claudestep.models import UNKNOWN_RUN, Operation, PullRequest
from core.batching import KEYS_PER_QUERY, batched
from dashboard.rollups.models import Part
from learnings.agents.models import Charge

LONGEST_RUN_ID = 18


class RunOperation(NamedTuple):
    pull_id: int
    cost_usd: Decimal | None


def operations_by_run(repository_id: int, runs: Collection[str]) -> dict[str, list[RunOperation]]:
    """The counted operations of those runs that have any."""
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
    """An operation of $0 has no cost either: that is what ClaudeChain writes when it was not told one."""
    known = sum(filter(None, operations))
    return not known or (not all(operations) and (sessions or 0) > known)


class Overlaps:
    """Places the sessions of one repository that have these run ids and name these pull requests."""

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
            # A number that two projects use tells nothing.
            self._named[pull.number] = None if pull.number in self._named else pull
        self._runs_with_cost: dict[int, set[int]] = defaultdict(set)
        with_cost = Operation.objects.with_cost().filter(pull_request__in=[pull.pk for pull in named])
        for pull_id, run in with_cost.order_by().values_list("pull_request", "run_id"):
            self._runs_with_cost[pull_id].add(run)

    def place(self, run: str, number: int | None, *, headless: bool) -> tuple[Part, PullRequest | None]:
        """Returns the part of spend that a session is in, and the pull request that it went into."""
        pull = self._named.get(number)
        if run in self._operations:
            of_run = [self._of_runs[one.pull_id] for one in self._operations[run]]
            part = Part.SESSIONS if run in self._counted_by_sessions else Part.COVERED
            return part, pull if pull in of_run else min(of_run, key=lambda pull: pull.number)
        return Part.APART if headless and self._may_be_an_operation(run, pull) else Part.SESSIONS, pull

    def _may_be_an_operation(self, run: str, pull: PullRequest | None) -> bool:
        """Whether an operation with a cost could be the same work, since one of the two has no run id."""
        if pull is None:
            return self._has_operation_costs and not run
        runs = self._runs_with_cost[pull.pk]
        return UNKNOWN_RUN in runs if run else bool(runs)
