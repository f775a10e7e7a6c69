"""A session's cost by cause, in a sentence, and call by call."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal

from django.db.models import ExpressionWrapper, F, QuerySet, Sum

from core.money import PLACES, DollarsField, as_stored
from core.text.wording import count, duration
from learnings.agents.cost.causes import (
    CAUSE_COLUMNS,
    PAUSE_SECONDS,
    Calls,
    CauseRow,
    CostCause,
    Split,
    cause_rows,
)
from learnings.agents.cost.mistakes import COSTED_KINDS
from learnings.agents.cost.prices import Tokens
from learnings.agents.cost.storage import timeline_of
from learnings.agents.models import LONG, Session, moment
from learnings.recorder.patterns.search import within

WORTH_NAMING = Decimal("0.15")
"""The share of the cost from which the sentence names a second cause."""


@dataclass(frozen=True)
class CallRow:
    """One call to a model, priced as it counts in its session's cost."""

    number: int
    at: datetime | None
    model: str
    subagent: bool
    context: int
    output: int
    cost_usd: Decimal | None
    by_cause: Split
    compacted: bool
    """Its thread's context was compacted just before it."""
    idle_seconds: int
    """How long the whole session had stood still before it, if that was a pause."""
    failures: list[str]
    """The ids of its tool calls that were mistakes or red checks."""

    @property
    def notes(self) -> list[str]:
        notes = {
            "subagent": self.subagent,
            f"after {duration(self.idle_seconds)} idle": self.idle_seconds,
            "compacted": self.compacted,
            "cache missed": self.by_cause.get(CostCause.REWRITING) or self.by_cause.get(CostCause.MISSES),
            count(len(self.failures), "failure"): self.failures,
        }
        return [note for note, applies in notes.items() if applies]


def by_cause(sessions: QuerySet[Session]) -> list[CauseRow]:
    columns = ("cost_usd", *CAUSE_COLUMNS.values())
    sums = sessions.order_by().aggregate(*map(Sum, columns))
    return cause_rows({column: sums[f"{column}__sum"] for column in columns})


def drivers(session: Session) -> list[CauseRow]:
    """The cause of most of its cost, and the next if that is worth naming."""
    rows = sorted(cause_rows(vars(session)), key=lambda row: -row.cost_usd) if session.cost_usd else []
    return [row for row in rows[:2] if row is rows[0] or row.share >= WORTH_NAMING]


def why(session: Session) -> str:
    """Says in a sentence what drove its cost. It needs only the session's own row."""
    if not (found := drivers(session)):
        return ""
    first, *second = found
    subject = "Calls that its transcript lacks" if first.name is CostCause.OTHER else first.label
    sentence = f"{subject} drove it, with {first.share:.0%} of the cost"
    sentence += "".join(f", then {row.label.lower()} with {row.share:.0%}" for row in second)
    if not session.calls:
        return f"{sentence}."
    calls = count(session.calls, "call") + (" in the main thread" if session.subagents_usd else "")
    context = round(session.mean_context, -3) or session.mean_context
    facts = f"{calls} at a mean context of {context:,} tokens"
    if session.compactions is not None:
        times = {0: "never compacted", 1: "compacted once", 2: "compacted twice"}
        facts += ", " + times.get(session.compactions, f"compacted {session.compactions:,} times")
    if first.name is CostCause.OUTPUT:
        facts += f", and {count(session.tokens_output, 'token')} of output"
    return f"{sentence}: {facts}."


def long_sessions(repositories: Collection[int], since: date, until: date) -> QuerySet[Session]:
    """Those that started in these days, the dearest first by `length_usd`: what they paid for old context."""
    days = within(since, until, "started_at")
    found = Session.objects.filter(LONG, days, repository__in=repositories, cost_usd__isnull=False)
    length = ExpressionWrapper(F("rereading_usd") + F("rewriting_usd") + F("misses_usd"), DollarsField())
    return found.annotate(length_usd=length).order_by("-length_usd", "pk")


def calls_of(session: Session) -> list[CallRow]:
    """In order. A fork's copies of its parent's calls are left out, as the parent pays for them."""
    timeline, usage = timeline_of(session)
    failures = defaultdict(list)
    marked = session.failures.filter(kind__in=COSTED_KINDS).order_by("position", "pk")
    for key, made_by, at in marked.values_list("key", "message", "at"):
        failures[timeline.find(made_by, int(at.timestamp()) if at else None)].append(key)
    rows, before = [], None
    for index, (message, rates) in enumerate(timeline.calls):
        gap = message.at - before if message.at and before else 0
        split = Calls([message], Tokens.of([message]), rates).split(usage.cold)
        rows.append(
            CallRow(
                number=index + 1,
                at=moment(message.at) if message.at else None,
                model=message.model,
                subagent=bool(message.thread),
                context=message.read,
                output=message.output,
                cost_usd=as_stored(rates.cost(message)) if rates else None,
                by_cause={cause: round(part, PLACES) for cause, part in split.items() if part},
                compacted=message.compacted,
                idle_seconds=gap if gap > PAUSE_SECONDS else 0,
                failures=failures[index],
            )
        )
        before = message.at
    return rows
