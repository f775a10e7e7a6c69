from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """Something wrong in a file. The message names the cause and what became of the content."""

    line: int | None
    message: str
    unread: bool = False
    """True if content could not be read; false for a warning about content that was."""


def describe(path: str, line: int | None, message: str) -> str:
    return f"{path} line {line}: {message}" if line else f"{path}: {message}"
