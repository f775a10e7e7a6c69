"""Reads a transcript's moments: what the person typed, redacted, and what the agent had just done."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import Struct

from core.text.checksums import digest
from core.text.redaction import redact
from core.text.wording import shortened
from learnings.agents.client.failures.excerpts import call_excerpt
from learnings.agents.client.readers.events import (
    INTERRUPTION,
    MAIN_THREAD,
    Call,
    CallResult,
    Event,
    Place,
    PullRequestLink,
    Turn,
)
from learnings.agents.client.readers.formats import reader_for
from learnings.agents.client.readers.stream import LineStream
from learnings.privacy.lines import Scrubber
from learnings.privacy.shell import GAP

# People put their instruction before or after what they paste, so a long turn keeps both ends.
HEAD_CHARS, TAIL_CHARS = 400, 200
CONTEXT_CALLS, CONTEXT_CHARS = 2, 160
# Claude Code writes these in the person's name.
NOT_TYPED = (
    "Implement the following plan:",
    "This session is being continued from",
    "Caveat: The messages below",
    "Operation stopped by hook",
    "Stop hook feedback:",
    "The user wants to clarify these questions",
)
COMMAND_ARGUMENTS = re.compile(r"</?command-args>")
TAGGED = re.compile(r"(?:^|(?<=>))[ \t]*<([a-z]+(?:[-_][a-z]+)+)(?: [^>\n]*)?>.*?(?:</\1>|\Z)", re.S | re.M)
PASTED_CODE = re.compile(r"```[^`]{200,}```")
REASON = re.compile(r"(?:The user doesn't want|Permission for this).*?the user said:(.+)", re.S)
SEVERAL_WORDS = re.compile(r"\w\W*\s\W*\w|[^\x00-\u0dff]{4}")  # Some scripts have no spaces.


class Signal(StrEnum):
    OPENING = "opening"
    REPLY = "reply"
    INTERRUPTION = "interruption"
    DECLINED = "declined call"


class Moment(Struct, frozen=True):
    key: str
    """The same in a fork, which copies its parent's turns."""
    session: str
    at: int
    signal: Signal
    text: str
    context: str


@dataclass
class Conversation:
    """The moments of one session, and what tells its repository."""

    folder: str = ""
    pull_request_repository: str = ""
    moments: list[Moment] = field(default_factory=list)
    _waiting: dict[str, Call] = field(default_factory=dict)
    _done: deque[Call] = field(default_factory=lambda: deque(maxlen=CONTEXT_CALLS))
    _signal: Signal = Signal.OPENING

    def hear(self, event: Event, place: Place, line_id: str) -> None:
        match event:
            case Place():
                self.folder = self.folder or event.folder.rstrip("/\\")
                self.pull_request_repository = self.pull_request_repository or event.slug
            case PullRequestLink():
                self.pull_request_repository = event.repository
            case Call():
                self._waiting[event.key] = event
            case CallResult():
                call = self._waiting.pop(event.call, None)
                if call and event.thread == MAIN_THREAD:
                    self._done.append(call)
                if event.flagged and (reason := REASON.match(event.text)):
                    self._done = deque([call] if call else [], CONTEXT_CALLS)
                    self._add(reason[1], Signal.DECLINED, place, line_id)
            case Turn() if event.text.startswith(INTERRUPTION):
                self._signal = Signal.INTERRUPTION
                self._add(event.text.partition("]")[2], self._signal, place, line_id)
            case Turn() if not place.headless:
                self._add(event.text, self._signal, place, line_id)

    def _add(self, turn: str, signal: Signal, place: Place, line_id: str) -> None:
        typed = TAGGED.sub("", COMMAND_ARGUMENTS.sub("\n", turn)).strip()
        if not typed:
            return
        text = "" if typed.startswith(NOT_TYPED) else _redacted(typed, self.folder)
        if SEVERAL_WORDS.search(text):
            key = digest(f"{line_id or place.session} {place.at} {text}")
            self.moments.append(Moment(key, place.session, place.at or 0, signal, text, self._context()))
        self._signal = Signal.REPLY
        self._done.clear()

    def _context(self) -> str:
        calls = (f"{call.tool} {call_excerpt(call.tool, call.arguments, self.folder)}" for call in self._done)
        room = CONTEXT_CHARS // max(len(self._done), 1)
        return "; ".join(dict.fromkeys(shortened(call.strip(), room) for call in calls))


def read_conversations(path: Path) -> Iterable[Conversation]:
    """Raises NotATranscript or OSError."""
    conversations: dict[str, Conversation] = {}
    for event, line_id in _events(path):
        if isinstance(event, Place):  # It comes first on every line.
            place = event
            if place.session not in conversations:
                conversations[place.session] = Conversation()
        conversations[place.session].hear(event, place, line_id)
    return conversations.values()


def _events(path: Path) -> Iterator[tuple[Event, str]]:
    with path.open("rb") as file:
        reader = reader_for(file)
        lines = LineStream[Any](file, reader)
        for line in lines:
            for event in reader.events(line, lines.number):
                yield event, getattr(line, "uuid", None) or ""


def _redacted(typed: str, root: str) -> str:
    """Cut between words and after known secrets are gone, so that no half of one stays."""
    text = PASTED_CODE.sub(GAP, redact(typed))
    if len(text) > HEAD_CHARS + TAIL_CHARS:
        head, tail = re.sub(r"\s\S*\Z", "", text[:HEAD_CHARS]), re.sub(r"\A\S*\s", "", text[-TAIL_CHARS:])
        text = f"{head}\n{GAP}\n{tail}"
    scrubber = Scrubber(root=root)
    return " ".join(" ".join(map(scrubber.scrub_prose, text.splitlines())).split())
