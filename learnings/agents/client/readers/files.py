"""Finds transcript files, and reduces one from where the last read of it stopped."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

from msgspec import Struct

from core.text.limits import MEGABYTE
from core.text.problems import Problem
from learnings.agents.client.readers.formats import Reader, other_agent, reader_for
from learnings.agents.client.readers.reducer import Reducer, ReducerState
from learnings.agents.client.readers.stream import UNKNOWN_FILE, LineStream, NotATranscript
from learnings.agents.protocol import MAX_TIME, SessionReport

# Claude Code keeps these beside its transcripts, so passing over them needs no word.
COMPANION_FOLDERS = frozenset({"tool-results", "memory", "session-memory", ".git"})
COMPANION_FILES = (".meta.json", "sessions-index.json", "journal.jsonl", ".DS_Store")
DIGEST_BYTES = 1024
LINES_BETWEEN_UPDATES = 4096


class Cursor(Struct):
    """How far a file has been read."""

    size: int
    modified_ns: int
    offset: int
    line: int
    digest: str
    """Of the bytes at each end of what was read. It tells a file that grew from one that was replaced."""
    reader: Reader
    state: ReducerState
    version: Literal[3]
    """Raise it when more is read from each line, or less is kept: every file is then read from its start."""

    def is_current(self, status: os.stat_result) -> bool:
        return (self.size, self.modified_ns) == (status.st_size, status.st_mtime_ns)


@dataclass(frozen=True)
class Reduced:
    sessions: list[SessionReport]
    problems: list[Problem]
    cursor: Cursor
    """It names local folders, and never leaves the machine."""
    bytes_read: int
    titles: dict[str, str]
    """By session. They are kept out of the reports."""
    slugs: dict[str, str]
    """By session. They too stay here."""
    other_agent: str
    """The name of the agent that wrote the file, if it is not one whose files are read."""


def find(paths: Iterable[Path], on_error: Callable[[OSError], None]) -> list[Path]:
    """Each given file and every file under each given folder, once. Their content decides what they are."""
    found = (file for path in paths for file in (_walk(path, on_error) if path.is_dir() else [path]))
    return list(dict.fromkeys(found))


def reduce_file(
    path: Path, cursor: Cursor | None = None, on_progress: Callable[[int], None] | None = None
) -> Reduced:
    """Raises NotATranscript or OSError. `on_progress` is given the position in the file now and then."""
    with path.open("rb", buffering=MEGABYTE // 4) as opened:
        status = os.fstat(opened.fileno())
        file: BinaryIO = opened if opened.seekable() else io.BytesIO(opened.read())
        if cursor and cursor.offset and cursor.digest == _digest(file, cursor.offset):
            reader, reducer = cursor.reader, Reducer(cursor.state)
            lines = LineStream[Any](file, reader, cursor.offset, cursor.line)
        else:
            reader, reducer = reader_for(file), Reducer()
            lines = LineStream[Any](file, reader)
        start = lines.offset
        for count, line in enumerate(lines, 1):
            if events := reader.events(line, lines.number):
                reducer.feed(events)
            if on_progress and not count % LINES_BETWEEN_UPDATES:
                on_progress(file.tell())
        offset = lines.offset if lines.resumable else 0
        digest = _digest(file, offset)
        sessions = reducer.reports()
        other = "" if sessions or start else other_agent(file)
    if not (sessions or start or other or reader.saw_bookkeeping):
        raise NotATranscript(UNKNOWN_FILE)
    for session in sessions:
        if session.started_at is None:
            session.saved_at = min(max(int(status.st_mtime), 1), MAX_TIME)
    cursor = Cursor(
        status.st_size, status.st_mtime_ns, offset, lines.number, digest, reader, reducer.saved_state(), 3
    )
    return Reduced(
        sessions, lines.problems, cursor, lines.offset - start, reducer.titles, reducer.slugs, other
    )


def _walk(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders[:] = sorted(set(folders) - COMPANION_FOLDERS)
        suffix = ".jsonl" if _is_in_a_session(Path(parent)) else ""
        wanted = (name for name in sorted(names) if name.endswith(suffix))
        files = (Path(parent, name) for name in wanted if not name.endswith(COMPANION_FILES))
        yield from filter(Path.is_file, files)


def _is_in_a_session(folder: Path) -> bool:
    """Each version keeps more in a session's own folder, but only its JSON Lines are transcripts."""
    return any(
        place.name == "subagents" or Path(f"{place}.jsonl").is_file()
        for place in (folder, *folder.parents[:3])
    )


def _digest(file: BinaryIO, offset: int) -> str:
    length = min(offset, DIGEST_BYTES)
    file.seek(0)
    head = file.read(length)
    file.seek(offset - length)
    return hashlib.sha256(head + file.read(length)).hexdigest()
