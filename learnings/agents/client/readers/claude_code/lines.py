"""The few fields of a transcript line that matter. msgspec skips the rest without building it."""

from typing import Annotated

import msgspec
from msgspec import Meta, Raw, Struct, field

from learnings.agents.client.readers.events import NOTHING
from learnings.agents.protocol import Count, Dollars, Name


class CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None


class ServerToolUse(Struct, gc=False):
    web_search_requests: Count | None = None


class Usage(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation: CacheCreation | None = None
    server_tool_use: ServerToolUse | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: "list[Usage] | None" = None
    # Only an iteration has these two.
    type: str | None = None
    model: str | None = None


class Block(Struct, gc=False):
    """`input` and `content` are most of a transcript's bytes, so they stay undecoded until a call fails."""

    type: str = ""
    id: Name | None = None
    name: Name | None = None
    input: Raw = NOTHING
    tool_use_id: Name | None = None
    content: Raw = NOTHING
    is_error: bool | None = None
    text: Raw = NOTHING


class Message(Struct, gc=False):
    id: Annotated[str, Meta(max_length=180)] | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    content: list[Block | str] | str | None = None


class ModelUsage(Struct, rename="camel"):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cost_usd: Dollars | None = field(default=None, name="costUSD")
    cost_basis: str | None = None
    context_window: int | None = None


class Denial(Struct):
    tool_use_id: Name | None = None


class Progress(Struct, gc=False):
    type: str | None = None
    agent: str | None = field(default=None, name="agentId")
    message: "Line | str | None" = None


class Line(Struct, gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: Name | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    message: Message | str | None = None
    # Interactive transcripts
    interactive_session: Name | None = field(default=None, name="sessionId")
    branch: str | None = field(default=None, name="gitBranch")
    agent: str | None = field(default=None, name="agentId")
    sidechain: bool | None = field(default=None, name="isSidechain")
    is_meta: bool | None = field(default=None, name="isMeta")
    is_compact_summary: bool | None = field(default=None, name="isCompactSummary")
    advisor_model: str | None = field(default=None, name="advisorModel")
    pull_request: int | str | None = field(default=None, name="prNumber")
    pull_request_repository: str | None = field(default=None, name="prRepository")
    data: Progress | str | None = None
    interactive_request: str | None = field(default=None, name="requestId")
    ai_title: Raw = field(default=NOTHING, name="aiTitle")
    custom_title: Raw = field(default=NOTHING, name="customTitle")
    # Cost-state lines
    total_cost: Dollars | None = field(default=None, name="totalCostUSD")
    cost_is_guessed: bool | None = field(default=None, name="hasUnknownModelCost")
    start_time: float | str | None = field(default=None, name="startTime")
    # Streams and action files
    session_id: Name | None = None
    parent_tool_use_id: str | None = None
    request_id: str | None = None
    model: str | None = None
    claude_code_version: str | None = None
    written_at: str | None = None
    is_error: bool | None = None
    duration_ms: float | None = None
    total_cost_usd: Dollars | None = None
    usage: Usage | None = None
    model_usage: dict[str, ModelUsage] | None = field(default=None, name="modelUsage")
    model_usage_since_last_result: dict[str, ModelUsage] | None = None
    permission_denials: list[Denial] | None = None


decode_line = msgspec.json.Decoder(Line, strict=False).decode

READ_TYPES = frozenset({"assistant", "user", "system", "result", "progress", "pr-link", "cost-state"})
COMPACTION = "compact_boundary"
READ_SUBTYPES = ("init", COMPACTION)
"""Of system lines."""
# Bookkeeping that names no session, and that can be all there is in a file.
SESSIONLESS_TYPES = frozenset({"summary", "file-history-snapshot"})
