"""Splits what calls to a model cost by what drove it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from learnings.agents.cost.prices import Rates, Tokens
from learnings.agents.protocol import MessageReport

PAUSE_SECONDS = 5 * 60
"""A longer gap between two calls is a pause. An unused cache usually lasts this long."""
CARRIED_TOKENS = 1000


class CostCause(StrEnum):
    REREADING = "rereading"
    REWRITING = "rewriting"
    MISSES = "misses"
    NEW_CONTEXT = "new_context"
    OUTPUT = "output"
    SUBAGENTS = "subagents"
    OTHER = "other"

    @property
    def label(self) -> str:
        return _WORDS[self][0]

    @property
    def meaning(self) -> str:
        return _WORDS[self][1]


_WORDS = {
    CostCause.REREADING: (
        "Rereading context",
        "Each call reads the conversation so far from the cache.",
    ),
    CostCause.REWRITING: (
        "Rewriting the cache after a pause",
        "An unused cache expires, and the next call pays in full for the conversation so far.",
    ),
    CostCause.MISSES: (
        "Cache misses",
        "The conversation was paid for again with no pause, as when tools, settings or earlier turns change.",
    ),
    CostCause.NEW_CONTEXT: ("New context", "Prompts, files, tool output and summaries, when first read."),
    CostCause.OUTPUT: ("Output", "Replies, thinking and tool calls."),
    CostCause.SUBAGENTS: ("Subagents", "All that their calls cost."),
    CostCause.OTHER: ("Other", "Web searches, and reported cost for which the transcript has no call."),
}
CAUSE_COLUMNS: dict[CostCause, str] = {
    cause: f"{cause}_usd" for cause in CostCause if cause is not CostCause.OTHER
}
"""`OTHER` has no column. It is what these leave of the cost."""

Split = dict[CostCause, Decimal]
ColdStarts = Mapping[str, tuple[CostCause, int]]
"""By key, the calls that found no cache of their conversation: why, and the tokens paid for again."""


@dataclass(frozen=True)
class CauseRow:
    name: CostCause
    label: str
    cost_usd: Decimal
    share: Decimal


def cause_rows(stored: Mapping[str, Any]) -> list[CauseRow]:
    """From `cost_usd` and the causes' columns. The rows add up to that cost; an unknown one has none."""
    if (cost := stored["cost_usd"]) is None:
        return []
    split = {cause: stored[column] or Decimal(0) for cause, column in CAUSE_COLUMNS.items()}
    split[CostCause.OTHER] = cost - sum(split.values())
    return [CauseRow(cause, cause.label, part, round(part / (cost or 1), 4)) for cause, part in split.items()]


class Calls(NamedTuple):
    """Messages with the same rates, either all of the main thread or all of subagents."""

    messages: Sequence[MessageReport]
    tokens: Tokens
    rates: Rates | None

    def split(self, cold: ColdStarts) -> Split:
        if self.rates is None:
            return {}
        if self.messages[0].thread:
            return {CostCause.SUBAGENTS: self.rates.cost(self.tokens)}
        parts = split_by_kind(self.tokens, self.rates)
        for message in (one for one in self.messages if one.key in cold):
            cause, lost = cold[message.key]
            again = self.rates.cost(_uncached(message, lost))
            parts[CostCause.NEW_CONTEXT] -= again
            parts[cause] = parts.get(cause, 0) + again
        return parts

    def carrying(self, cold: ColdStarts) -> Decimal | None:
        """What they would pay for CARRIED_TOKENS more at the start of their context."""
        uncached = [one for one in self.messages if one.key in cold or not one.cache_read]
        tokens = Tokens.of(_uncached(one, CARRIED_TOKENS) for one in uncached)
        tokens.cache_read = CARRIED_TOKENS * (len(self.messages) - len(uncached))
        return self.rates.cost(tokens) if self.rates else None


def split_by_kind(tokens: Tokens, rates: Rates) -> Split:
    """The split as far as the kinds of tokens tell it."""
    uncached = Tokens(tokens.input, cache_write=tokens.cache_write, cache_write_1h=tokens.cache_write_1h)
    return {
        CostCause.REREADING: rates.cost(Tokens(cache_read=tokens.cache_read)),
        CostCause.NEW_CONTEXT: rates.cost(uncached),
        CostCause.OUTPUT: rates.cost(Tokens(output=tokens.output)),
        CostCause.OTHER: rates.cost(Tokens(searches=tokens.searches)),
    }


def place(message: MessageReport) -> tuple[int, int]:
    """Orders a thread's messages. Within one second, or with no time, a later message has read more."""
    return message.at or 0, message.read


def cold_starts(messages: Collection[MessageReport]) -> ColdStarts:
    """They include a thread's first call and the first after a compaction, which pay for nothing again."""
    cold = {}
    has_a_cache = any(message.cache_read or message.cache_write for message in messages)
    last: dict[tuple[str, str], MessageReport] = {}  # Each model has a cache of its own.
    for message in sorted(messages, key=place):
        cache = message.thread or "", message.model
        before, last[cache] = last.get(cache), message
        if before is None or message.compacted:
            cold[message.key] = CostCause.NEW_CONTEXT, 0
            continue
        # Every call pays again for what follows the last cached block, so a few tokens say nothing.
        if not has_a_cache or message.cache_read * 10 >= before.read * 9:
            continue
        lost = min(before.read, message.read) - message.cache_read
        if before.at and (message.at or 0) - before.at > PAUSE_SECONDS:
            cold[message.key] = CostCause.REWRITING, lost
        elif message.at and message.read >= before.read:  # Else `before` may be of another conversation.
            cold[message.key] = CostCause.MISSES, lost
    return cold


def shares(amount: int, weights: Sequence[int]) -> list[int]:
    """Whole parts in proportion to `weights`, which add up to `amount` exactly."""
    weights = weights if any(weights) else [1] * len(weights)
    parts = [amount * weight // sum(weights) for weight in weights]
    parts[weights.index(max(weights))] += amount - sum(parts)
    return parts


def _uncached(message: MessageReport, count: int) -> Tokens:
    """That many tokens, of the kinds in which the message paid for what it did not read from the cache."""
    written = min(count, message.cache_write)
    return Tokens(count - written, cache_write=written, cache_write_1h=min(written, message.cache_write_1h))
