from datetime import datetime
from typing import Any

from django.http import HttpRequest
from ninja import Router, Schema
from ninja.pagination import paginate

from core.repos.queries import visible_repositories
from learnings.agents.guards.counts import HitCounts
from learnings.agents.outcomes.proposals import NextStep
from learnings.agents.outcomes.queries import rows_for
from learnings.signs.models import Sign

router = Router()


class OutcomeOut(Schema):
    """Counts of sessions, null for a sign that is not measured. `unplaced_*` count failures in none."""

    repository: str
    id: str
    title: str
    file: str
    tokens: int
    state: str
    summary: str
    before: int | None
    before_affected: int | None
    since: int | None
    since_affected: int | None
    needed: int | None
    left_out: int | None
    unplaced_before: int | None
    unplaced_since: int | None
    measured_at: datetime | None
    hits: HitCounts
    """What its guard has done."""
    proposals: list[NextStep]


@router.get("/outcomes", response=list[OutcomeOut])
@paginate
def list_outcomes(request: HttpRequest, repo: str = "", state: str = "") -> list[dict[str, Any]]:
    """Each applied sign's context cost, outcome and proposals."""
    visible = visible_repositories(request)
    rows = rows_for(Sign.objects.filter(repository__in=visible.narrowed_to(repo)), visible)
    return [row.as_json() for row in rows if state in ("", row.state)]
