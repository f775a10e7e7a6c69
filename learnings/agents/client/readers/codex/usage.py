"""Counts each of a thread's calls to the model once, in whichever ways the rollout states it."""

from operator import add

from msgspec import Struct
from msgspec.structs import astuple

from core.text.checksums import digest
from learnings.agents.client.readers.codex.lines import Payload, TokenCount, Totals, Usage
from learnings.agents.protocol import MAX_COUNT, MessageReport


class Meter(Struct, gc=False):
    """Newer versions write a `token_usage_record` for a call, and then the `token_count` that all write."""

    total: Totals = Totals()
    is_counted: bool = False
    """Whether the next rise of the total has been counted already."""

    def record(self, record: Payload) -> tuple[str, Usage] | None:
        """The call's key and tokens. The key holds the total too, since some gateways repeat an id."""
        if record.usage is None:
            return None
        self.is_counted = True
        total = astuple(record.thread_token_usage or record.usage)
        return digest(f"{record.response_id or record.turn_id} {total}"), record.usage

    def count(self, info: TokenCount, scope: str) -> tuple[str, Usage] | None:
        """A total has no id. `scope` tells it from the same total in an unrelated session."""
        before, last = self.total, info.last_token_usage
        total = info.total_token_usage or Totals(*map(add, astuple(before), astuple(last or Usage())))
        if total == before:
            return None
        was_counted, self.total, self.is_counted = self.is_counted, total, False
        if was_counted:
            return None
        return digest(f"{scope} {astuple(total)}"), last or _rise(before, total)


def message_report(key: str, model: str, used: Usage, at: int | None, branch: str) -> MessageReport:
    cache_read = min(used.cached_input_tokens, used.input_tokens)
    cache_write = min(used.cache_write_input_tokens, used.input_tokens - cache_read)
    fresh = used.input_tokens - cache_read - cache_write
    return MessageReport(
        key, model, at, branch, fresh, used.output_tokens, cache_write, cache_read=cache_read, finished=True
    )


def _rise(before: Totals, total: Totals) -> Usage:
    """A total that has fallen started again from nothing."""
    start = before if total.input_tokens >= before.input_tokens else Totals()
    pairs = zip(astuple(total), astuple(start), strict=True)
    return Usage(*(min(max(now - then, 0), MAX_COUNT) for now, then in pairs))
