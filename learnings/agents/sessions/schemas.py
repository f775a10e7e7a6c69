"""Sessions as JSON, for the API and for `--json`."""

from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, TypeVar
from uuid import UUID

import msgspec
from django.db.models import QuerySet
from ninja import Field, Schema

from core.accounts.actors import Actor, actor_of
from core.errors import Refused
from learnings.agents.cost.causes import CauseRow, cause_rows
from learnings.agents.explain.sessions import why
from learnings.agents.models import LONG, Failure, Session
from learnings.agents.sessions import people, queries
from learnings.signs.confidence import Level
from learnings.signs.schemas import RuleOut


class SessionFilters(Schema):
    branch: str | None = None
    model: str | None = None
    pull_request: int | None = Field(None, ge=1, lt=2**31)
    run_id: str | None = None
    agent: str | None = None
    team: str | None = None
    person: str | None = Field(None, description="Yourself, or for admins anybody. Failures are then null.")
    long: bool = Field(False, description="Only long sessions with a large context.")
    since: date | None = Field(None, description="Sessions that started on or after this day.")
    until: date | None = Field(None, description="Sessions that started on or before this day.")

    def counts_failures_of(self, sessions: QuerySet[Session]) -> bool:
        return not people.singles_out_a_person(sessions, person=self.person, team=self.team)

    def totals(self, sessions: QuerySet[Session], *, by: Actor) -> queries.SessionTotals:
        return queries.totals(self.apply(sessions, by=by), with_failures=self.counts_failures_of(sessions))

    def apply(self, sessions: QuerySet[Session], *, by: Actor | None = None) -> QuerySet[Session]:
        lookups = {
            "branch": self.branch,
            "pull_request": self.pull_request,
            "run_id": self.run_id,
            "agent": self.agent,
            "started_at__date__gte": self.since,
            "started_at__date__lte": self.until,
        }
        sessions = sessions.filter(
            **{lookup: value for lookup, value in lookups.items() if value is not None}
        )
        sessions = sessions.filter(LONG) if self.long else sessions
        if self.team:
            sessions = people.of_team(sessions, self.team)
        if self.person:
            sessions = people.of_person(sessions, self.person, by=by)
        return queries.using_model(sessions, self.model) if self.model else sessions


class SessionOut(Schema):
    id: str = Field(alias="key")
    repository: str = Field(alias="repository.name")
    name: str
    title: str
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
    agent: str
    team: str
    failures: dict[str, int] | None = Field(description="Null in a list of one person's sessions.")

    @staticmethod
    def resolve_team(session: Session) -> str:
        return people.team_of(session)

    @staticmethod
    def resolve_failures(session: Session) -> dict[str, int] | None:
        return session.failure_counts if getattr(session, "with_failures", True) else None

    why: str
    """What drove its cost, in a sentence."""
    calls: int
    mean_context: int
    compactions: int | None

    @staticmethod
    def resolve_name(session: Session) -> str:
        return str(session)

    @staticmethod
    def resolve_why(session: Session) -> str:
        return why(session)


class TotalsOut(Schema):
    sessions: int
    cost_usd: Decimal | None
    tokens: dict[str, int]
    failures: dict[str, int] | None
    unpriced_sessions: int
    unpriced_models: list[str]
    lower_bound_sessions: int


class CostRowOut(Schema):
    name: str | int | date | None
    sessions: int
    cost_usd: Decimal | None
    tokens: dict[str, int]
    unpriced: bool


class CauseOut(Schema):
    name: str
    label: str
    cost_usd: Decimal
    share: Decimal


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
    cost_usd: Decimal | None
    """An estimate of the work from it to its fix, as is `seconds`."""
    seconds: int

    @staticmethod
    def resolve_record_id(failure: Failure) -> str | None:
        return failure.record.record_id if failure.record else None


class SessionDetail(SessionOut):
    by_model: list[CostRowOut]
    by_cause: list[CauseOut]
    failed_calls: list[FailureOut]
    person: str

    @staticmethod
    def resolve_person(session: Session, context: dict[str, Any]) -> str:
        return people.person_of(session, actor_of(context["request"]))

    @staticmethod
    def resolve_by_cause(session: Session) -> list[CauseRow]:
        return cause_rows(vars(session))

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
