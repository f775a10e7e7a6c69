"""Turns the usage on assistant lines and result lines into reports."""

import hashlib
from collections.abc import Iterator
from decimal import Decimal

import msgspec
from msgspec import Struct

from learnings.agents.reports import MessageReport, ModelTotal, ResultReport
from learnings.agents.transcripts.lines import Line, Usage

UNKNOWN_MODEL = "unknown"
FAST = "-fast"
MODEL_CHARS = 150


def message_reports(
    key: str, model: str, usage: Usage, finished: bool, at: int | None, branch: str, advisor: str | None
) -> Iterator[MessageReport]:
    """The message itself, and each call to an advisor, which is billed at the advisor's own model."""
    yield _report(key, model, usage, finished, at, branch)
    if usage.iterations:
        advice = (turn for turn in usage.iterations if turn.type == "advisor_message")
        for number, turn in enumerate(advice, 1):
            yield _report(
                f"{key}:advisor-{number}", turn.model or advisor or UNKNOWN_MODEL, turn, True, at, branch
            )


def _report(key: str, model: str, usage: Usage, finished: bool, at: int | None, branch: str) -> MessageReport:
    for_an_hour = (usage.cache_creation and usage.cache_creation.ephemeral_1h_input_tokens) or 0
    return MessageReport(
        key,
        model[:MODEL_CHARS] + FAST if usage.speed == "fast" else model[:MODEL_CHARS],
        at,
        branch,
        usage.input_tokens or 0,
        usage.output_tokens or 0,
        max(usage.cache_creation_input_tokens or 0, for_an_hour),
        for_an_hour,
        usage.cache_read_input_tokens or 0,
        (usage.server_tool_use and usage.server_tool_use.web_search_requests) or 0,
        finished,
    )


class Process(Struct):
    """A session's stream since its last result line, which the next result line will account for."""

    model: str = UNKNOWN_MODEL
    read: dict[str, int] = {}
    """The tokens that each message read."""
    restarted: bool = False
    last: ResultReport | None = None

    def finish(self, line: Line) -> ResultReport:
        models = _model_totals(line, self.model)
        result = ResultReport(line.uuid or _digest(line), _outcome(line), models)
        if not models:
            return result  # A run that crashes reports zeros, and then its lines are all that is known.
        result.messages = list(self.read)
        if self.last and self.last.key != result.key and self._continues(self.last, result):
            result.follows = self.last.key
        self.last = msgspec.structs.replace(result, messages=[])
        self.read, self.restarted = {}, False
        return result

    def _continues(self, last: ResultReport, result: ResultReport) -> bool:
        """Whether `result` includes `last`. A process only counts upwards; a resumed run starts anew."""
        now = {total.model: total for total in result.models}
        for before in last.models:
            after = now.get(before.model)
            if before.read and (after is None or after.read < before.read or after.output < before.output):
                return False
        growth = sum(total.read for total in result.models) - sum(total.read for total in last.models)
        # An init line opens each turn as well as each process, so it decides nothing by itself.
        return not self.restarted or growth >= sum(self.read.values())


def _model_totals(line: Line, model: str) -> list[ModelTotal]:
    totals = [
        ModelTotal(
            name[:MODEL_CHARS],
            used.input_tokens or 0,
            used.output_tokens or 0,
            used.cache_creation_input_tokens or 0,
            used.cache_read_input_tokens or 0,
            used.cost_usd or None,
        )
        for name, used in (line.model_usage or {}).items()
    ]
    if not totals and line.usage:
        only = _report("result", model, line.usage, True, None, "")
        totals = [ModelTotal(only.model, only.input, only.output, only.cache_write, only.cache_read)]
    totals = [total for total in totals if total.read or total.output or total.cost_usd]
    if line.total_cost_usd:
        _reconcile(totals, Decimal(str(line.total_cost_usd)), model)
    return totals


def _reconcile(totals: list[ModelTotal], cost: Decimal, model: str) -> None:
    """Makes the models' costs add up to the run's, which is the figure that Claude Code stands by."""
    rest = cost - sum(total.exact_cost or 0 for total in totals)
    unpriced = [total for total in totals if total.cost_usd is None]
    for total in unpriced:
        total.cost_usd = 0
    if abs(rest) < Decimal("0.000001"):
        return
    if rest < 0:
        for total in totals:
            total.cost_usd = float((total.exact_cost or 0) * cost / (cost - rest))
    elif len(unpriced) == 1:
        unpriced[0].cost_usd = float(rest)
    else:
        totals.append(ModelTotal(UNKNOWN_MODEL if totals else model, cost_usd=float(rest)))


def _outcome(line: Line) -> str:
    """A run that ends on an API error has the subtype `success` with `is_error` set."""
    subtype = (line.subtype or "success")[:MODEL_CHARS]
    return "error" if subtype == "success" and line.is_error else subtype


def _digest(line: Line) -> str:
    facts = [line.session_id, line.duration_ms, line.total_cost_usd, line.usage, line.model_usage]
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:32]
