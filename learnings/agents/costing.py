"""Works out a session's cost from everything known about it, so that the order of imports cannot matter."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache

from learnings.agents.prices import PriceList, Rates, Tokens
from learnings.agents.reports import MessageReport, ResultReport

REPORTED, ESTIMATED, UNPRICED = "reported", "estimated", "unpriced"
QUARTER_HOUR = 15 * 60


@dataclass
class Ledger:
    """One session's messages and result lines."""

    key: str
    started_at: int
    ended_at: int
    messages: dict[str, MessageReport] = field(default_factory=dict)
    results: list[ResultReport] = field(default_factory=list)

    def precedes(self, other: "Ledger") -> bool:
        """A resumed session starts with copies of the first one's lines, times and all, and ends later."""
        return (self.started_at, self.ended_at, self.key) < (other.started_at, other.ended_at, other.key)


@dataclass(slots=True)
class Charge:
    day: date
    model: str
    branch: str
    source: str
    tokens: Tokens = field(default_factory=Tokens)
    cost: Decimal | None = None
    lower_bound: bool = False

    def add(self, used: MessageReport | Tokens) -> None:
        tokens = self.tokens
        tokens.input += used.input
        tokens.output += used.output
        tokens.cache_write += used.cache_write
        tokens.cache_write_1h += used.cache_write_1h
        tokens.cache_read += used.cache_read
        tokens.searches += used.searches


def charges(ledger: Ledger, sharers: Sequence[Ledger], prices: PriceList, zone: tzinfo) -> list[Charge]:
    """One charge per day, model, branch and source. `sharers` are the sessions with a message in common."""
    merged: dict[tuple[date, str, str, str], Charge] = {}
    for charge in (*_reported(ledger, prices, zone), *_estimated(ledger, sharers, prices, zone)):
        same = merged.setdefault((charge.day, charge.model, charge.branch, charge.source), charge)
        if same is not charge:
            same.add(charge.tokens)
            same.cost = None if same.cost is None or charge.cost is None else same.cost + charge.cost
            same.lower_bound |= charge.lower_bound
    return list(merged.values())


def _reported(ledger: Ledger, prices: PriceList, zone: tzinfo) -> Iterator[Charge]:
    superseded = {result.follows for result in ledger.results}
    for result in ledger.results:
        if result.key in superseded:
            continue
        named = [ledger.messages[key] for key in result.messages if key in ledger.messages]
        at = max((message.at for message in named if message.at), default=ledger.started_at)
        branch = max((message.branch for message in named), default="")
        for total in result.models:
            tokens = Tokens(total.input, total.output, total.cache_write, 0, total.cache_read)
            cost, source = total.exact_cost, REPORTED
            if cost is None:
                # A total says nothing of each message's size, so the lowest tier applies.
                rates = prices.rates(total.model, at, context=0)
                cost, source = (rates.cost(tokens), ESTIMATED) if rates else (None, UNPRICED)
            yield Charge(_day(at // QUARTER_HOUR, zone), total.model, branch, source, tokens, cost)


def _estimated(
    ledger: Ledger, sharers: Sequence[Ledger], prices: PriceList, zone: tzinfo
) -> Iterator[Charge]:
    """Messages with the same rates are added up first and priced once."""
    groups: dict[tuple[date, str, str, Rates | None], list[MessageReport]] = defaultdict(list)
    for message in _own_messages(ledger, sharers):
        at = message.at or ledger.started_at
        rates = prices.rates(message.model, at, message.input + message.cache_write + message.cache_read)
        groups[_day(at // QUARTER_HOUR, zone), message.model, message.branch, rates].append(message)
    for (day, model, branch, rates), messages in groups.items():
        charge = Charge(day, model, branch, ESTIMATED if rates else UNPRICED)
        for message in messages:
            charge.add(message)
        charge.cost = rates.cost(charge.tokens) if rates else None
        charge.lower_bound = not all(message.finished for message in messages)
        yield charge


def _own_messages(ledger: Ledger, sharers: Sequence[Ledger]) -> list[MessageReport]:
    """Those that no result line accounts for, and that no earlier session holds."""
    own = dict(ledger.messages)
    for other in sharers:
        for key in own.keys() & other.messages.keys():
            if other.precedes(ledger):
                del own[key]
            else:
                own[key] = own[key].merge(other.messages[key])
    for holder in (ledger, *sharers):
        for key in _accounted_for(holder):
            own.pop(key, None)
    return list(own.values())


def _accounted_for(ledger: Ledger) -> set[str]:
    keys: set[str] = set()
    for result in ledger.results:
        if not result.models:
            continue
        if not result.messages and not result.follows:
            return set(ledger.messages)  # A result saved alone stands for its whole session.
        keys.update(result.messages)
        # The same run's own transcript has messages that its stream leaves out, such as a subagent's.
        times = [at for key in result.messages if key in ledger.messages and (at := ledger.messages[key].at)]
        first, last = min(times, default=0), max(times, default=0)
        unstreamed = (message for message in ledger.messages.values() if not message.streamed)
        keys.update(message.key for message in unstreamed if message.at and first <= message.at <= last)
    return keys


@lru_cache(maxsize=4096)
def _day(quarter: int, zone: tzinfo) -> date:
    """Every time zone's midnight falls on a quarter of an hour."""
    return datetime.fromtimestamp(quarter * QUARTER_HOUR, zone).date()
