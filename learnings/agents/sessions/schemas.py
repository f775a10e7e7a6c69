"""Sessions as JSON, for the API and for `--json`."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, TypeVar
from uuid import UUID

import msgspec
from django.db.models import QuerySet
from ninja import Field, Schema

from core.errors import Refused
from learnings.agents.models import Failure, Session
from learnings.agents.sessions import queries
from learnings.signs.confidence import Level
from learnings.signs.schemas import RuleOut


class SessionFilters(Schema):
    branch: str | None = None
    model: str | None = None
    pull_request: int | None = Field(None, ge=1, lt=2**31)
    run_id: str | None = None
    since: date | None = Field(None, description="Sessions that started on or after this day.")
    until: date | None = Field(None, description="Sessions that started on or before this day.")

    def apply(self, sessions: QuerySet[Session]) -> QuerySet[Session]:
        lookups = {
            "branch": self.branch,
            "pull_request": self.pull_request,
            "run_id": self.run_id,
            "started_at__date__gte": self.since,
            "started_at__date__lte": self.until,
        }
        sessions = sessions.filter(
            **{lookup: value for lookup, value in lookups.items() if value is not None}
        )
        return queries.using_model(sessions, self.model) if self.model else sessions


class SessionOut(Schema):
    id: str = Field(alias="key")
    repository: str = Field(alias="repository.name")
    headless: bool
    started_at: datetime
    ended_at: datetime
    dated: bool
    branch: str
    pull_request: int | None
    run_id: str
    outcome: str
    cost_usd: Decimal | None
    unpriced: bool
    lower_bound: bool
    tokens: dict[str, int]
    failures: dict[str, int] = Field(alias="failure_counts")


class TotalsOut(Schema):
    sessions: int
    cost_usd: Decimal | None
    tokens: dict[str, int]
    failures: dict[str, int]
    unpriced_sessions: int
    unpriced_models: list[str]
    lower_bound_sessions: int


class CostRowOut(Schema):
    name: str | int | date | None
    sessions: int
    cost_usd: Decimal | None
    tokens: dict[str, int]
    unpriced: bool


class FailureOut(Schema):
    tool_use_id: str = Field(alias="key")
    kind: str
    tool: str
    command: str
    error: str
    at: datetime | None
    subagent: bool
    flagged: bool
    fix: str = Field(alias="fix_in_words")
    record_id: str | None

    @staticmethod
    def resolve_record_id(failure: Failure) -> str | None:
        return failure.record.record_id if failure.record else None


class SessionDetail(SessionOut):
    by_model: list[CostRowOut]
    failed_calls: list[FailureOut]

    @staticmethod
    def resolve_by_model(session: Session) -> list[queries.CostRow]:
        return queries.cost_rows(Session.objects.filter(pk=session.pk), "model")

    @staticmethod
    def resolve_failed_calls(session: Session) -> QuerySet[Failure]:
        return queries.failures_in_order(session)


class BlockOut(Schema):
    repository: str
    rule: str
    refusal: str
    advice: str
    calls: int
    sessions: int
    command: str
    error: str


class ReceiptOut(Schema):
    receipt: UUID = Field(alias="pk")


class Receipts(Schema):
    receipts: list[UUID] = Field(max_length=1000)


class DraftRequest(Schema):
    confidence_min: Level = "medium"
    auto_approve: bool = False


class ProposedOut(Schema):
    outcome: Literal["created", "joined", "decided"]
    id: str
    status: str
    title: str
    target: str
    people: int
    sessions: int
    reason: str


class KnownSignOut(Schema):
    id: str
    status: str
    title: str
    solution: str
    reason: str


class RecurringFailureOut(Schema):
    command: str
    error: str
    fix: str
    sessions: list[str]


class KnownOut(Schema):
    signs: list[KnownSignOut]
    rules: list[RuleOut]
    failures: list[RecurringFailureOut]


class DraftedOut(Schema):
    created: int
    updated: int
    approved: int
    too_weak: int
    withdrawn: int


class ModelPrice(Schema):
    """Dollars per million tokens."""

    model: str
    input: Decimal
    output: Decimal
    cache_write: Decimal | None = Field(None, description="If null, 1.25 times the input is assumed.")
    cache_write_1h: Decimal | None = Field(None, description="If null, twice the input is assumed.")
    cache_read: Decimal | None = Field(None, description="If null, a tenth of the input is assumed.")


S = TypeVar("S", bound=msgspec.Struct)


def read_body(body: bytes, shape: type[S], what: str) -> S:
    """Decodes a JSON body with msgspec. NUL is replaced, since PostgreSQL cannot store it."""
    if rb"\u0000" in body:
        # Escaped backslashes are respelled first, so that text which only quotes the escape stays.
        body = body.replace(rb"\\", rb"\u005c").replace(rb"\u0000", rb"\ufffd")
    try:
        return msgspec.json.decode(body, type=shape)
    except (ValueError, RecursionError) as error:
        raise Refused(f"The body is not {what}: {error}") from error


def described_body(shape: type[msgspec.Struct]) -> dict[str, Any]:
    """Describes a msgspec body for a route's `openapi_extra`, since ninja knows only pydantic."""
    (schema,), definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def inline(part: Any) -> Any:
        if isinstance(part, list):
            return [inline(item) for item in part]
        if not isinstance(part, dict):
            return part
        return (
            inline(definitions[part["$ref"]]) if "$ref" in part else {k: inline(v) for k, v in part.items()}
        )

    return {"requestBody": {"required": True, "content": {"application/json": {"schema": inline(schema)}}}}
