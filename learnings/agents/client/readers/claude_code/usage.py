"""Turns the usage on assistant lines, result lines and cost-state lines into reports."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal

import msgspec
from msgspec import Struct

from learnings.agents.client.readers.claude_code.lines import Line, ModelUsage, Usage
from learnings.agents.client.readers.events import MODEL_CHARS, UNKNOWN_MODEL
from learnings.agents.cost.prices import FAST
from learnings.agents.protocol import MAX_TIME, MessageReport, ModelTotal, ResultReport

TOTALS_RUN_ON_SINCE = (2, 1, 277)


def billed_beside(
    key: str, usage: Usage, at: int | None, branch: str, advisor: str | None
) -> Iterator[MessageReport]:
    """What is billed beside a message, at its own model: advice, and attempts that failed."""
    iterations = usage.iterations or []
    types = [turn.type for turn in iterations]
    attempts = iterations[: types.index("fallback_message")] if "fallback_message" in types else []
    for name, turns, usual_model in (
        ("advisor", [turn for turn in iterations if turn.type == "advisor_message"], advisor),
        ("attempt", [turn for turn in attempts if turn.type == "message"], None),
    ):
        for number, turn in enumerate(turns, 1):
            turn.inference_geo = turn.inference_geo or usage.inference_geo
            its_model = turn.model or usual_model or UNKNOWN_MODEL
            yield message_report(f"{key}:{name}-{number}", its_model, turn, True, at, branch)


def message_report(
    key: str, model: str, usage: Usage, finished: bool, at: int | None, branch: str
) -> MessageReport:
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
        regional=usage.inference_geo == "us",
    )


def cost_state(line: Line, last_message: str | None, at: int | None) -> ResultReport:
    models = _model_totals(line.model_usage or {})
    if line.cost_is_guessed:  # It does not say for which model.
        for total in models:
            total.cost_usd = None
    elif line.total_cost:
        _reconcile(models, Decimal(str(line.total_cost)), UNKNOWN_MODEL)
    start = line.start_time
    return ResultReport(
        _digest(start, models),
        outcome="",
        models=models,
        messages=[last_message] if last_message else [],
        at=at,
        saved=True,
        began=int(start) if isinstance(start, float) and 0 < start < MAX_TIME * 1000 else None,
    )


class Process(Struct):
    """A session's stream since its last result line, which the next result line will account for."""

    model: str = UNKNOWN_MODEL
    version: str = ""
    read: dict[str, int] = {}
    """The tokens that each message read."""
    restarted: bool = False
    last: ResultReport | None = None

    def start(self, init: Line) -> None:
        self.model = (init.model or self.model)[:MODEL_CHARS]
        self.version, self.restarted = (init.claude_code_version or "")[:20], True

    def finish(self, line: Line, at: int | None) -> ResultReport:
        models = _result_totals(line, self.model)
        key = line.uuid or _digest(
            line.session_id, line.duration_ms, line.total_cost_usd, line.usage, line.model_usage
        )
        result = ResultReport(key, _outcome(line), models, at=at)
        if not models:
            return result  # A run that crashes reports zeros, and then its lines are all that is known.
        result.messages, result.restarts = list(self.read), self._restarts(line)
        if line.model_usage_since_last_result is not None:
            result.own = _model_totals(line.model_usage_since_last_result)
        elif line.usage:
            result.main_thread = _usage_total(line.usage, "")
        if self.last and self.last.key != result.key and self._continues(self.last, result):
            result.follows = self.last.key
        self.last = msgspec.structs.replace(result, messages=[])
        self.read, self.restarted = {}, False
        return result

    def _restarts(self, result: Line) -> bool | None:
        if version := re.match(r"(\d+)\.(\d+)\.(\d+)", self.version):
            return tuple(map(int, version.groups())) < TOTALS_RUN_ON_SINCE
        # A result saved alone names no version, but `costBasis` came before totals ran on.
        by_model = (result.model_usage or {}).values()
        return any(used.context_window and not used.cost_basis for used in by_model) or None

    def _continues(self, last: ResultReport, result: ResultReport) -> bool:
        """Whether `result` includes `last`. A process only counts upwards."""
        now = {total.model: total for total in result.models}
        for before in last.models:
            after = now.get(before.model)
            if before.read and (after is None or after.read < before.read or after.output < before.output):
                return False
        growth = result.read - last.read
        # An init line opens each turn as well as each process, so it decides nothing by itself.
        return not self.restarted or growth >= sum(self.read.values())


def _model_totals(by_model: Mapping[str, ModelUsage]) -> list[ModelTotal]:
    """Claude Code prices a model that it does not know as if it were its default one. That is no cost."""
    totals = (
        ModelTotal(
            name[:MODEL_CHARS],
            used.input_tokens or 0,
            used.output_tokens or 0,
            used.cache_creation_input_tokens or 0,
            used.cache_read_input_tokens or 0,
            None if used.cost_basis == "unknown" else used.cost_usd or None,
        )
        for name, used in by_model.items()
    )
    return [total for total in totals if total.read or total.output or total.cost_usd]


def _usage_total(usage: Usage, model: str) -> ModelTotal:
    only = message_report("result", model, usage, True, None, "")
    return ModelTotal(only.model, only.input, only.output, only.cache_write, only.cache_read)


def _result_totals(line: Line, model: str) -> list[ModelTotal]:
    by_model = line.model_usage or {}
    totals = _model_totals(by_model)
    if not by_model and line.usage and ((only := _usage_total(line.usage, model)).read or only.output):
        totals = [only]
    if line.total_cost_usd and all(used.cost_basis != "unknown" for used in by_model.values()):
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


def _digest(*facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:32]
