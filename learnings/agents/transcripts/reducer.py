"""Reduces the lines of one file to a report for each session in it."""

import re
from datetime import UTC, datetime

import msgspec
from msgspec import Raw, Struct

from learnings.agents.failures import excerpts, kinds
from learnings.agents.failures.retries import PATIENCE, Call, Success, Watch
from learnings.agents.reports import (
    MAX_TIME,
    NAME_CHARS,
    FailureReport,
    Kind,
    MessageReport,
    SessionReport,
)
from learnings.agents.transcripts import lines, usage
from learnings.agents.transcripts.lines import Block, Line, Message
from learnings.agents.transcripts.replies import Reply

SYNTHETIC = "<synthetic>"
MAIN_THREAD = ""
MAX_WATCHES = 10
MAX_SAVED_CALLS = 50
PULL_REQUEST_URL = re.compile(r"^https://[^/\s]+/([\w.-]+/[\w.-]+)/pull/(\d{1,9})$", re.M)


class State(Struct):
    """What the next read of a growing file needs from this one."""

    session: str = ""
    roots: dict[str, str] = {}
    """The folder in which each session started."""
    branch: str = ""
    at: int | None = None
    calls: dict[str, Call] = {}
    """Calls that have no result yet."""
    watches: dict[str, list[Watch]] = {}
    """By thread."""
    processes: dict[str, usage.Process] = {}
    replies: dict[str, Reply] = {}
    """The last of each thread."""


class Reducer:
    def __init__(self, state: State | None = None) -> None:
        self.state = state or State()
        self.saw_bookkeeping = False
        self._sessions: dict[str, SessionReport] = {}
        self._messages: dict[str, dict[str, MessageReport]] = {}
        self._failures: dict[str, dict[str, FailureReport]] = {}
        self._number = 0

    def feed(self, line: Line, number: int) -> None:
        if line.type not in lines.READ_TYPES:
            if line.interactive_session or line.session_id or line.type in lines.SESSIONLESS_TYPES:
                self.saw_bookkeeping = True
            return
        key = line.interactive_session or line.session_id or self.state.session
        if not key:
            return
        self._number = number
        session = self._enter(key, line)
        if type(line.message) is Message:
            thread = line.agent or line.parent_tool_use_id or ("sidechain" if line.sidechain else MAIN_THREAD)
            self._read_message(session, line, line.message, thread)
        elif line.type == "progress":
            self._read_progress(session, line)
        elif line.type == "result":
            self._read_result(session, line)
        elif line.type == "cost-state":
            last = self.state.replies.get(MAIN_THREAD)
            session.results.append(usage.cost_state(line, last.key if last else None, self.state.at))
        elif line.type == "pr-link":
            _link(session, line.pull_request_repository or "", str(line.pull_request))
        elif line.subtype == "init":
            self._process(key).start(line)

    def reports(self) -> list[SessionReport]:
        for key, session in self._sessions.items():
            session.messages = list(self._messages[key].values())
            session.failures = list(self._failures[key].values())
        return list(self._sessions.values())

    def saved_state(self) -> State:
        """The state with each waiting call cut down to its excerpt, so that it can be written to disk."""
        root = self.state.roots.get(self.state.session, "")
        calls = {}
        for key, call in list(self.state.calls.items())[-MAX_SAVED_CALLS:]:
            arguments = lines.arguments(call.input)
            kept = {
                "command" if call.tool in excerpts.SHELL_TOOLS else "path": excerpts.call_excerpt(
                    call.tool, arguments, root
                ),
                "run_in_background": bool(arguments.get("run_in_background")),
            }
            calls[key] = msgspec.structs.replace(call, input=Raw(msgspec.json.encode(kept)))
        return msgspec.structs.replace(self.state, calls=calls)

    def _enter(self, key: str, line: Line) -> SessionReport:
        """Notes the line's session, place and time."""
        state = self.state
        if key != state.session:
            state.session, state.branch, state.at, state.replies = key, "", None, {}
        session = self._sessions.get(key) or self._open(key)
        if line.cwd and key not in state.roots:
            state.roots[key] = line.cwd.rstrip("/\\")
        if line.branch:
            state.branch = session.branch = line.branch[:NAME_CHARS]
        if line.session_id and not line.interactive_session:
            session.headless = True
        if line.timestamp and (at := _seconds(line.timestamp)):
            state.at = at
            if session.started_at is None or at < session.started_at:
                session.started_at = at
            if session.ended_at is None or at > session.ended_at:
                session.ended_at = at
        return session

    def _open(self, key: str) -> SessionReport:
        self._messages[key], self._failures[key] = {}, {}
        return self._sessions.setdefault(key, SessionReport(key))

    def _process(self, key: str) -> usage.Process:
        return self.state.processes.get(key) or self.state.processes.setdefault(key, usage.Process())

    def _read_result(self, session: SessionReport, line: Line) -> None:
        at = _seconds(line.written_at) if line.written_at else None
        session.results.append(self._process(session.key).finish(line, at))
        for denial in line.permission_denials or ():
            if failure := self._failures[session.key].get(denial.tool_use_id or ""):
                failure.kind, failure.fix = Kind.BLOCKED, None
            elif denial.tool_use_id:
                session.denied.append(denial.tool_use_id)
        self.state.watches.clear()

    def _read_progress(self, session: SessionReport, line: Line) -> None:
        """A subagent's lines, copied into its parent's file."""
        progress = line.data
        if isinstance(progress, lines.Progress) and isinstance(inner := progress.message, Line):  # noqa: SIM102
            if isinstance(inner.message, Message):
                inner.timestamp = inner.timestamp or line.timestamp
                self._read_message(session, inner, inner.message, progress.agent or "sidechain")

    def _read_message(self, session: SessionReport, line: Line, message: Message, thread: str) -> None:
        key = message.id or self._line_key(session, line)
        if message.usage and message.model != SYNTHETIC:
            key = self._count(session, line, message, message.usage, key, thread)
        elif line.type == "user" and (reply := self.state.replies.get(thread)):
            reply.is_answered = True
        if type(message.content) is not list:
            return
        for block in message.content:
            if isinstance(block, str):
                continue
            if block.type == "tool_use" and block.id:
                self.state.calls[block.id] = Call(block.name or "", block.input, key, self._number)
            elif block.type == "tool_result" and block.tool_use_id:
                call = self.state.calls.pop(block.tool_use_id, None)
                if block.is_error:
                    self._fail(session, block.tool_use_id, call, block, thread)
                elif call:
                    self._succeed(session, call, block, thread)

    def _line_key(self, session: SessionReport, line: Line) -> str:
        return (line.uuid or f"{session.key[:100]}:{self._number}")[:180]

    def _count(
        self, session: SessionReport, line: Line, message: Message, used: lines.Usage, key: str, thread: str
    ) -> str:
        """Notes the message's tokens, and returns the key under which they count."""
        state, request = self.state, line.interactive_request or line.request_id
        model, finished = message.model or usage.UNKNOWN_MODEL, message.stop_reason is not None
        at = state.at if line.timestamp else None
        reports = list(
            usage.message_reports(key, model, used, finished, at, state.branch, line.advisor_model)
        )
        reply = state.replies.get(thread)
        if reply is None or reply.id != key:
            reply = state.replies[thread] = Reply(key, self._line_key(session, line), request)
        elif reply.is_followed_by(reports[0], request):
            if not reply.has_repeated_id:  # It was counted under the bare id, which now counts for nothing.
                reply.has_repeated_id = True
                self._note(session, reply)
            reply = state.replies[thread] = Reply(key, self._line_key(session, line), request, True)
        reply.parts, reply.is_answered = reports, False
        self._note(session, reply)
        return reply.key

    def _note(self, session: SessionReport, reply: Reply) -> None:
        seen = self._messages[session.key]
        for report in reply.reports():
            if session.headless:
                report.streamed = True
                self._process(session.key).read[report.key] = report.read
            earlier = seen.get(report.key)
            seen[report.key] = report if earlier is None or earlier == report else earlier.merge(report)

    def _fail(self, session: SessionReport, key: str, call: Call | None, block: Block, thread: str) -> None:
        failures = self._failures[session.key]
        if key in failures:
            return
        tool, arguments = (call.tool, lines.arguments(call.input)) if call else ("", {})
        root = self.state.roots.get(session.key, "")
        failure = failures[key] = kinds.describe(key, tool, arguments, lines.text(block.content), root)
        failure.at, failure.branch = self.state.at, self.state.branch
        failure.position, failure.subagent = self._number, thread != MAIN_THREAD
        if call and failure.command and failure.kind in PATIENCE:
            watches = self.state.watches.get(thread, [])
            self.state.watches[thread] = [*watches, Watch(failure, session.key, call.message)][-MAX_WATCHES:]

    def _succeed(self, session: SessionReport, call: Call, block: Block, thread: str) -> None:
        if call.tool == "Bash" and b"gh pr create" in bytes(call.input):  # noqa: SIM102
            if created := PULL_REQUEST_URL.search(lines.text(block.content)):
                _link(session, created[1], created[2])
        watches = self.state.watches.get(thread)
        if not watches:
            return
        root = self.state.roots.get(session.key, "")
        success = Success(call, block.content, root, self.state.at)
        watches = [watch for watch in watches if watch.session == session.key]
        for watch in watches:
            watch.see(success)
            if watch.failure.fix:  # The failure itself may have been reported by an earlier read.
                self._failures[session.key][watch.failure.key] = watch.failure
        self.state.watches[thread] = [watch for watch in watches if not watch.expired]


def _link(session: SessionReport, repository: str, number: str) -> None:
    if re.fullmatch(r"[1-9][0-9]{0,8}", number):
        session.pull_request, session.pull_request_repository = int(number), repository[:NAME_CHARS]


def _seconds(timestamp: str | float) -> int | None:
    if isinstance(timestamp, str):
        try:
            moment = datetime.fromisoformat(timestamp)
        except ValueError:
            return None
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    else:
        seconds = timestamp if timestamp < MAX_TIME else timestamp / 1000
    return int(seconds) if 0 < seconds < MAX_TIME else None
