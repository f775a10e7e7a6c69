"""Estimates what failures cost: the calls to the model from each one to its fix, and their time."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from learnings.agents.cost.causes import PAUSE_SECONDS, Calls, place, shares
from learnings.agents.cost.charges import BILLION
from learnings.agents.cost.prices import Rates
from learnings.agents.protocol import Kind, MessageReport

COSTED_KINDS = (Kind.REAL, Kind.CHECK)
"""A blocked or ignored call is no mistake of the agent's."""


class PricedCall(NamedTuple):
    message: MessageReport
    rates: Rates | None


class Span(NamedTuple):
    """Where a failure and its fix are in their session. Clients of 0.1 send only the times."""

    message: str
    at: int | None
    subagent: bool
    fix_message: str
    fixed_at: int | None


@dataclass
class Loss:
    """Both count only the calls that have a price."""

    cost_usd: Decimal | None = None
    seconds: int = 0


class Timeline:
    """The calls that a session pays for, in order."""

    def __init__(self, groups: Iterable[Calls]) -> None:
        calls = (PricedCall(message, rates) for messages, _, rates in groups for message in messages)
        self.calls = sorted(calls, key=lambda call: (place(call.message), call.message.key))
        self._numbers = {call.message.key: number for number, call in enumerate(self.calls)}

    def find(self, key: str, at: int | None) -> int | None:
        """The number of the call with this key, or else of the last by that time: -1 if none is so early."""
        if key in self._numbers or at is None:
            return self._numbers.get(key)
        return bisect_right(self.calls, at, key=lambda call: call.message.at or 0) - 1

    def losses(self, spans: Sequence[Span]) -> list[Loss]:
        """Returns what each failure cost.

        A failure takes its thread's calls after it, up to the one that made its fix; with no fix, only the
        next. A call that several could take goes to the latest, or in equal parts to those of one message.
        """
        claims: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
        for taker, span in enumerate(spans):
            if (start := self.find(span.message, span.at)) is not None:
                for number in self._calls_after(start, span):
                    claims[number].append((start, taker))
        found = [Loss() for _ in spans]
        for number, claimants in claims.items():
            (message, rates), latest = self.calls[number], max(claimants)[0]
            if rates is None:
                continue
            evenly = [int(start == latest) for start, _ in claimants]
            costs = shares(round(rates.cost(message) * BILLION), evenly)
            times = shares(self._working_seconds(number), evenly)
            for (_, taker), cost, seconds in zip(claimants, costs, times, strict=True):
                found[taker].seconds += seconds
                found[taker].cost_usd = (found[taker].cost_usd or 0) + Decimal(cost) / BILLION
        return found

    def _calls_after(self, start: int, span: Span) -> Iterable[int]:
        end = self.find(span.fix_message, span.fixed_at)
        thread = self.calls[start].message.thread if span.message in self._numbers else None
        for number in range(start + 1, len(self.calls)):
            its = self.calls[number].message.thread
            if its is None or (bool(its) == span.subagent if thread is None else its == thread):
                if end is None or number <= end:
                    yield number
                if end is None or number >= end:
                    return

    def _working_seconds(self, number: int) -> int:
        """The time since its thread's call before it, unless the agent was idle or waited for a prompt."""
        message = self.calls[number].message
        earlier = (self.calls[before].message for before in range(number - 1, -1, -1))
        since = next((before.at for before in earlier if before.thread == message.thread), None)
        seconds = message.at - since if message.at and since else 0
        return 0 if message.prompted or seconds > PAUSE_SECONDS else seconds
