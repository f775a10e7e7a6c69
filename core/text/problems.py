"""What a file's reader reports: problems by line, and the result of `signbook check`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Problem:
    """Something wrong in a file. The message names the cause and what became of the content."""

    line: int | None
    message: str
    unread: bool = False
    """True if content could not be read; false for a warning about content that was."""


@dataclass(frozen=True)
class Checked:
    """What `signbook check` found in a file."""

    format: str | None
    summary: str
    """What the file held, such as "49 signs"."""
    items: Iterable[dict[str, Any]]
    """Only `--json` reads them, and only once."""
    problems: Sequence[Problem]


def describe(path: str, line: int | None, message: str) -> str:
    return f"{path} line {line}: {message}" if line else f"{path}: {message}"
