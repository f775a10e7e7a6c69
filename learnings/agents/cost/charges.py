"""Works out sessions' cost from everything known about them, so that the order of imports cannot matter."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from learnings.agents.cost.model_names import plain_name, without_context_size
from learnings.agents.cost.prices import USUAL_PROPORTIONS, PriceList, Rates, Tokens
from learnings.agents.cost.runs import Ledger, Run, find_runs
from learnings.agents.protocol import MessageReport, ModelTotal

REPORTED, ESTIMATED, UNPRICED = "reported", "estimated", "unpriced"
QUARTER_HOUR = 15 * 60
BILLION = 10**9


class Place(NamedTuple):
    day: date
    model: str
    branch: str


@dataclass(slots=True)
class Charge:
    place: Place
    source: str
    tokens: Tokens
    cost: Decimal | None
    lower_bound: bool = False


def charges(family: Sequence[Ledger], prices: PriceList, zone: tzinfo) -> dict[Ledger, list[Charge]]:
    """For each of some related sessions, one charge per day, model, branch and source."""
    runs, left_over = find_runs(family)
    found: dict[Ledger, list[Charge]] = {ledger: [] for ledger in family}
    for run in runs:
        for total in run.spent:
            found[run.ledger] += _shared_out(total, run, prices, zone)
    owned = defaultdict(list)
    for call in left_over:
        owned[call.owner].append(call.message)
    for ledger, messages in owned.items():
        found[ledger] += _priced(messages, ledger, prices, zone)
    return {ledger: _merged(parts) for ledger, parts in found.items()}


def _priced(
    messages: Iterable[MessageReport],
    ledger: Ledger,
    prices: PriceList,
    zone: tzinfo,
    unlisted: Rates | None = None,
) -> Iterator[Charge]:
    """Messages with the same rates are added up first and priced once."""
    groups: dict[tuple[date, str, str, Rates | None], list[MessageReport]] = defaultdict(list)
    for message in messages:
        at = message.at or ledger.started_at
        rates = prices.rates(message.model, at, message.read, regional=message.regional) or unlisted
        groups[_day(at // QUARTER_HOUR, zone), message.model, message.branch, rates].append(message)
    for (day, model, branch, rates), group in groups.items():
        tokens = Tokens()
        for message in group:
            tokens.add(message)
        source, cost = (ESTIMATED, rates.cost(tokens)) if rates else (UNPRICED, None)
        unfinished = not all(message.finished for message in group)
        yield Charge(Place(day, model, branch), source, tokens, cost, unfinished)


def _shared_out(total: ModelTotal, run: Run, prices: PriceList, zone: tzinfo) -> Iterator[Charge]:
    """Spreads one model's part of a run over the days and branches of its messages, by what they weigh."""
    model, at = without_context_size(total.model), run.result.at or run.ledger.started_at
    own = [message for message in run.messages if plain_name(message.model) == plain_name(model)]
    # Some models have no message in any transcript, such as the one that writes titles.
    seen = _merged(_priced(own or run.messages, run.ledger, prices, zone, USUAL_PROPORTIONS)) or [
        Charge(Place(_day(at // QUARTER_HOUR, zone), model, ""), ESTIMATED, Tokens(), None)
    ]
    weights = [int((part.cost or 0) * BILLION) for part in seen]
    costs = _split(round((total.exact_cost or 0) * BILLION), weights)
    counts = {
        kind: _split(getattr(total, kind), [getattr(part.tokens, kind) for part in seen])
        for kind in ("input", "output", "cache_write", "cache_read")
    }
    for number, part in enumerate(seen):
        place = part.place if own else part.place._replace(model=model)
        tokens = Tokens(**{kind: shares[number] for kind, shares in counts.items()})
        if total.cost_usd is not None and place.model not in prices.own_rates:
            yield Charge(place, REPORTED, tokens, Decimal(costs[number]) / BILLION)
            continue
        if own:
            tokens.cache_write_1h = min(part.tokens.cache_write_1h, tokens.cache_write)
            tokens.searches = part.tokens.searches
        # A total says nothing of each message's size, so the lowest tier applies.
        rates = prices.rates(place.model, at, context=0)
        yield Charge(place, ESTIMATED if rates else UNPRICED, tokens, rates.cost(tokens) if rates else None)


def _split(amount: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion to `weights`, which add up to `amount` exactly."""
    weights = weights if any(weights) else [1] * len(weights)
    parts = [amount * weight // sum(weights) for weight in weights]
    parts[weights.index(max(weights))] += amount - sum(parts)
    return parts


def _merged(parts: Iterable[Charge]) -> list[Charge]:
    merged: dict[tuple[Place, str], Charge] = {}
    for charge in parts:
        same = merged.setdefault((charge.place, charge.source), charge)
        if same is not charge:
            same.tokens.add(charge.tokens)
            same.cost = None if same.cost is None or charge.cost is None else same.cost + charge.cost
            same.lower_bound |= charge.lower_bound
    return [merged[key] for key in sorted(merged)]


@lru_cache(maxsize=4096)
def _day(quarter: int, zone: tzinfo) -> date:
    """Every time zone's midnight falls on a quarter of an hour."""
    return datetime.fromtimestamp(quarter * QUARTER_HOUR, zone).date()
