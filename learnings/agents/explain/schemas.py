"""Why something cost what it did, as JSON."""

from datetime import datetime
from decimal import Decimal

from ninja import Field, Schema

from learnings.agents.models import Failure
from learnings.agents.sessions.schemas import FailureOut


class CallOut(Schema):
    number: int
    at: datetime | None
    model: str
    subagent: bool
    context: int
    output: int
    cost_usd: Decimal | None
    by_cause: dict[str, Decimal]
    compacted: bool
    idle_seconds: int
    failures: list[str]


class ListedFailure(FailureOut):
    repository: str = Field(alias="repository.name")
    session: str = Field(alias="session.key")
    pattern_id: int | None

    @staticmethod
    def resolve_pattern_id(failure: Failure) -> int | None:
        return failure.record.pattern_id if failure.record else None
