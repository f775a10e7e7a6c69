"""What tokens cost. genai-prices is asked once per model and day, as once per message is too slow."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Any

from learnings.agents.transcripts.usage import FAST

DAY = 24 * 60 * 60
MILLION = 1_000_000
# genai-prices has no fast rate for these. The factor is the one that LiteLLM and ccusage use.
FAST_FACTORS = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}


@dataclass(slots=True)
class Tokens:
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """A part of `cache_write`."""
    cache_read: int = 0
    searches: int = 0


@dataclass(frozen=True, eq=False)
class Rates:
    """Dollars per million tokens, and per thousand web searches."""

    input: Decimal
    output: Decimal
    cache_write: Decimal
    cache_write_1h: Decimal
    cache_read: Decimal
    searches: Decimal = Decimal(0)

    def cost(self, tokens: Tokens) -> Decimal:
        per_million = (
            tokens.input * self.input
            + tokens.output * self.output
            + (tokens.cache_write - tokens.cache_write_1h) * self.cache_write
            + tokens.cache_write_1h * self.cache_write_1h
            + tokens.cache_read * self.cache_read
        )
        return per_million / MILLION + tokens.searches * self.searches / 1000


Tiers = tuple[tuple[int, Rates], ...]


class PriceList:
    def __init__(self, own_rates: Mapping[str, Rates]) -> None:
        """`own_rates` are an admin's prices by model, which stand before the published ones."""
        self.own_rates = own_rates

    def rates(self, model: str, at: int, context: int) -> Rates | None:
        """For a message that read `context` tokens, which decides its tier. None for an unknown model."""
        if own := self.own_rates.get(model):
            return own
        for start, rates in _published(model, at // DAY):
            if context >= start:
                return rates
        return None


@cache
def _published(model: str, day: int) -> Tiers:
    """Each tier's first context size with its rates, the largest first."""
    listed = _listed(model.removesuffix(FAST))
    if listed is None:
        return ()
    moment = datetime.fromtimestamp(day * DAY, UTC)
    prices, factor = listed.get_prices(moment), 1
    if model.endswith(FAST):
        fast = listed.get_prices(moment, {"speed": "fast"})
        if fast == prices and listed.id not in FAST_FACTORS:
            return ()
        prices, factor = fast, FAST_FACTORS[listed.id] if fast == prices else 1
    per_million = {field.name: getattr(prices, f"{field.name}_mtok") for field in fields(Rates)[:-1]}
    starts = {tier.start + 1 for price in per_million.values() for tier in getattr(price, "tiers", ())}
    searches = prices.web_searches_kcount or Decimal(0)
    return tuple(
        (start, _rates(per_million, start, factor, searches)) for start in sorted({0, *starts}, reverse=True)
    )


def _rates(per_million: dict[str, Any], context: int, factor: int, searches: Decimal) -> Rates:
    def rate(price: Any) -> Decimal:
        if isinstance(price, Decimal):
            return price * factor
        reached = [tier.price for tier in price.tiers if context > tier.start]
        return Decimal(reached[-1] if reached else price.base) * factor

    return Rates(
        **{name: rate(price or per_million["input"]) for name, price in per_million.items()},
        searches=searches,
    )


@cache
def _listed(model: str) -> Any:
    """Only Anthropic's list is used: what a gateway charges for another vendor's model cannot be known."""
    # Bedrock and gateways wrap the name, as in us.anthropic.claude-sonnet-4-5-20250929-v1:0.
    named = re.search(r"claude-.*?(?=-v\d+(?::\d+)?$|$)", model.lower())
    if named is None:
        return None
    from genai_prices.data_snapshot import get_snapshot  # Slow to import.

    try:
        return get_snapshot().find_provider_model(named[0].replace(".", "-"), None, "anthropic", None)[1]
    except LookupError:
        return None
