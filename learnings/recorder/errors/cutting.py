"""Cuts a huge log in the middle, keeping its start, its end and the lines that name the cause."""

from core.text.limits import limit
from learnings.recorder.errors.telling import clean, find_telling

MAX_LOG_CHARACTERS = max(limit("SIGNBOOK_MAX_LOG_CHARACTERS", 16_000), 2_000)
ROOM_FOR_MARKS = 100


def cut(log: str, size: int = MAX_LOG_CHARACTERS) -> str:
    """At most `size` characters. Redact first: half a secret is not recognised."""
    if len(log) <= size:
        return log
    part = (size - ROOM_FOR_MARKS) // 3
    head_end, tail_start = _line_start(log, part), _line_start(log, len(log) - part, forward=True)
    cause = _position_of_cause(log)
    start = max(head_end, _line_start(log, max(cause - part // 2, 0), forward=True))
    end = min(tail_start, _line_start(log, start + part))
    if end <= start:
        return log[:head_end] + _mark(tail_start - head_end) + log[tail_start:]
    return (
        log[:head_end] + _mark(start - head_end) + log[start:end] + _mark(tail_start - end) + log[tail_start:]
    )


def _position_of_cause(log: str) -> int:
    line = find_telling(log).line
    if (position := log.find(line)) >= 0:
        return position
    position = 0
    for raw in log.splitlines(keepends=True):  # Colour codes stand inside the line.
        if line in clean(raw):
            return position
        position += len(raw)
    return 0


def _line_start(log: str, position: int, *, forward: bool = False) -> int:
    """The nearest start of a line, or `position` itself inside a very long one."""
    if forward:
        found = log.find("\n", position, position + 200)
    else:
        found = log.rfind("\n", max(position - 200, 0), position)
    return found + 1 if found >= 0 else position


def _mark(count: int) -> str:
    return f"\n[… {count:,} characters cut by Signbook …]\n" if count else ""
