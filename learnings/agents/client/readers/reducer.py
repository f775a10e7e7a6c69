"""Reduces the events of one file to a report for each session in it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Raw, Struct

from learnings.agents.client.failures import classes, excerpts, signals, successes, unflagged
from learnings.agents.client.failures.retries import PATIENCE, Attempt, Watch
from learnings.agents.client.readers.events import (
    MAIN_THREAD,
    Call,
    CallResult,
    Compaction,
    Event,
    Place,
    PullRequestLink,
    RunEnded,
    Title,
    Turn,
)
from learnings.agents.protocol import (
    MOST_SUCCESSES,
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
    prompted: bool = False
    compacted: set[str] = set()
    """The threads that have been compacted since their last message."""


class Reducer:
    def __init__(self, state: ReducerState | None = None) -> None:
        self.state = state or ReducerState()
        self._sessions: dict[str, SessionReport] = {}
        self._messages: dict[str, dict[str, MessageReport]] = {}
        self._failures: dict[str, dict[str, FailureReport]] = {}
        self._successes: defaultdict[str, set[int]] = defaultdict(set)
        self._place, self._session = Place(""), SessionReport("")
        self.titles: dict[str, str] = {}
        self.slugs: dict[str, str] = {}

    def feed(self, events: Iterable[Event]) -> None:
        for event in events:
            # Not `match`, which takes several times as long. The commonest events come first.
            if type(event) is Place:
                self._enter(event)
            elif type(event) is MessageReport:
                self._count(event)
            elif type(event) is Call:
                self.state.calls[event.key] = event
            elif type(event) is CallResult:
                self._answer(event)
            else:
                self._note(event)

    def reports(self) -> list[SessionReport]:
        for key, session in self._sessions.items():
            session.messages = list(self._messages[key].values())
            session.failures = list(self._failures[key].values())
            session.successes = sorted(self._successes[key])[:MOST_SUCCESSES]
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
    def _root(self) -> str:
        return self.state.roots.get(self._place.session, "")

    def _note(self, event: Event) -> None:
        match event:
            case Turn():
                self.state.prompted = True
            case ResultReport():
                self._session.results.append(event)
            case RunEnded():
                self._end_run(event)
            case PullRequestLink():
                self._link(event)
            case Compaction():
                self.state.compacted.add(event.thread)
            case Title():
                self.titles[event.session] = event.text

    def _enter(self, place: Place) -> None:
        self._place, key, session = place, place.session, self._session
        if key != session.key:
            session = self._session = self._sessions.get(key) or self._start(place)
        if place.folder and key not in self.state.roots:
            self.state.roots[key] = place.folder.rstrip("/\\")
        if place.branch:
            session.branch = place.branch
        if place.headless:
            session.headless = True
        if at := place.at:
            if session.started_at is None or at < session.started_at:
                session.started_at = at
            if session.ended_at is None or at > session.ended_at:
                session.ended_at = at

    def _start(self, place: Place) -> SessionReport:
        key = place.session
        self._sessions[key], self.slugs[key] = SessionReport(key, agent=place.agent), place.slug
        self._messages[key], self._failures[key] = {}, {}
        return self._sessions[key]

    def _count(self, message: MessageReport) -> None:
        seen = self._messages[self._place.session]
        earlier, state = seen.get(message.key), self.state
        if earlier is not None:
            seen[message.key] = message if earlier == message else earlier.merge(message)
            return
        seen[message.key] = message
        if state.prompted and not message.thread:
            message.prompted, state.prompted = True, False
        if message.thread in state.compacted:
            message.compacted = True
            state.compacted.remove(message.thread)

    def _end_run(self, ended: RunEnded) -> None:
        for key in ended.refused_calls:
            if failure := self._failures[self._place.session].get(key):
                if failure.error != signals.STOPPED_BY_GUARD:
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
        if result.call in self._failures[self._place.session]:
            return
        tool, failure = call.tool if call else "", None
        is_watched = bool(self.state.watches.get(result.thread))
        is_needed = result.flagged or is_watched or tool in excerpts.SHELL_TOOLS
        arguments = call.arguments if call and is_needed else {}
        if result.flagged:
            failure = classes.describe(result.call, tool, arguments, result.text, self._root)
        elif call and tool in excerpts.SHELL_TOOLS:
            failure = self._read_output(call, arguments, result)
        if call and is_watched and (failure is None or failure.kind in PATIENCE):
            self._look_for_fixes(Attempt(call, result, self._root, self._place.at, failure, arguments))
        if failure:
            self._keep(failure, call, result.thread)

    def _read_output(self, call: Call, arguments: dict[str, Any], result: CallResult) -> FailureReport | None:
        """For a shell call that ended well. Returns the failure that its output shows all the same."""
        command = str(arguments.get("command") or "")
        if "gh pr create" in command and (created := PULL_REQUEST_URL.search(result.text)):
            self._link(PullRequestLink(created[1], created[2]))
        failure = None
        if signals.has_several_steps(command):  # Else the output need not even be decoded.
            failure = unflagged.find(call.key, call.tool, arguments, result.text, self._root)
        if failure is None and not arguments.get("run_in_background"):
            self._successes[self._place.session].update(successes.checksums(command))
        return failure

    def _keep(self, failure: FailureReport, call: Call | None, thread: str) -> None:
        place = self._place
        self._failures[place.session][failure.key] = failure
        failure.at, failure.branch = place.at, place.branch
        failure.position, failure.subagent = place.line, thread != MAIN_THREAD
        if call and failure.kind in PATIENCE:
            failure.message = call.message
            failure.folder = excerpts.folder_excerpt(call.folder, self._root)
            if failure.command:
                watches = [*self.state.watches.get(thread, []), Watch(failure, place.session, call.message)]
                self.state.watches[thread] = watches[-MAX_WATCHES:]

    def _look_for_fixes(self, attempt: Attempt) -> None:
        session, thread = self._place.session, attempt.result.thread
        watches = [watch for watch in self.state.watches[thread] if watch.session == session]
        for watch in watches:
            watch.see(attempt)
            if watch.failure.fix:  # The failure itself may have been reported by an earlier read.
                watch.failure.fix_message = attempt.call.message
                self._failures[session][watch.failure.key] = watch.failure
        self.state.watches[thread] = [watch for watch in watches if not watch.expired]
