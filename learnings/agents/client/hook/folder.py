"""Reads and writes the hook's files, in `hook/` of the data folder."""

import sys
import time
from contextlib import suppress
from pathlib import Path

from core.environment import debugging
from core.errors import cause_of
from core.home import create_data_folder, data_folder, replacing

LAST_PROBLEM = "last-problem.txt"
RUN_BY_CODEX = "run-by-codex.txt"
"""When Codex last started a session with the hook, which shows that it is trusted."""
LONGEST_PROBLEM = 500


def path(*parts: str) -> Path:
    return data_folder().joinpath("hook", *parts)


def make_room_for(file: Path) -> None:
    create_data_folder()
    path().mkdir(mode=0o700, exist_ok=True)
    file.parent.mkdir(parents=True, exist_ok=True)


def write(file: Path, text: str) -> None:
    """In one step, since hooks run side by side. Nothing here is worth the wait for an fsync."""
    make_room_for(file)
    with replacing(file, fsync=False) as new:
        new.write_text(text, encoding="utf-8", errors="replace")


def read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""


def note_problem(error: BaseException) -> None:
    """A hook stays silent, so this is how `signbook hook doctor` learns what went wrong."""
    with suppress(Exception):
        from core.text.redaction import redact

        line = redact(cause_of(error))[:LONGEST_PROBLEM]
        with suppress(OSError):
            write(path(LAST_PROBLEM), f"{time.strftime('%Y-%m-%d %H:%M')}: {line}")
        if debugging():
            print(f"signbook hook: {line}", file=sys.stderr, flush=True)
