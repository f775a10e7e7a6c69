"""What tokens cost, under any of the names that Bedrock, Vertex and gateways give a model."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, fields, replace
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from operator import attrgetter
from typing import Any

from learnings.agents.protocol import MessageReport

DAY = 24 * 60 * 60
MILLION = 1_000_000
# genai-prices has no fast rate for these. The factor is the one that LiteLLM and ccusage use.
FAST_FACTORS = {"claude-opus-4-6": 6, "claude-opus-4-7": 6}
REGIONAL_FACTOR = Decimal("1.1")
FAST = "-fast"
"""Added to a model's name for fast mode, which has rates of its own."""
FAST_TIER = {"speed": "fast", "service_tier": "priority"}
"""Anthropic's name for it, and OpenAI's."""

CONTEXT_SIZE = re.compile(r"\[\w+\]")
# As in us.anthropic.claude-sonnet-4-5-20250929-v1:0, claude-opus-5@default or anthropic--claude-4.6-sonnet.
WRAPPED = re.compile(r"claude-.*?(?=(?:-\d{8})?(?:-v\d+(?::\d+)?)?(?:[@:].*)?$)")
VERSION_FIRST = re.compile(r"claude-([4-9](?:-\d)?)-([a-z]+)$")
OPENAI = re.compile(r"gpt-(?!oss)|codex-|o\d")
"""`gpt-oss` runs anywhere, often for nothing."""
REGIONAL = re.compile(r"(?:^|/)(?!global\.)[a-z-]+\.anthropic\.")


@dataclass(slots=True)
class Tokens:
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """A part of `cache_write`."""
    cache_read: int = 0
    searches: int = 0

    @classmethod
    def of(cls, parts: Iterable["MessageReport | Tokens"]) -> "Tokens":
        return cls(*map(sum, zip(*map(_COUNTS, parts), strict=True)))

    def less(self, part: "Tokens") -> "Tokens":
        rest = Tokens(*(max(all_ - some, 0) for all_, some in zip(_COUNTS(self), _COUNTS(part), strict=True)))
        return replace(rest, cache_write_1h=min(rest.cache_write_1h, rest.cache_write))


_COUNTS = attrgetter(*(field.name for field in fields(Tokens)))


@dataclass(frozen=True, eq=False)
class Rates:
    """Dollars per million tokens, and per thousand web searches."""

    input: Decimal
    output: Decimal
    cache_write: Decimal
    cache_write_1h: Decimal
    cache_read: Decimal
    searches: Decimal = Decimal(0)

    def times(self, factor: Decimal) -> "Rates":
        return Rates(*(rate * factor for rate in astuple(self)))

    def cost(self, tokens: Tokens | MessageReport) -> Decimal:
        per_million = (
            tokens.input * self.input
            + tokens.output * self.output
            + (tokens.cache_write - tokens.cache_write_1h) * self.cache_write
            + tokens.cache_write_1h * self.cache_write_1h
            + tokens.cache_read * self.cache_read
        )
        return per_million / MILLION + tokens.searches * self.searches / 1000


Tiers = tuple[tuple[int, Rates], ...]

USUAL_PROPORTIONS = Rates(*map(Decimal, ("1", "5", "1.25", "2", "0.1")))
"""What most models charge for each kind of token, if their input costs 1."""

# Models that are newer than genai-prices' list. That list wins once it has them.
NEWER_MODELS = {
    "claude-opus-5-6": ("4", "20", "5", "8", "0.20"),
    "claude-sonnet-5-6": ("2", "10", "2.50", "4", "0.10"),
}
WEB_SEARCHES = Decimal(10)


class PriceList:
    def __init__(self, own_rates: Mapping[str, Rates]) -> None:
        """`own_rates` are an admin's prices by model, which override the published ones."""
        self.own_rates = own_rates

    def rates(self, model: str, at: int, context: int, *, regional: bool = False) -> Rates | None:
        """For a message that read `context` tokens, which decides its tier. None for an unknown model."""
        if own := self.own_rates.get(model):
            return own
        for start, rates in _published(model, at // DAY, regional):
            if context >= start:
                return rates
        return None


@cache
def _published(model: str, day: int, regional: bool) -> Tiers:
    """Each tier's first context size with its rates, the largest first. Asking per message is too slow."""
    name, is_fast = plain_name(model), model.endswith(FAST)
    factor = REGIONAL_FACTOR if regional or is_regional(model) else Decimal(1)
    listed = _listed(name)
    if listed is None:
        if is_fast or name not in NEWER_MODELS:
            return ()
        stated = [Decimal(rate) * factor for rate in NEWER_MODELS[name]]
        return ((0, replace(Rates(*stated), searches=WEB_SEARCHES)),)
    moment = datetime.fromtimestamp(day * DAY, UTC)
    prices = listed.get_prices(moment)
    if is_fast:
        if (fast := listed.get_prices(moment, FAST_TIER)) != prices:
            prices = fast
        elif listed.id in FAST_FACTORS:
            factor *= FAST_FACTORS[listed.id]
        elif (fast := listed.get_prices(now := datetime.now(UTC), FAST_TIER)) != listed.get_prices(now):
            prices = fast  # The list dates OpenAI's fast rates from when it learned of them.
        else:
            return ()
    per_million = {field.name: getattr(prices, f"{field.name}_mtok") for field in fields(Rates)[:-1]}
    starts = {tier.start + 1 for price in per_million.values() for tier in getattr(price, "tiers", ())}
    searches = prices.web_searches_kcount or Decimal(0)
    return tuple(
        (start, _rates(per_million, start, factor, searches)) for start in sorted({0, *starts}, reverse=True)
    )


def _rates(per_million: dict[str, Any], context: int, factor: Decimal, searches: Decimal) -> Rates:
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
def _listed(name: str) -> Any:
    """Only Anthropic's and OpenAI's lists are used: what a gateway charges for other models is not known."""
    vendor = "anthropic" if name.startswith("claude-") else "openai" if OPENAI.match(name) else None
    if vendor is None:
        return None
    from genai_prices.data_snapshot import get_snapshot  # Slow to import.

    try:
        return get_snapshot().find_provider_model(name, None, vendor, None)[1]
    except LookupError:
        return None


def without_context_size(model: str) -> str:
    """Claude Code's totals say `claude-opus-5[1m]` where its messages say `claude-opus-5`."""
    return CONTEXT_SIZE.sub("", model)


@cache
def plain_name(model: str) -> str:
    """Anthropic's own name for the model, with no date. Another vendor's name stays as it is."""
    name = without_context_size(model.lower()).removesuffix(FAST)
    found = WRAPPED.search(name)
    return VERSION_FIRST.sub(r"claude-\2-\1", found[0].replace(".", "-")) if found else name


def is_regional(model: str) -> bool:
    """Whether it is a Bedrock name that keeps requests in one region, such as `eu.anthropic.claude-…`."""
    return REGIONAL.search(model) is not None
