"""Turns the lines of a Codex rollout into events."""

import re
from functools import cached_property
from typing import Any
from urllib.parse import unquote

import msgspec
from msgspec import Raw, Struct, field

from learnings.agents.client.readers.codex import branches, tools
from learnings.agents.client.readers.codex.lines import (
    CALLS,
    OUTPUTS,
    READ_TYPES,
    Item,
    Line,
    Payload,
    Sandbox,
    Usage,
    decode_line,
)
from learnings.agents.client.readers.codex.tools import Confinement, Output
from learnings.agents.client.readers.codex.usage import Meter, message_report
from learnings.agents.client.readers.events import (
    INTERRUPTION,
    MAIN_THREAD,
    MODEL_CHARS,
    NOTHING,
    UNKNOWN_MODEL,
    Call,
    CallResult,
    Compaction,
    Event,
    Place,
    Turn,
    decode_raw,
    seconds,
    text_of,
)
from learnings.agents.cost.prices import FAST
from learnings.agents.protocol import NAME_CHARS, Agent

TIMED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}(?=-7)")
"""A UUID of version 7 starts with the time at which it was made."""
SLUG = re.compile(r"[:/]([\w.-]+/[\w.-]+?)(?:\.git)?/?$")
FROM_A_SCRIPT = "exec-"
"""Starts the id of a command or patch that the model ran from JavaScript. Only its item tells of it."""
REQUEST_HEADING = "## My request for Codex:"
"""Editors put the open files and the selection before it."""
SANDBOXES = ("read-only", "workspace-write")
CONTROL_C = "\x03"


class Waiting(Struct, gc=False):
    """A call that has no result yet."""

    key: str
    tool: str
    confinement: Confinement
    is_cancelled: bool = False
    targets: list[str] = []
    """The branches that it may switch to."""


class CodexReader(Struct, tag=True, dict=True):
    """Its fields are saved between two reads of a growing file. A rollout holds one thread."""

    session: str = ""
    thread: str = MAIN_THREAD
    folder: str = ""
    branch: str = ""
    slug: str = ""
    at: int | None = None
    model: str = ""
    is_fast: bool = False
    confinement: Confinement = Confinement.NONE
    origin: str = ""
    """The id of the earliest thread that this one is known to be a fork of, or its own."""
    fork: str = ""
    """Its own id, if it is a fork."""
    turn: str = ""
    is_copy: bool = False
    """Whether the lines being read were copied from the parent, as forks of some versions begin."""
    meter: Meter = field(default_factory=Meter)
    replies: int = 0
    replied_at: int | None = None
    """Old versions count a reply's tokens only once its calls have ended."""
    waiting: dict[str, Waiting] = {}
    """By the id of the call whose output will tell of it: its own, or a poll's."""
    running: dict[str, Waiting] = {}
    """By process id."""

    saw_bookkeeping = False
    decode = staticmethod(decode_line)

    @staticmethod
    def unread(value: dict[str, Any]) -> Line | None:
        payload = value.get("payload")
        kind = payload.get("type", value["type"]) if isinstance(payload, dict) else value["type"]
        return None if isinstance(kind, str) and kind in READ_TYPES else Line(type="unread")

    def events(self, line: Line, number: int) -> list[Event]:
        payload = line.payload or line
        kind = payload.type or line.type
        if kind not in READ_TYPES:
            if line.payload or not (line.role == "user" or (line.id and not kind)):
                return []
            kind = "user_message" if kind else "session_meta"
        if kind == "session_meta":
            self._start(payload)
        elif kind in ("turn_context", "task_started"):
            self._start_turn(payload)
        elif payload.thread_settings:
            self.is_fast = payload.thread_settings.service_tier in ("priority", "fast")
        if not self.session:
            return []
        if self.is_copy:
            if payload.info:
                self.meter.count(payload.info, "")
            return []
        if line.timestamp:
            self.at = seconds(line.timestamp) or self.at
        place = Place(self.session, self.folder, self.branch, self.at, False, number, Agent.CODEX, self.slug)
        return [place, *self._events(kind, payload, number)]

    def _events(self, kind: str, payload: Payload, number: int) -> list[Event]:
        if kind in OUTPUTS:
            waiting = self.waiting.pop(payload.call_id or "", None)
            return self._result(waiting, tools.read_output(payload.output)) if waiting else []
        if kind in CALLS:
            return self._call(payload, number)
        if kind == "token_count" and payload.info:
            return self._message(self.meter.count(payload.info, f"{self.origin} {self.turn}"), None)
        if kind == "token_usage_record":
            return self._message(self.meter.record(payload), payload.model)
        if kind == "item_completed" and payload.item:
            return self._item(payload.item, number)
        if kind == "user_message":
            return self._typed(text_of(payload.message) or text_of(payload.content))
        if kind == "turn_aborted" and payload.reason == "interrupted":
            return self._typed(f"{INTERRUPTION}]")
        return [Compaction(self.thread)] if kind == "compacted" else []

    def _start(self, meta: Payload) -> None:
        """A later `session_meta` is a parent's."""
        if not self.session or self.origin == meta.id:
            self.origin = meta.forked_from_id or meta.id or ""
        if self.session or not meta.id:
            return
        self.session = meta.id
        if isinstance(meta.source, dict) and "subagent" in meta.source:
            self.session, self.thread = _root_of(meta) or meta.id, meta.id
        self.fork = meta.id if meta.forked_from_id else ""
        self.folder = (meta.cwd or "").rstrip("/\\")
        if meta.git:
            self.branch = (meta.git.branch or "")[:NAME_CHARS]
            self.slug = "".join(SLUG.findall(meta.git.repository_url or "")[:1])
        # Such a fork copies nothing, but goes on from its parent's total.
        self.meter.is_counted = meta.history_base != NOTHING

    def _start_turn(self, turn: Payload) -> None:
        self.turn, self.model = turn.turn_id or self.turn, turn.model or self.model
        self.folder = self.folder or (turn.cwd or "").rstrip("/\\")
        began, forked = TIMED_ID.match(self.turn), TIMED_ID.match(self.fork)
        self.is_copy = bool(began and forked and began[0] < forked[0])
        if sandbox := turn.sandbox_policy:
            self.confinement = _confinement(Sandbox(sandbox) if isinstance(sandbox, str) else sandbox)

    def _message(self, counted: tuple[str, Usage] | None, model: str | None) -> list[Event]:
        model = model or self.model
        if counted is None or (self.fork and not model):  # A fork's own calls come after its first turn.
            return []
        name = (model or UNKNOWN_MODEL)[:MODEL_CHARS] + (FAST if self.is_fast else "")
        message = message_report(counted[0], name, counted[1], self.replied_at or self.at, self.branch)
        message.thread, self.replied_at = self.thread, None
        return [message] if message.read or message.output else []

    def _typed(self, text: str) -> list[Event]:
        return [Turn(text.rpartition(REQUEST_HEADING)[2])] if text and self.thread == MAIN_THREAD else []

    def _call(self, call: Payload, number: int) -> list[Event]:
        name, key, self.replied_at = call.name, call.call_id, self.at
        if not key or not (name in tools.SHELL_TOOLS or name in (tools.PATCH_TOOL, tools.POLL_TOOL)):
            return []
        given = tools.arguments_of(call.arguments if name else call.action)
        if name == tools.POLL_TOOL:
            if polled := self.running.pop(str(given.get("session_id")), None):
                polled.is_cancelled |= CONTROL_C in str(given.get("chars"))
                self.waiting[key] = polled
            return []
        if name == tools.PATCH_TOOL:
            tool, arguments = tools.patch_call(text_of(call.input) or str(given.get("input")))
        else:
            folder = given.get("workdir") or given.get("working_directory")
            tool, arguments = tools.shell_call(given.get("cmd") or given.get("command"), folder, self.folder)
        is_free = given.get("sandbox_permissions") == "require_escalated" or given.get(
            "with_escalated_permissions"
        )
        confinement = Confinement.NONE if is_free else self.confinement
        self.waiting[key] = self._waiting(key, tool, arguments, confinement)
        return [self._called(key, tool, arguments, number)]

    def _waiting(self, key: str, tool: str, arguments: dict[str, str], confinement: Confinement) -> Waiting:
        targets = branches.targets(arguments.get("command", ""), self.folder)
        return Waiting(key, tool, confinement, targets=targets)

    def _called(self, key: str, tool: str, arguments: dict[str, str], number: int) -> Call:
        """A reply's key is known only after its calls, so those between two results stand for one reply."""
        return Call(key, tool, Raw(msgspec.json.encode(arguments)), f"reply {self.replies}", number)

    def _result(self, call: Waiting, output: Output) -> list[Event]:
        self.replies += 1
        if call.targets:
            printed, has_failed = text_of(Raw(output.content)), output.exit_code != 0 and not output.process
            self.branch = branches.confirmed(call.targets, printed, has_failed=has_failed) or self.branch
        earlier = self._output_so_far.pop(call.key, None)
        content = earlier + output.content[1:] if earlier else output.content
        if output.process:
            self.running[output.process], self._output_so_far[call.key] = call, content[:-1]
            return []
        if output.exit_code == 0:
            return [CallResult(call.key, Raw(content), False, self.thread)]
        text = text_of(Raw(output.content if output.exit_code is None else content))
        if not (error := tools.error_of(call.tool, output.exit_code, text, call.confinement)):
            return []
        said = msgspec.json.encode(tools.INTERRUPTED if call.is_cancelled else error)
        return [CallResult(call.key, Raw(said), True, self.thread)]

    @cached_property
    def _output_so_far(self) -> dict[str, bytes]:
        """Of commands that are still running. It is no field, so that no output is ever saved."""
        return {}

    def _item(self, item: Item, number: int) -> list[Event]:
        if item.type == "UserMessage":
            return self._typed(text_of(item.content))
        if not item.id.startswith(FROM_A_SCRIPT):
            return []
        if item.type == "CommandExecution" and item.exit_code is not None:
            folder = unquote((item.cwd or "").removeprefix("file://"))
            tool, arguments = tools.shell_call(decode_raw(item.command), folder, self.folder)
            output = Output(msgspec.json.encode(text_of(item.aggregated_output)), item.exit_code)
        elif item.type == "FileChange" and item.changes and item.status == "completed":
            tool, arguments, output = tools.EDIT, {"file_path": next(iter(item.changes))}, Output(b'""', 0)
        else:
            return []
        call = self._called(item.id, tool, arguments, number)
        return [call, *self._result(self._waiting(item.id, tool, arguments, self.confinement), output)]


def _root_of(subagent: Payload) -> str | None:
    """The id of the session that a subagent works for. Older versions name only its parent."""
    if subagent.session_id and subagent.session_id != subagent.id:
        return subagent.session_id
    match subagent.source:
        case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
            return parent[:NAME_CHARS]
    return subagent.parent_thread_id


def _confinement(sandbox: Sandbox) -> Confinement:
    if (sandbox.type or sandbox.mode) not in SANDBOXES:
        return Confinement.NONE
    return Confinement.FILES if sandbox.network_access is True else Confinement.FILES_AND_NETWORK
