"""Draws a session's context and cost call by call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil

from django.utils import formats, timezone

from core.batching import batched
from core.pages.charts import Chart, Series
from core.text.wording import count, duration
from learnings.agents.cost.causes import CostCause
from learnings.agents.explain.sessions import CallRow

MOST_COLUMNS = 600
TONES = {
    CostCause.REREADING: "info",
    CostCause.REWRITING: "warning",
    CostCause.MISSES: "violet",
    CostCause.NEW_CONTEXT: "other",
    CostCause.OUTPUT: "good",
    CostCause.SUBAGENTS: "special",
    CostCause.OTHER: "muted",
}

Column = Sequence[CallRow]


def call_charts(calls: Sequence[CallRow], link: Callable[[int], str]) -> tuple[Chart, Chart]:
    """Returns the charts of context and of cost. In a very long session, a column holds several calls."""
    columns = list(batched(calls, ceil(len(calls) / MOST_COLUMNS)))
    context = Chart(
        "Tokens of context in each call",
        [str(column[0].number) for column in columns],
        _context(columns),
        kind="line",
        links=[link(column[0].number) for column in columns],
        captions=[_caption(column) for column in columns],
    )
    costs = [
        Series(
            cause.label, [sum(call.by_cause.get(cause, 0) for call in one) or None for one in columns], tone
        )
        for cause, tone in TONES.items()
    ]
    return context, replace(context, description="Cost of each call", series=costs, kind="bar", unit="$")


def _context(columns: Sequence[Column]) -> list[Series]:
    def largest(*, subagent: bool) -> list[int | None]:
        return [max((c.context for c in one if c.subagent == subagent), default=None) for one in columns]

    def marks(happened: Callable[[CallRow], object]) -> list[int | None]:
        return [next((call.context for call in one if happened(call)), None) for one in columns]

    waiting = largest(subagent=False)
    for number in range(1, len(waiting)):  # The main thread keeps its context while a subagent works.
        waiting[number] = waiting[number] or waiting[number - 1]
    return [
        Series("Context", waiting, TONES[CostCause.REREADING]),
        Series("Subagent's context", largest(subagent=True), TONES[CostCause.SUBAGENTS]),
        Series("Failure", marks(lambda call: call.failures), "bad", mark="crossRot"),
        Series("Compacted", marks(lambda call: call.compacted), "good", mark="triangle"),
        Series("After a pause", marks(lambda call: call.idle_seconds), "warning", mark="rectRot"),
    ]


def _caption(column: Column) -> str:
    first, last = column[0], column[-1]
    idle, failures = sum(call.idle_seconds for call in column), sum(len(call.failures) for call in column)
    parts = [
        f"Call {first.number}" if first is last else f"Calls {first.number} to {last.number}",
        first.at and formats.date_format(timezone.localtime(first.at), "j M H:i"),
        idle and f"after {duration(idle)} idle",
        any(call.compacted for call in column) and "compacted",
        failures and count(failures, "failure"),
    ]
    return ", ".join(str(part) for part in parts if part)
