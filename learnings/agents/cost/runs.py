"""Turns Claude Code's running totals into runs: what each process spent by itself, and on which messages.

A total comes from a stream's result line or a transcript's cost-state line. It may include earlier runs of
its session, and a fork's includes its parent's. So related sessions are always worked out together.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from learnings.agents.cost.causes import ColdStarts, cold_starts, place
from learnings.agents.protocol import MessageReport, ModelTotal, ResultReport


@dataclass(eq=False)
class SessionUsage:
    """One session's messages and totals."""

    key: str
    started_at: int
    ended_at: int
    messages: dict[str, MessageReport] = field(default_factory=dict)
    results: list[ResultReport] = field(default_factory=list)

    @property
    def order(self) -> tuple[int, int, str]:
        """A resumed session starts with copies of the first one's lines, times and all, and ends later."""
        return self.started_at, self.ended_at, self.key

    @cached_property
    def cold(self) -> ColdStarts:
        """Copied messages count here, as a fork goes on with its parent's cache."""
        return cold_starts(self.messages.values())

    def named_by(self, result: ResultReport) -> list[MessageReport]:
        return [self.messages[key] for key in result.messages if key in self.messages]


@dataclass(eq=False, slots=True)
class ModelCall:
    """A message, however many sessions hold a copy of it."""

    message: MessageReport
    owner: SessionUsage
    in_a_run: bool = False


@dataclass
class Run:
    usage: SessionUsage
    result: ResultReport
    spent: list[ModelTotal]
    messages: list[MessageReport] = field(default_factory=list)


def find_runs(family: Iterable[SessionUsage]) -> tuple[list[Run], list[ModelCall]]:
    """Returns the runs of related sessions, and the messages that no run accounts for."""
    usages = sorted(family, key=lambda usage: usage.order)
    calls = _model_calls(usages)
    runs = [run for usage in usages for run in _runs_of(usage, usages)]
    # Streams name their messages, so they choose first; then parents, whose totals are the smaller.
    for run in sorted(runs, key=lambda run: (_is_unplaced(run.result), run.result.saved, run.result.read)):
        for call in _calls_of(run, calls[run.usage]):
            call.in_a_run = True
            run.messages.append(call.message)
    distinct = dict.fromkeys(call for held in calls.values() for call in held.values())
    return runs, [call for call in distinct if not call.in_a_run]


def links(usage: SessionUsage) -> set[tuple[str, bool]]:
    """Keys that can tie this session to a fork or a parent that shares no message with it.

    Two sessions are related if they have the same key, and at least one of them looks for it (True).
    """
    totals = [result for result in usage.results if result.models and not result.restarts]
    offered = {(_mark(_main_model(result)), False) for result in totals}
    began = {(f"began {result.began}", True) for result in totals if result.began}
    uncertain = any(result.own is None for result in totals)
    return offered | began | {(mark, True) for mark in _inherited_marks(usage, totals) if uncertain}


def _model_calls(usages: Sequence[SessionUsage]) -> dict[SessionUsage, dict[str, ModelCall]]:
    """Each session's messages by key. A copied one is the same object in each, owned by the earliest."""
    first: dict[str, ModelCall] = {}
    held: dict[SessionUsage, dict[str, ModelCall]] = {}
    for usage in usages:
        own = held[usage] = {}
        for key, message in usage.messages.items():
            call = first.get(key)
            if call and not call.message.contradicts(message):
                call.message = call.message.merge(message)
            else:
                call = first[key] = ModelCall(message, usage)
            own[key] = call
    return held


def _runs_of(usage: SessionUsage, family: Sequence[SessionUsage]) -> Iterator[Run]:
    saved = [result for result in usage.results if result.saved]
    unplaced: list[Run] = []
    for result in sorted(usage.results, key=lambda result: result.key):
        is_saved_too = not (result.saved or result.restarts) and any(_within(result, s) for s in saved)
        if not result.models or is_saved_too:
            continue
        spent = result.own
        if spent is None:
            before = _predecessor(result, usage, family)
            spent = _less(result.models, before.models if before else [])
        if _is_unplaced(result):
            unplaced.append(Run(usage, result, spent))
        else:
            yield Run(usage, result, spent)
    if unplaced:
        yield Run(usage, unplaced[0].result, [total for run in unplaced for total in run.spent])


def _is_unplaced(result: ResultReport) -> bool:
    """A result that was saved alone, by an old version, does not say where in its session it belongs."""
    return not (result.messages or result.follows or result.at)


def _predecessor(
    result: ResultReport, usage: SessionUsage, family: Sequence[SessionUsage]
) -> ResultReport | None:
    """The total that this one went on from."""
    if followed := next((other for other in usage.results if other.key == result.follows), None):
        return followed
    if result.restarts:
        return None
    earlier = [
        other
        for other in usage.results
        if _precedes(other, usage, result, usage) and _goes_on_from(other, result, usage)
    ]
    return max(earlier, key=lambda other: other.read, default=None) or _forked_from(result, usage, family)


def _goes_on_from(other: ResultReport, result: ResultReport, usage: SessionUsage) -> bool:
    """For two totals of one session, of which `other` is the smaller."""
    if result.saved:
        return other.saved
    if result.restarts is False or _mark(_main_model(other)) in _inherited_marks(usage, [result]):
        return True
    # The version is not known. It takes room for both runs, and a sign that `other` came first.
    seen = _seen(result, usage)
    times = [max((m.at or 0 for m in usage.named_by(one)), default=one.at or 0) for one in (other, result)]
    came_first = times[0] <= times[1] if all(times) else result.main_thread is not None
    return seen is not None and came_first and other.read + seen.read <= result.read


def _forked_from(
    result: ResultReport, usage: SessionUsage, family: Sequence[SessionUsage]
) -> ResultReport | None:
    candidates = [
        (other, parent)
        for parent in family
        if parent is not usage
        for other in parent.results
        if _precedes(other, parent, result, usage)
    ]
    if not candidates:
        return None
    marks = _inherited_marks(usage, usage.results if result.saved else [result])
    if not result.saved:
        return next((other for other, _ in candidates if _mark(_main_model(other)) in marks), None)

    def unexplained(before: ResultReport | None, copied: Iterable[str] = ()) -> int:
        own = (usage.messages[key] for key in usage.messages.keys() - copied)
        seen = sum(message.read for message in own if (message.at or 0) <= (result.at or 0))
        return abs(result.read - (before.read if before else 0) - seen)

    best, least = None, unexplained(None)
    for other, parent in candidates:
        if other.messages and not usage.messages.keys().isdisjoint(parent.messages):
            related = other.messages[-1] in usage.messages
        else:
            related = other.began == result.began or _mark(_main_model(other)) in marks
        # A fork's file copies the messages too, so its total also fits "no parent": a tie goes to the parent.
        if related and (gap := unexplained(other, parent.messages)) <= least:
            best, least = other, gap
    return best


def _precedes(one: ResultReport, its: SessionUsage, other: ResultReport, others: SessionUsage) -> bool:
    """Whether `other` could have gone on from `one`. Of two equal totals, only one is the earlier."""
    in_order = (one.read, its.order, one.key) < (other.read, others.order, other.key)
    return in_order and bool(one.models) and not one.restarts and _within(one, other)


def _within(part: ResultReport, whole: ResultReport) -> bool:
    totals = {total.model: total for total in whole.models}
    return all(
        (total := totals.get(used.model)) and used.read <= total.read and used.output <= total.output
        for used in part.models
        if used.read
    )


def _less(totals: Sequence[ModelTotal], earlier: Sequence[ModelTotal]) -> list[ModelTotal]:
    before = {total.model: total for total in earlier}
    rest = (_minus(total, before[total.model]) if total.model in before else total for total in totals)
    return [total for total in rest if total.read or total.output or total.cost_usd]


def _minus(total: ModelTotal, part: ModelTotal) -> ModelTotal:
    cost, paid = total.exact_cost, part.exact_cost
    return ModelTotal(
        total.model,
        max(total.input - part.input, 0),
        max(total.output - part.output, 0),
        max(total.cache_write - part.cache_write, 0),
        max(total.cache_read - part.cache_read, 0),
        None if cost is None or paid is None else float(max(cost - paid, Decimal(0))),
    )


def _seen(result: ResultReport, usage: SessionUsage) -> ModelTotal | None:
    """The least that a result's own run used. None if nothing tells."""
    if result.main_thread or not (named := usage.named_by(result)):
        return result.main_thread
    kinds = ("input", "output", "cache_write", "cache_read")
    return ModelTotal("", *(sum(getattr(message, kind) for message in named) for kind in kinds))


def _inherited_marks(usage: SessionUsage, results: Iterable[ResultReport]) -> set[str]:
    """For each result, the mark of the total that is left once its own run is taken away."""
    marks = set()
    for result in results:
        if result.models and not (result.saved or result.follows):
            main = _main_model(result)
            own = next((total for total in result.own or () if total.model == main.model), None)
            if (seen := own or _seen(result, usage)) and seen.read and (rest := _minus(main, seen)).read:
                marks.add(_mark(rest))
    return marks


def _main_model(result: ResultReport) -> ModelTotal:
    return max(result.models, key=lambda total: total.read)


def _mark(total: ModelTotal) -> str:
    """Identifies a total by three exact counts. Output is left out, as a stream's is not final."""
    return f"read {total.input} {total.cache_write} {total.cache_read}"


def _calls_of(run: Run, held: dict[str, ModelCall]) -> list[ModelCall]:
    result, free = run.result, [call for call in held.values() if not call.in_a_run]
    named = [held[key] for key in result.messages if key in held]
    if result.saved or not named:
        return _fitting(run, free, named[-1].message if named else None)
    # The same run's saved transcript has messages that its stream leaves out, such as a subagent's last.
    times = [call.message.at for call in named if call.message.at]
    first, last = min(times, default=1), max(times, default=0)
    keys = set(result.messages)
    return [
        call
        for call in free
        if call.message.key in keys or (not call.message.streamed and first <= (call.message.at or 0) <= last)
    ]


def _fitting(run: Run, free: list[ModelCall], last: MessageReport | None) -> list[ModelCall]:
    """The messages up to the run's end that its tokens have room for, from the newest back.

    A killed process saves no total, and the next one leaves its spend out. Its messages are left over here.
    """
    if not run.spent:
        return []
    end = run.result.at
    before = [call for call in free if end is None or (call.message.at or 0) <= end]
    before.sort(key=lambda call: (place(call.message), call.message.key), reverse=True)
    if last:  # Those after it may be the next process's, so they come last.
        before.sort(key=lambda call: place(call.message) > place(last))
    room = sum(total.read for total in run.spent)
    if not room:
        return before
    fitting = []
    for call in before:
        if call.message.read <= room or call.message is last:
            room -= call.message.read
            fitting.append(call)
    return fitting
