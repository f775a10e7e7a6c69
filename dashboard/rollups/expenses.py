"""One repository's expenses in one week, from its operations and sessions. Every cost shown adds these up."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from claudestep.models import Operation, PullRequest, State
from dashboard.rollups.models import SESSION_SOURCE, Part, Work
from dashboard.rollups.overlaps import Overlaps, runs_counted_by_sessions
from dashboard.rollups.periods import Period
from learnings.agents.models import Charge

Row = dict[str, Any]

SESSION_TYPE, REFINEMENT_TYPE = "Session", "PRRefinement"
TOKENS = ("tokens_input", "tokens_output", "tokens_cache_read", "tokens_cache_write")
PARTS: dict[str, str] = {State.MERGED: Part.MERGED, State.OPEN: Part.OPEN, State.CLOSED: Part.ABANDONED}


def expenses_of(repository_id: int, week: Period, *, has_operation_costs: bool) -> list[Row]:
    charges = Charge.objects.filter(repository=repository_id, day__range=(week.since, week.until))
    rows = [
        *_operations(repository_id, week),
        *_silent_pulls(repository_id, week, has_operation_costs),
        *_charges(repository_id, charges, has_operation_costs),
    ]
    return [row | {"repository_id": repository_id} for row in rows]


def _operations(repository_id: int, week: Period) -> Iterator[Row]:
    operations = Operation.objects.counted().filter(
        pull_request__project__repository=repository_id, created_at__range=week.moments
    )
    of_pull = {name: F(f"pull_request__{name}") for name in ("project_id", "reviewer", "state", "attempt")}
    own = ("created_at", "run_id", "source", "type", "model", "cost_usd", "duration_seconds", *TOKENS)
    rows = list(operations.order_by("created_at", "pk").values(*own, **of_pull, pull_id=F("pull_request")))
    replaced = runs_counted_by_sessions(repository_id, {str(row["run_id"]) for row in rows})
    for row in rows:
        run = str(row["run_id"] or "")
        expense = _placed(row) | {"milliseconds": round(row["duration_seconds"] * 1000), "run_id": run}
        yield expense | {"part": Part.REPLACED} if run in replaced else expense


def _silent_pulls(repository_id: int, week: Period, has_operation_costs: bool) -> Iterator[Row]:
    """Pull requests that neither an operation nor a CI session accounts for. Their cost is unknown."""
    pulls = PullRequest.objects.filter(project__repository=repository_id, created_at__range=week.moments)
    silent = pulls.exclude(Exists(Operation.objects.counted().filter(pull_request=OuterRef("pk"))))
    in_ci = Charge.objects.filter(
        session__repository=repository_id,
        session__headless=True,
        session__pull_request__in=silent.values("number"),
    )
    charges = _charges(repository_id, in_ci, has_operation_costs)
    accounted_for = {row.get("pull_id") for row in charges if row["part"] == Part.SESSIONS}
    for row in silent.values("created_at", "project_id", "reviewer", "state", "attempt", pull_id=F("pk")):
        if row["pull_id"] not in accounted_for:
            yield _placed(dict(row)) | dict.fromkeys((*TOKENS, "milliseconds"), 0)


def _placed(row: Row) -> Row:
    if row["attempt"] > 1:
        work = Work.RETRY
    else:
        work = Work.REFINEMENT if row.get("type") == REFINEMENT_TYPE else Work.FIRST
    day = timezone.localdate(row["created_at"], timezone.get_default_timezone())
    return row | {"day": day, "reviewer": row["reviewer"].lower(), "part": PARTS[row["state"]], "work": work}


def _charges(repository_id: int, charges: QuerySet[Charge], has_operation_costs: bool) -> Iterator[Row]:
    of_session = {name: F(f"session__{name}") for name in ("run_id", "headless", "pull_request")}
    rows = list(charges.values("day", "session_id", "model", "cost_usd", *TOKENS, **of_session))
    runs, numbers = ({row[name] for row in rows} for name in ("run_id", "pull_request"))
    overlaps = Overlaps(repository_id, runs, numbers, has_operation_costs=has_operation_costs)
    for row in rows:
        part, pull = overlaps.place(row["run_id"], row["pull_request"], headless=row["headless"])
        expense = row | {"part": part, "type": SESSION_TYPE, "source": SESSION_SOURCE, "milliseconds": 0}
        if pull:
            expense |= {"pull_id": pull.pk, "project_id": pull.project_id, "reviewer": pull.reviewer.lower()}
        yield expense
