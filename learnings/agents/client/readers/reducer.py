"""Reduces the events of one file to a report for each session in it."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Raw, Struct

from learnings.agents.client.failures import classes, excerpts
from learnings.agents.client.failures.retries import PATIENCE, Success, Watch
from learnings.agents.client.readers.events import (
    MAIN_THREAD,
    Call,
    CallResult,
    Event,
    Place,
    PullRequestLink,
    RunEnded,
)
from learnings.agents.protocol import (
    NAME_CHARS,
    FailureReport,
    Kind,
    MessageReport,
    ResultReport,
    SessionReport,
)

MAX_WATCHES = 10
MAX_SAVED_CALLS = 50
PULL_REQUEST_URL = re.compile(r"^https://[^/\s]+/([\w.-]+/[\w.-]+)/pull/(\d{1,9})$", re.M)


class ReducerState(Struct):
    """What the next read of a growing file needs from this one."""

    roots: dict[str, str] = {}
    """The folder in which each session started."""
    calls: dict[str, Call] = {}
    """Calls that have no result yet."""
    watches: dict[str, list[Watch]] = {}
    """By thread."""


class Reducer:
    def __init__(self, state: ReducerState | None = None) -> None:
        self.state = state or ReducerState()
        self._sessions: dict[str, SessionReport] = {}
        self._messages: dict[str, dict[str, MessageReport]] = {}
        self._failures: dict[str, dict[str, FailureReport]] = {}
        self._place = Place("")

    def feed(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Place():
                    self._enter(event)
                case MessageReport():
                    self._count(event)
                case Call():
                    self.state.calls[event.key] = event
                case CallResult():
                    self._answer(event)
                case ResultReport():
                    self._session.results.append(event)
                case RunEnded():
                    self._end_run(event)
                case PullRequestLink():
                    self._link(event)

    def reports(self) -> list[SessionReport]:
        for key, session in self._sessions.items():
            session.messages = list(self._messages[key].values())
            session.failures = list(self._failures[key].values())
        return list(self._sessions.values())

    def saved_state(self) -> ReducerState:
        """The state with each waiting call cut down to its excerpt, so that it can be written to disk."""
        calls = {}
        for key, call in list(self.state.calls.items())[-MAX_SAVED_CALLS:]:
            arguments = call.arguments
            name = "command" if call.tool in excerpts.SHELL_TOOLS else "path"
            kept = {
                name: excerpts.call_excerpt(call.tool, arguments, self._root),
                "run_in_background": bool(arguments.get("run_in_background")),
            }
            calls[key] = msgspec.structs.replace(call, input=Raw(msgspec.json.encode(kept)))
        return msgspec.structs.replace(self.state, calls=calls)

    @property
    def _session(self) -> SessionReport:
        return self._sessions[self._place.session]

    @property
    def _root(self) -> str:
        return self.state.roots.get(self._place.session, "")

    def _enter(self, place: Place) -> None:
        self._place, key = place, place.session
        if (session := self._sessions.get(key)) is None:
            session = self._sessions[key] = SessionReport(key)
            self._messages[key], self._failures[key] = {}, {}
        if place.folder and key not in self.state.roots:
            self.state.roots[key] = place.folder.rstrip("/\\")
        session.branch = place.branch or session.branch
        session.headless |= place.headless
        if at := place.at:
            if session.started_at is None or at < session.started_at:
                session.started_at = at
            if session.ended_at is None or at > session.ended_at:
                session.ended_at = at

    def _count(self, message: MessageReport) -> None:
        seen = self._messages[self._place.session]
        earlier = seen.get(message.key)
        seen[message.key] = message if earlier is None or earlier == message else earlier.merge(message)

    def _end_run(self, ended: RunEnded) -> None:
        for key in ended.refused_calls:
            if failure := self._failures[self._place.session].get(key):
                failure.kind, failure.fix = Kind.BLOCKED, None
            else:
                self._session.denied.append(key)
        self.state.watches.clear()

    def _link(self, link: PullRequestLink) -> None:
        if re.fullmatch(r"[1-9][0-9]{0,8}", link.number):
            self._session.pull_request = int(link.number)
            self._session.pull_request_repository = link.repository[:NAME_CHARS]

    def _answer(self, result: CallResult) -> None:
        call = self.state.calls.pop(result.call, None)
        if result.flagged:
            self._fail(call, result)
        elif call:
            self._succeed(call, result)

    def _fail(self, call: Call | None, result: CallResult) -> None:
        place, failures = self._place, self._failures[self._place.session]
        if result.call in failures:
            return
        tool, arguments = (call.tool, call.arguments) if call else ("", {})
        failure = failures[result.call] = classes.describe(
            result.call, tool, arguments, result.text, self._root
        )
        failure.at, failure.branch = place.at, place.branch
        failure.position, failure.subagent = place.line, result.thread != MAIN_THREAD
        if call and failure.command and failure.kind in PATIENCE:
            watches = [
                *self.state.watches.get(result.thread, []),
                Watch(failure, place.session, call.message),
            ]
            self.state.watches[result.thread] = watches[-MAX_WATCHES:]

    def _succeed(self, call: Call, result: CallResult) -> None:
        opens_pull_request = call.tool == "Bash" and b"gh pr create" in bytes(call.input)
        if opens_pull_request and (created := PULL_REQUEST_URL.search(result.text)):
            self._link(PullRequestLink(created[1], created[2]))
        watches = self.state.watches.get(result.thread)
        if not watches:
            return
        session, success = self._place.session, Success(call, result, self._root, self._place.at)
        watches = [watch for watch in watches if watch.session == session]
        for watch in watches:
            watch.see(success)
            if watch.failure.fix:  # The failure itself may have been reported by an earlier read.
                self._failures[session][watch.failure.key] = watch.failure
        self.state.watches[result.thread] = [watch for watch in watches if not watch.expired]
