"""Works out sessions' cost from everything known about them, so that the order of imports cannot matter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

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
    groups: dict[tuple[date, str, str, Rates | None], list[MessageReport]] = defaultdict(list)
    for message in messages:
        at = message.at or usage.started_at
        rates = prices.rates(message.model, at, message.read, regional=message.regional) or unlisted
        groups[_day(at // QUARTER_HOUR, zone), message.model, message.branch, rates].append(message)
    for (day, model, branch, rates), group in groups.items():
        tokens = Tokens()
        for message in group:
            tokens.add(message)
        source, cost = (ESTIMATED, rates.cost(tokens)) if rates else (UNPRICED, None)
        unfinished = not all(message.finished for message in group)
        yield Amount(Bucket(day, model, branch), source, tokens, cost, unfinished)


def _shared_out(total: ModelTotal, run: Run, prices: PriceList, zone: tzinfo) -> Iterator[Amount]:
    """Spreads one model's part of a run over the days and branches of its messages, by what they weigh."""
    model, at = without_context_size(total.model), run.result.at or run.usage.started_at
    own = [message for message in run.messages if plain_name(message.model) == plain_name(model)]
    # Some models have no message in any transcript, such as the one that writes titles.
    seen = _merged(_priced(own or run.messages, run.usage, prices, zone, USUAL_PROPORTIONS)) or [
        Amount(Bucket(_day(at // QUARTER_HOUR, zone), model, ""), ESTIMATED, Tokens(), None)
    ]
    weights = [int((part.cost or 0) * BILLION) for part in seen]
    costs = _split(round((total.exact_cost or 0) * BILLION), weights)
    counts = {
        kind: _split(getattr(total, kind), [getattr(part.tokens, kind) for part in seen])
        for kind in ("input", "output", "cache_write", "cache_read")
    }
    for number, part in enumerate(seen):
        bucket = part.bucket if own else part.bucket._replace(model=model)
        tokens = Tokens(**{kind: shares[number] for kind, shares in counts.items()})
        if total.cost_usd is not None and bucket.model not in prices.own_rates:
            yield Amount(bucket, REPORTED, tokens, Decimal(costs[number]) / BILLION)
            continue
        if own:
            tokens.cache_write_1h = min(part.tokens.cache_write_1h, tokens.cache_write)
            tokens.searches = part.tokens.searches
        # A total says nothing of each message's size, so the lowest tier applies.
        rates = prices.rates(bucket.model, at, context=0)
        yield Amount(bucket, ESTIMATED if rates else UNPRICED, tokens, rates.cost(tokens) if rates else None)


def _split(amount: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion to `weights`, which add up to `amount` exactly."""
    weights = weights if any(weights) else [1] * len(weights)
    parts = [amount * weight // sum(weights) for weight in weights]
    parts[weights.index(max(weights))] += amount - sum(parts)
    return parts


def _merged(parts: Iterable[Amount]) -> list[Amount]:
    merged: dict[tuple[Bucket, str], Amount] = {}
    for amount in parts:
        same = merged.setdefault((amount.bucket, amount.source), amount)
        if same is not amount:
            same.tokens.add(amount.tokens)
            same.cost = None if same.cost is None or amount.cost is None else same.cost + amount.cost
            same.lower_bound |= amount.lower_bound
    return [merged[key] for key in sorted(merged)]


@lru_cache(maxsize=4096)
def _day(quarter: int, zone: tzinfo) -> date:
    """Every time zone's midnight falls on a quarter of an hour."""
    return datetime.fromtimestamp(quarter * QUARTER_HOUR, zone).date()
