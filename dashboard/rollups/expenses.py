"""One repository's expenses in one week, from its operations and sessions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, F, OuterRef
from django.utils import timezone

from claudestep.models import Operation, PullRequest, State
from dashboard.rollups.models import Part, Work
from dashboard.rollups.periods import Period
from learnings.agents.models import Charge

Row = dict[str, Any]

SESSION_TYPE, REFINEMENT_TYPE = "Session", "PRRefinement"
TOKENS = ("tokens_input", "tokens_output", "tokens_cache_read", "tokens_cache_write")
PARTS: dict[str, str] = {State.MERGED: Part.MERGED, State.OPEN: Part.OPEN, State.CLOSED: Part.ABANDONED}
LONGEST_RUN_ID = 18


def expenses_of(repository_id: int, week: Period, *, has_pull_requests: bool) -> list[Row]:
    rows = [
        *_operations(repository_id, week),
        *_silent_pulls(repository_id, week),
        *_charges(repository_id, week, has_pull_requests),
    ]
    return [row | {"repository_id": repository_id} for row in rows]


def _operations(repository_id: int, week: Period) -> Iterator[Row]:
    operations = Operation.objects.filter(
        pull_request__project__repository=repository_id, created_at__range=week.moments
    )
    of_pull = {name: F(f"pull_request__{name}") for name in ("project_id", "reviewer", "state", "attempt")}
    own = ("created_at", "run_id", "type", "model", "cost_usd", "duration_seconds", *TOKENS)
    for row in operations.order_by("created_at", "pk").values(*own, **of_pull, pull_id=F("pull_request")):
        measured = {"milliseconds": round(row["duration_seconds"] * 1000), "run_id": str(row["run_id"] or "")}
        yield _placed(row) | measured


def _silent_pulls(repository_id: int, week: Period) -> Iterator[Row]:
    """They cost something, so they count among what has no known cost."""
    pulls = PullRequest.objects.filter(project__repository=repository_id, created_at__range=week.moments)
    silent = pulls.exclude(Exists(Operation.objects.filter(pull_request=OuterRef("pk"))))
    for row in silent.values("created_at", "project_id", "reviewer", "state", "attempt", pull_id=F("pk")):
        yield _placed(dict(row)) | dict.fromkeys((*TOKENS, "milliseconds"), 0)


def _placed(row: Row) -> Row:
    if row["attempt"] > 1:
        work = Work.RETRY
    else:
        work = Work.REFINEMENT if row.get("type") == REFINEMENT_TYPE else Work.FIRST
    day = timezone.localdate(row["created_at"], timezone.get_default_timezone())
    return row | {"day": day, "reviewer": row["reviewer"].lower(), "part": PARTS[row["state"]], "work": work}


def _charges(repository_id: int, week: Period, has_pull_requests: bool) -> Iterator[Row]:
    charges = Charge.objects.filter(repository=repository_id, day__range=(week.since, week.until))
    of_session = {name: F(f"session__{name}") for name in ("run_id", "headless", "pull_request")}
    rows = list(charges.values("day", "session_id", "model", "cost_usd", *TOKENS, **of_session))
    known_runs = _runs_with_operations(repository_id, {row["run_id"] for row in rows})
    pulls = _pulls_by_number(repository_id, {row["pull_request"] for row in rows})
    for row in rows:
        if row["run_id"] in known_runs:
            part = Part.COVERED
        else:
            may_overlap = has_pull_requests and row["headless"] and not row["run_id"]
            part = Part.APART if may_overlap else Part.SESSIONS
        yield (
            row | pulls.get(row["pull_request"], {}) | {"part": part, "type": SESSION_TYPE, "milliseconds": 0}
        )


def _runs_with_operations(repository_id: int, runs: set[str]) -> set[str]:
    numbers = [int(run) for run in runs if run.isdecimal() and len(run) <= LONGEST_RUN_ID and int(run)]
    # The repository is checked here, so that the database can only start from the index of runs.
    found = Operation.objects.filter(run_id__in=numbers).values_list(
        "run_id", "pull_request__project__repository"
    )
    return {str(run) for run, owner in found.order_by() if owner == repository_id}


def _pulls_by_number(repository_id: int, numbers: set[int | None]) -> dict[int, Row]:
    """A number that two projects use tells nothing."""
    pulls = PullRequest.objects.filter(project__repository=repository_id, number__in=numbers - {None})
    found = defaultdict(list)
    for pk, number, project, reviewer in pulls.values_list("pk", "number", "project", "reviewer"):
        found[number].append({"pull_id": pk, "project_id": project, "reviewer": reviewer.lower()})
    return {number: rows[0] for number, rows in found.items() if len(rows) == 1}
