"""Cuts a huge log in the middle, keeping its start, its end and the lines that name the cause."""

from collections.abc import Iterator

from core.text.limits import limit
from core.text.wrappers import THEN
from learnings.recorder.fingerprint.key_line import clean, find_key_line

MAX_LOG_CHARACTERS = max(limit("SIGNBOOK_MAX_LOG_CHARACTERS", 16_000), 2_000)
ROOM_FOR_MARKS = 100
# The rules take about a second for each megabyte, so of a longer log they read only passages with a clue.
READ_WHOLE = 200_000
CLUES = (
    *("Traceback (", "Caused by", "\nE  ", "Error: ", "Error\x1b", "Error", "Exception: ", "panic", "FAIL"),
    *(
        "error: ",
        "error[",
        ": error",
        " error ",
        "ERROR",
        "ERR!",
        "fatal",
        "CONFLICT",
        "rejected]",
        "expect(",
    ),
    *("not found", "o such", "denied", "refused", "failed", "annot ", "nable to", "timed out", "illed"),
)
PASSAGES_FROM_EACH_END = 3
AROUND_A_CLUE = 1000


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
    passages = _passages(log) if len(log) > READ_WHOLE else [(0, len(log))]
    line = find_key_line("\n".join(log[start:end] for start, end in passages)).line.partition(THEN)[0]
    if (position := log.find(line)) >= 0:
        return position
    for position, end in passages:
        for raw in log[position:end].splitlines(keepends=True):  # Colour codes stand inside the line.
            if line in clean(raw):
                return position
            position += len(raw)
    return 0


def _passages(log: str) -> list[tuple[int, int]]:
    """Where each passage starts and ends, in order and without overlap."""
    passages: list[tuple[int, int]] = []
    for position in sorted({0, len(log), *(found for clue in CLUES for found in _first_and_last(clue, log))}):
        start = _line_start(log, max(position - AROUND_A_CLUE, 0))
        if passages and start <= passages[-1][1]:
            start = passages.pop()[0]
        passages.append((start, _line_start(log, position + AROUND_A_CLUE, forward=True)))
    return passages


def _first_and_last(clue: str, log: str) -> Iterator[int]:
    first, last = -1, len(log)
    for _ in range(PASSAGES_FROM_EACH_END):
        if (first := log.find(clue, first + 1)) < 0:
            return
        last = log.rfind(clue, 0, last)
        yield from (first, last)


def _line_start(log: str, position: int, *, forward: bool = False) -> int:
    """The nearest start of a line, or `position` itself inside a very long one."""
    if forward:
        found = log.find("\n", position, position + 200)
    else:
        found = log.rfind("\n", max(position - 200, 0), position)
    return found + 1 if found >= 0 else position


def _mark(count: int) -> str:
    return f"\n[… {count:,} characters cut by Signbook …]\n" if count else ""
