"""Turns the lines of a Claude Code transcript, stream or result file into events."""

from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from core.text.decoding import storable
from learnings.agents.client.readers.claude_code import usage
from learnings.agents.client.readers.claude_code.lines import (
    COMPACTION,
    READ_SUBTYPES,
    READ_TYPES,
    SESSIONLESS_TYPES,
    Line,
    Message,
    Progress,
    Usage,
    decode_line,
)
from learnings.agents.client.readers.events import (
    MAIN_THREAD,
    UNKNOWN_MODEL,
    Call,
    CallResult,
    Compaction,
    Event,
    Place,
    PullRequestLink,
    RunEnded,
    Title,
    Turn,
    seconds,
    text_of,
)
from learnings.agents.protocol import NAME_CHARS, REPEATED, MessageReport


class Reply(Struct, gc=False):
    id: str
    first_line: str
    """The id of its first line, which copies of the reply keep."""
    request: str | None
    has_repeated_id: bool = False
    is_answered: bool = False
    parts: list[MessageReport] = []
    """As its latest line gave them: the message, then what is billed beside it."""

    @property
    def key(self) -> str:
        return f"{self.id[:100]}{REPEATED}{self.first_line[-60:]}" if self.has_repeated_id else self.id

    def reports(self) -> list[MessageReport]:
        if not self.has_repeated_id:
            return self.parts
        return [replace(part, key=self.key + part.key.removeprefix(self.id)) for part in self.parts]

    def is_followed_by(self, message: MessageReport, request: str | None) -> bool:
        """Whether a line with the same id starts another reply. Each reply reads more than the last."""
        last = self.parts[0]
        is_over = (self.is_answered or last.finished) and (request is None or request != self.request)
        return is_over and 0 != last.read != message.read != 0


SYNTHETIC = "<synthetic>"
SOME_SUBAGENT = "sidechain"


class ClaudeCodeReader(Struct, tag=True):
    """Its fields are saved between two reads of a growing file."""

    session: str = ""
    branch: str = ""
    at: int | None = None
    headless: bool = False
    saw_bookkeeping: bool = False
    is_renamed: bool = False
    """Whether the person has given a title, which Claude Code's own no longer replaces."""
    processes: dict[str, usage.Process] = {}
    """By session."""
    replies: dict[str, Reply] = {}
    """The last of each thread."""

    decode = staticmethod(decode_line)

    @staticmethod
    def unread(value: dict[str, Any]) -> Line | None:
        kind = value["type"]
        is_read = kind in READ_TYPES and (kind != "system" or value.get("subtype") in READ_SUBTYPES)
        return None if is_read else Line(type=storable(kind))

    def events(self, line: Line, number: int) -> list[Event]:
        session = line.interactive_session or line.session_id
        if line.type not in READ_TYPES:
            self.saw_bookkeeping |= bool(session) or line.type in SESSIONLESS_TYPES
            return self._title(line, session) if session and line.type.endswith("-title") else []
        if not (session or self.session):
            return []
        place = self._place(session or self.session, line, number)
        if type(line.message) is Message:
            return [place, *self._message(line, line.message, _thread(line), number)]
        if line.type == "progress":
            return [place, *self._copied_from_subagent(line, number)]
        if line.type == "result":
            result = self._process.finish(line, seconds(line.written_at) if line.written_at else None)
            refused = [one.tool_use_id for one in line.permission_denials or () if one.tool_use_id]
            return [place, result, RunEnded(refused)]
        if line.type == "cost-state":
            last = self.replies.get(MAIN_THREAD)
            return [place, usage.cost_state(line, last.key if last else None, self.at)]
        if line.type == "pr-link":
            return [place, PullRequestLink(line.pull_request_repository or "", str(line.pull_request))]
        if line.subtype == COMPACTION:
            return [place, Compaction(_thread(line))]
        if line.subtype == "init":
            self._process.start(line)
        return [place]

    @property
    def _process(self) -> usage.Process:
        return self.processes.get(self.session) or self.processes.setdefault(self.session, usage.Process())

    def _place(self, session: str, line: Line, number: int) -> Place:
        if session != self.session:
            self.session, self.branch, self.at, self.headless, self.replies = session, "", None, False, {}
        if line.branch:
            self.branch = line.branch[:NAME_CHARS]
        if line.timestamp:
            self.at = seconds(line.timestamp) or self.at
        if line.session_id and not line.interactive_session:
            self.headless = True
        return Place(session, line.cwd or "", self.branch, self.at, self.headless, number)

    def _title(self, line: Line, session: str) -> list[Event]:
        given = text_of(line.custom_title)
        self.is_renamed |= bool(given)
        text = given if self.is_renamed else text_of(line.ai_title)
        return [Title(session, text)] if text else []

    def _copied_from_subagent(self, line: Line, number: int) -> list[Event]:
        progress = line.data
        inner = progress.message if isinstance(progress, Progress) else None
        if isinstance(progress, Progress) and isinstance(inner, Line) and isinstance(inner.message, Message):
            inner.timestamp = inner.timestamp or line.timestamp
            return self._message(inner, inner.message, (progress.agent or SOME_SUBAGENT)[:NAME_CHARS], number)
        return []

    def _message(self, line: Line, message: Message, thread: str, number: int) -> list[Event]:
        line_key = (line.uuid or f"{self.session[:100]}:{number}")[:180]
        key = message.id or line_key
        events: list[Event] = []
        if message.usage and message.model != SYNTHETIC:
            events += self._tokens(line, message, message.usage, thread, line_key)
            key = self.replies[thread].key
        elif line.type == "user":
            if reply := self.replies.get(thread):
                reply.is_answered = True
            if thread == MAIN_THREAD and (text := _typed(line, message)):
                events.append(Turn(text))
        for block in message.content if type(message.content) is list else ():
            if isinstance(block, str):
                continue
            if block.type == "tool_use" and block.id:
                events.append(Call(block.id, block.name or "", block.input, key, number, line.cwd or ""))
            elif block.type == "tool_result" and block.tool_use_id:
                events.append(CallResult(block.tool_use_id, block.content, bool(block.is_error), thread))
        return events

    def _tokens(
        self, line: Line, message: Message, used: Usage, thread: str, line_key: str
    ) -> list[MessageReport]:
        key, request = message.id or line_key, line.interactive_request or line.request_id
        model, finished = message.model or UNKNOWN_MODEL, message.stop_reason is not None
        at = self.at if line.timestamp else None
        parts = [usage.message_report(key, model, used, finished, at, self.branch)]
        if used.iterations:
            parts += usage.billed_beside(key, used, at, self.branch, line.advisor_model)
        for part in parts:
            part.thread = thread
        reply, reports = self.replies.get(thread), []
        if reply is None or reply.id != key:
            reply = self.replies[thread] = Reply(key, line_key, request)
        elif reply.is_followed_by(parts[0], request):
            if not reply.has_repeated_id:  # It was counted under the bare id, which now counts for nothing.
                reply.has_repeated_id = True
                reports = reply.reports()
            reply = self.replies[thread] = Reply(key, line_key, request, has_repeated_id=True)
        reply.parts, reply.is_answered = parts, False
        reports += reply.reports()
        if self.headless:
            for report in reports:
                report.streamed = True
                self._process.read[report.key] = report.read
        return reports


def _thread(line: Line) -> str:
    thread = line.agent or line.parent_tool_use_id
    return thread[:NAME_CHARS] if thread else SOME_SUBAGENT if line.sidechain else MAIN_THREAD


def _typed(line: Line, message: Message) -> str:
    """Claude Code writes user lines of its own too, such as a skill's text and a compaction's summary."""
    if line.is_meta or line.is_compact_summary:
        return ""
    if isinstance(message.content, str):
        return message.content
    blocks = message.content or ()
    return "\n".join([text_of(one.text) for one in blocks if not isinstance(one, str) and one.type == "text"])
