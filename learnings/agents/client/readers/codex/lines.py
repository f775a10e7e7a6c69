"""The few fields of a rollout's line that matter. msgspec skips the rest without building it."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from learnings.agents.client.readers.events import NOTHING
from learnings.agents.protocol import Count, Name


class Usage(Struct, frozen=True, gc=False):
    """`input_tokens` includes those of the cache, and `output_tokens` includes reasoning."""

    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class Totals(Usage, frozen=True):
    """A long thread can pass the limit for one call."""

    input_tokens: int = 0
    cached_input_tokens: int = 0


class TokenCount(Struct, gc=False):
    total_token_usage: Totals | None = None
    last_token_usage: Usage | None = None


class Git(Struct, gc=False):
    branch: str | None = None
    repository_url: str | None = None


class Sandbox(Struct, gc=False):
    type: str = ""
    mode: str = ""
    """The first name of `type`."""
    network_access: bool | str = False


class Settings(Struct, gc=False):
    service_tier: str | None = None


class Item(Struct, gc=False):
    """What newer versions write when a step of a turn is complete."""

    type: str = ""
    id: Name = ""
    content: Raw = NOTHING
    command: Raw = NOTHING
    cwd: str | None = None
    aggregated_output: Raw = NOTHING
    exit_code: int | None = None
    status: str | None = None
    changes: dict[str, Raw] | None = None


class Payload(Struct, gc=False):
    type: str = ""
    # session_meta
    id: Name | None = None
    session_id: Name | None = None
    forked_from_id: Name | None = None
    parent_thread_id: Name | None = None
    history_base: Raw = NOTHING
    source: Any = None
    git: Git | None = None
    cwd: str | None = None
    # turn_context, task_started and thread_settings_applied
    turn_id: Name | None = None
    model: str | None = None
    sandbox_policy: Sandbox | str | None = None
    thread_settings: Settings | None = None
    # token_usage_record and token_count
    response_id: str | None = None
    usage: Usage | None = None
    thread_token_usage: Totals | None = None
    info: TokenCount | None = None
    # Calls and their results
    call_id: Name | None = None
    name: str | None = None
    arguments: Raw = NOTHING
    input: Raw = NOTHING
    action: Raw = NOTHING
    output: Raw = NOTHING
    item: Item | None = None
    # What the person did
    message: Raw = NOTHING
    role: str | None = None
    content: Raw = NOTHING
    reason: str | None = None


class Line(Payload, gc=False):
    """Until September 2025 a line had no `payload`, and was its own."""

    timestamp: str | float | None = None
    payload: Payload | None = None


decode_line = msgspec.json.Decoder(Line, strict=False).decode

CALLS = frozenset({"function_call", "custom_tool_call", "local_shell_call"})
OUTPUTS = frozenset({"function_call_output", "custom_tool_call_output"})
READ_TYPES = frozenset(
    {"session_meta", "turn_context", "task_started", "task_complete", "token_usage_record", "token_count"}
    | {
        "compacted",
        "item_completed",
        "user_message",
        "turn_aborted",
        "thread_settings_applied",
        *CALLS,
        *OUTPUTS,
    }
)
