"""Works out sessions' cost from everything known about them, so that the order of imports cannot matter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from learnings.agents.cost.causes import Calls, ColdStarts, CostCause, Split, shares, split_by_kind
from learnings.agents.cost.prices import (
    USUAL_PROPORTIONS,
    PriceList,
    Rates,
    Tokens,
    plain_name,
    without_context_size,
)
from learnings.agents.cost.runs import Run, SessionUsage, find_runs
from learnings.agents.protocol import MessageReport, ModelTotal

REPORTED, ESTIMATED, UNPRICED = "reported", "estimated", "unpriced"
QUARTER_HOUR = 15 * 60
BILLION = 10**9


class Bucket(NamedTuple):
    day: date
    model: str
    branch: str


@dataclass(slots=True)
class Amount:
    """What a session used in one bucket. It is stored as a Charge."""

    bucket: Bucket
    source: str
    tokens: Tokens
    cost: Decimal | None
    lower_bound: bool = False
    calls: list[Calls] = field(default_factory=list)
    """The messages that it pays for, at the rates that they come to."""
    unseen: list[Split] = field(default_factory=list)
    """What a reported total has beyond those messages."""

    def split(self, cold: ColdStarts) -> Split:
        """Its cost by cause, in whole billionths of a dollar that add up to the cost as it is stored."""
        if self.cost is None:
            return {}
        parts = [*self.unseen, *(calls.split(cold) for calls in self.calls)]
        weights = [round(sum(part.get(cause, 0) for part in parts) * BILLION) for cause in CostCause]
        billionths = shares(round(self.cost * BILLION), weights) if any(weights) else []
        return {cause: Decimal(part) / BILLION for cause, part in zip(CostCause, billionths, strict=False)}


def amounts_of(
    family: Sequence[SessionUsage], prices: PriceList, zone: tzinfo
) -> dict[SessionUsage, list[Amount]]:
    """One amount per session, day, model, branch and source. `family` is a session with its forks."""
    runs, left_over = find_runs(family)
    found: dict[SessionUsage, list[Amount]] = {usage: [] for usage in family}
    for run in runs:
        for total in run.spent:
            found[run.usage] += _shared_out(total, run, prices, zone)
    owned = defaultdict(list)
    for call in left_over:
        owned[call.owner].append(call.message)
    for usage, messages in owned.items():
        found[usage] += _priced(messages, usage, prices, zone)
    return {usage: _merged(parts) for usage, parts in found.items()}


def _priced(
    messages: Iterable[MessageReport],
    usage: SessionUsage,
    prices: PriceList,
    zone: tzinfo,
    unlisted: Rates | None = None,
) -> Iterator[Amount]:
    """Messages with the same rates are added up first and priced once."""
    groups: dict[tuple[date, str, str, Rates | None, bool], list[MessageReport]] = defaultdict(list)
    for message in messages:
        at = message.at or usage.started_at
        rates = prices.rates(message.model, at, message.read, regional=message.regional) or unlisted
        day = _day(at // QUARTER_HOUR, zone)
        groups[day, message.model, message.branch, rates, not message.thread].append(message)
    for (day, model, branch, rates, _), group in groups.items():
        tokens = Tokens.of(group)
        source, cost = (ESTIMATED, rates.cost(tokens)) if rates else (UNPRICED, None)
        unfinished = not all(message.finished for message in group)
        yield Amount(
            Bucket(day, model, branch), source, tokens, cost, unfinished, [Calls(group, tokens, rates)]
        )


def _shared_out(total: ModelTotal, run: Run, prices: PriceList, zone: tzinfo) -> Iterator[Amount]:
    """Spreads one model's part of a run over the days and branches of its messages, by what they weigh."""
    model, at = without_context_size(total.model), run.result.at or run.usage.started_at
    own = [message for message in run.messages if plain_name(message.model) == plain_name(model)]
    # Some models have no message in any transcript, such as the one that writes titles.
    seen = _merged(_priced(own or run.messages, run.usage, prices, zone, USUAL_PROPORTIONS)) or [
        Amount(Bucket(_day(at // QUARTER_HOUR, zone), model, ""), ESTIMATED, Tokens(), None)
    ]
    weights = [int((part.cost or 0) * BILLION) for part in seen]
    costs = shares(round((total.exact_cost or 0) * BILLION), weights)
    counts = {
        kind: shares(getattr(total, kind), [getattr(part.tokens, kind) for part in seen])
        for kind in ("input", "output", "cache_write", "cache_read")
    }
    for number, part in enumerate(seen):
        bucket = part.bucket if own else part.bucket._replace(model=model)
        tokens = Tokens(**{kind: parts[number] for kind, parts in counts.items()})
        # A total says nothing of each message's size, so the lowest tier applies.
        rates = prices.rates(bucket.model, at, context=0)
        if own:
            tokens.cache_write_1h = min(part.tokens.cache_write_1h, tokens.cache_write)
            tokens.searches = part.tokens.searches
        if total.cost_usd is not None and bucket.model not in prices.own_rates:
            amount = Amount(bucket, REPORTED, tokens, Decimal(costs[number]) / BILLION)
        else:
            cost = rates.cost(tokens) if rates else None
            amount = Amount(bucket, ESTIMATED if rates else UNPRICED, tokens, cost)
        _explain(amount, part if own else None, rates or USUAL_PROPORTIONS, has_transcript=bool(run.messages))
        yield amount


def _explain(amount: Amount, seen: Amount | None, rates: Rates, *, has_transcript: bool) -> None:
    """Gives a part of a total its messages, and says what the rest was. Both are scaled to its cost."""
    rest = amount.tokens.less(seen.tokens) if seen else amount.tokens
    unseen = split_by_kind(rest, rates)
    if has_transcript:
        # A stream's messages lack most of their output. Whatever else is missing was other calls.
        output = unseen[CostCause.OUTPUT] if seen and seen.lower_bound else Decimal(0)
        unseen = {CostCause.OUTPUT: output, CostCause.OTHER: rates.cost(rest) - output}
    listed = rates.cost(rest) + ((seen and seen.cost) or 0)
    factor = amount.cost / listed if amount.cost and listed else Decimal(0)
    amount.unseen = [{cause: part * factor for cause, part in unseen.items()}]
    for calls in seen.calls if seen else ():
        scaled = calls.rates.times(factor) if calls.rates and amount.cost is not None else None
        amount.calls.append(calls._replace(rates=scaled))


def _merged(parts: Iterable[Amount]) -> list[Amount]:
    merged: dict[tuple[Bucket, str], Amount] = {}
    for amount in parts:
        same = merged.setdefault((amount.bucket, amount.source), amount)
        if same is not amount:
            same.tokens = Tokens.of([same.tokens, amount.tokens])
            same.cost = None if same.cost is None or amount.cost is None else same.cost + amount.cost
            same.lower_bound |= amount.lower_bound
            same.calls += amount.calls
            same.unseen += amount.unseen
    return [merged[key] for key in sorted(merged)]


@lru_cache(maxsize=4096)
def _day(quarter: int, zone: tzinfo) -> date:
    """Every time zone's midnight falls on a quarter of an hour."""
    return datetime.fromtimestamp(quarter * QUARTER_HOUR, zone).date()
