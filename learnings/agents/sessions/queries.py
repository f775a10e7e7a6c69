"""Sessions' totals, as pages, the API and commands all show them."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet, Sum

from core.accounts.actors import Actor
from core.repos.models import RepositoryQuerySet
from learnings.agents.explain.sessions import why
from learnings.agents.models import FAILURE_COUNTS, TOKEN_KINDS, Charge, CostSource, Failure, Session
from learnings.agents.protocol import Kind
from learnings.agents.sessions import people
from learnings.agents.sessions.permissions import ADVICE, Refusal

Grouping = Literal["model", "day", "branch", "pull_request", "person", "team", "agent"]


@dataclass(frozen=True)
class SessionTotals:
    sessions: int
    cost_usd: Decimal | None
    tokens: dict[str, int]
    failures: dict[str, int] | None
    unpriced_sessions: int
    unpriced_models: list[str]
    lower_bound_sessions: int


@dataclass(frozen=True)
class CostRow:
    name: Any
    sessions: int
    cost_usd: Decimal | None
    tokens: dict[str, int]
    unpriced: bool


@dataclass(frozen=True)
class SessionRow(CostRow):
    label: str
    why: str


@dataclass(frozen=True)
class BlockedCalls:
    """The refused calls of one repository that fall under one permission rule."""

    repository: str
    rule: str
    refusal: str
    advice: str
    calls: int
    sessions: int
    command: str
    error: str
    session: Session
    """The session of the example: the last such call to be imported."""


def sessions_of(repositories: RepositoryQuerySet) -> QuerySet[Session]:
    return Session.objects.filter(repository__in=repositories)


def using_model(sessions: QuerySet[Session], model: str) -> QuerySet[Session]:
    return sessions.filter(Exists(Charge.objects.filter(session=OuterRef("pk"), model=model)))


def models_used(repositories: RepositoryQuerySet) -> list[str]:
    charges = Charge.objects.filter(repository__in=repositories)
    return list(charges.order_by("model").values_list("model", flat=True).distinct())


def totals(sessions: QuerySet[Session], *, with_failures: bool = True) -> SessionTotals:
    sums = sessions.order_by().aggregate(
        count=Count("pk"),
        cost=Sum("cost_usd"),
        without_price=Count("pk", filter=Q(unpriced=True)),
        at_least=Count("pk", filter=Q(lower_bound=True)),
        **_token_sums(),
        **{name: Sum(f"failures_{name}", default=0) for name in FAILURE_COUNTS},
    )
    return SessionTotals(
        sessions=sums["count"],
        cost_usd=sums["cost"],
        tokens={kind: sums[kind] for kind in TOKEN_KINDS},
        failures={name: sums[name] for name in FAILURE_COUNTS} if with_failures else None,
        unpriced_sessions=sums["without_price"],
        unpriced_models=unpriced_models(sessions),
        lower_bound_sessions=sums["at_least"],
    )


def unpriced_models(sessions: QuerySet[Session]) -> list[str]:
    charges = _charges(sessions.filter(unpriced=True)).filter(source=CostSource.UNPRICED)
    return list(charges.order_by("model").values_list("model", flat=True).distinct())


def _grouped(sessions: QuerySet[Session], grouping: Grouping, by: Actor | None) -> QuerySet[Any, Any]:
    whole = {"person": people.shown_name_of_person(by), "team": people.name_of("team"), "agent": F("agent")}
    rows: QuerySet[Any, Any]
    if grouping in whole:
        rows = sessions.order_by().values(name=whole[grouping])
        size, unpriced = Count("pk"), Q(unpriced=True)
    else:
        rows = _charges(sessions).values(
            name=F("session__pull_request" if grouping == "pull_request" else grouping)
        )
        size, unpriced = Count("session", distinct=True), Q(source=CostSource.UNPRICED)
    rows = rows.annotate(
        count=size, cost=Sum("cost_usd"), without_price=Count("pk", filter=unpriced), **_token_sums()
    )
    return (
        rows.order_by("name") if grouping == "day" else rows.order_by(F("cost").desc(nulls_last=True), "name")
    )


def cost_rows(sessions: QuerySet[Session], grouping: Grouping, *, by: Actor | None = None) -> list[CostRow]:
    """Days in order, people by name, and anything else dearest first. `by` is who may see people."""
    rows = [
        CostRow(
            name=row["name"] or people.NOBODY if grouping in ("person", "team") else row["name"],
            sessions=row["count"],
            cost_usd=row["cost"],
            tokens={kind: row[kind] for kind in TOKEN_KINDS},
            unpriced=row["without_price"] > 0,
        )
        for row in _grouped(sessions, grouping, by)
    ]
    return sorted(rows, key=lambda row: people.by_name(row.name)) if grouping == "person" else rows


def session_rows(sessions: QuerySet[Session]) -> list[SessionRow]:
    dearest = sessions.order_by(F("cost_usd").desc(nulls_last=True), "key")
    return [
        SessionRow(one.key, 1, one.cost_usd, one.tokens, one.unpriced, str(one), why(one)) for one in dearest
    ]


def failures_in_order(session: Session) -> QuerySet[Failure]:
    return session.failures.select_related("record__pattern").order_by(
        F("at").asc(nulls_first=True), "position", "pk"
    )


def blocks(repositories: RepositoryQuerySet, limit: int = 200) -> list[BlockedCalls]:
    """Refused calls by permission rule, those that stopped the most sessions first."""
    refused = Failure.objects.filter(repository__in=repositories, kind=Kind.BLOCKED)
    groups = list(
        refused.values("repository__name", "rule", "refusal")
        .annotate(calls=Count("pk"), affected=Count("session", distinct=True), latest=Max("pk"))
        .order_by("-affected", "-calls", "rule")[:limit]
    )
    examples = Failure.objects.select_related("session").in_bulk([group["latest"] for group in groups])
    return [
        BlockedCalls(
            repository=group["repository__name"],
            rule=group["rule"],
            refusal=group["refusal"],
            advice=ADVICE[Refusal(group["refusal"])],
            calls=group["calls"],
            sessions=group["affected"],
            command=(example := examples[group["latest"]]).command,
            error=example.error,
            session=example.session,
        )
        for group in groups
    ]


def _charges(sessions: QuerySet[Session]) -> QuerySet[Charge]:
    return Charge.objects.filter(session__in=sessions.order_by().values("pk"))


def _token_sums() -> dict[str, Sum]:
    return {kind: Sum(f"tokens_{kind}", default=0) for kind in TOKEN_KINDS}
