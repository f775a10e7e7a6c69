"""A backlog's text, cleaned up for the parser, and the way from a place in it back to the file's bytes."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from core.text.decoding import Decoded, storable
from learnings.signs.backlog.entries import FIELDS

LINE = re.compile(r"([^\r\n]*)(\r\n?|\n|\Z)")
# What YAML forbids, or takes for a line break where editors and git do not.
UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")
PRIVATE_PLANE = 0x100000
# JSON writes an emoji as two escapes, which YAML rejects. Their backslashes get stand-ins too.
ESCAPED_PAIR = re.compile(r"\\(ud[89ab][0-9a-f]{2})\\(ud[c-f][0-9a-f]{2})", re.I)
BACKSLASH = chr(PRIVATE_PLANE + ord("\\"))
HIDDEN_PAIR = re.compile(f"{BACKSLASH}u([0-9a-f]{{4}}){BACKSLASH}u([0-9a-f]{{4}})", re.I)
# Text copied from a web page has no-break spaces where YAML needs plain ones.
NO_BREAK_SPACE = "\xa0"
LINE_OPENING = re.compile(r"[ \xa0]*(?:-[ \xa0]+)?(?:([\w-]+):(?:[ \xa0]+|$))?")
KNOWN_KEYS = {*FIELDS, "version", "learnings"}


class Splice(NamedTuple):
    """Puts `text` in the place of `BacklogText.text[start:end]`."""

    start: int
    end: int
    text: str
    leaves_conflict: bool = False
    """If the spot is at the end of a merge conflict, go below its last marker."""


class BacklogText:
    """The lines that the parser sees. A row is an index into `lines`; `origins` gives its line in the file.

    Line ends are LF, unprintable characters have stand-ins, and tabs and no-break spaces that lay out a
    line may have become spaces.
    """

    def __init__(self, decoded: Decoded, origins: Sequence[int] | None = None, tab_width: int = 0) -> None:
        self.decoded = decoded
        self.file_lines: list[tuple[str, str]] = LINE.findall(decoded.text)[:-1]
        self.origins = range(len(self.file_lines)) if origins is None else origins
        self.lines = [self.file_lines[origin][0] for origin in self.origins]
        unprintable = set(UNPRINTABLE.findall(decoded.text))
        self._originals = {PRIVATE_PLANE + ord(char): ord(char) for char in unprintable}
        if unprintable:
            stand_ins = {original: stand_in for stand_in, original in self._originals.items()}
            self.lines = [line.translate(stand_ins) for line in self.lines]
        if ESCAPED_PAIR.search(decoded.text):
            self._originals[ord(BACKSLASH)] = ord("\\")
            self.lines = [ESCAPED_PAIR.sub(rf"{BACKSLASH}\1{BACKSLASH}\2", line) for line in self.lines]
        self.no_break_row = next(
            (row for row, line in enumerate(self.lines) if _has_no_break_key(line)), None
        )
        """The row of the first known key that has a no-break space before or after it."""
        if self.no_break_row is not None:
            self.lines = [LINE_OPENING.sub(_with_plain_spaces, line, count=1) for line in self.lines]
        if tab_width:
            self.lines = [_expand_leading_tabs(line, tab_width) for line in self.lines]
        self.pairs_at: set[int] = set()
        """The offsets of quoted values that hold an `ESCAPED_PAIR`."""
        self.text = "".join(line + "\n" for line in self.lines)
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]

    def row_at(self, offset: int) -> int:
        return min(bisect_right(self.starts, offset), len(self.lines)) - 1

    def column_at(self, offset: int) -> int:
        return offset - self.starts[self.row_at(offset)]

    def line_at(self, offset: int) -> int:
        """The line number in the file, from 1."""
        return self.origins[self.row_at(offset)] + 1

    def end_of(self, row: int) -> int:
        return self.starts[row + 1] - 1

    def rows_between(self, start: int, end: int) -> range:
        return range(self.row_at(start), self.row_at(end) + 1)

    def restore(self, text: str) -> str:
        """Part of `self.text` with the file's own characters back, fit for a database."""
        return storable(text.translate(self._originals)) if self._originals else text

    def has_unprintable(self, start: int, end: int) -> bool:
        return bool(self._originals) and any(ord(char) in self._originals for char in self.text[start:end])

    def is_shown_twice(self, row: int) -> bool:
        return self.origins.count(self.origins[row]) > 1

    def as_in_file(self, rows: Iterable[int]) -> str:
        return storable("".join(self.file_lines[self.origins[row]][0] + "\n" for row in rows))

    def line_end(self, row: int) -> str:
        return self.file_lines[self.origins[row]][1] or self.decoded.newline

    def spliced(self, splices: Iterable[Splice]) -> bytes:
        """The file with the splices made, and every other byte as it was."""
        text = self.decoded.text
        line_starts = [0, *accumulate(len(line) + len(end) for line, end in self.file_lines)]
        located = [(*self._in_file(splice, line_starts), splice) for splice in splices]
        parts, done, lacks_line_end = [], 0, False
        for start, end, splice in sorted(located, key=lambda found: found[:2]):
            parts += [text[done:start], splice.text.replace("\n", self.line_end(self.row_at(splice.start)))]
            lacks_line_end |= end == len(text) and "\n" in splice.text
            done = end
        return self.decoded.encode("".join(parts) + (self.decoded.newline if lacks_line_end else text[done:]))

    def _in_file(self, splice: Splice, line_starts: list[int]) -> tuple[int, int]:
        offsets = []
        for offset in (splice.start, splice.end):
            row = self.row_at(offset)
            origin = self.origins[row]
            below = self.file_lines[origin + 1][0] if origin + 1 < len(self.file_lines) else ""
            if splice.leaves_conflict and below.startswith(">>>>>>>"):
                origin += 1
            # Only indentation can differ from the file, so count from the end of the line.
            column = len(self.file_lines[origin][0]) - (self.end_of(row) - offset)
            offsets.append(line_starts[origin] + (max(0, column) if offset > self.starts[row] else 0))
        return offsets[0], offsets[1]


def join_pairs(double_quoted: str) -> str:
    return HIDDEN_PAIR.sub(
        lambda pair: bytes.fromhex(pair[1] + pair[2]).decode("utf-16-be", "replace"), double_quoted
    )


def indent_of(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def is_blank(line: str) -> bool:
    return not line.strip(" \t")


def is_blank_or_comment(line: str) -> bool:
    return line.lstrip(" \t")[:1] in ("", "#")


def _has_no_break_key(line: str) -> bool:
    opening = LINE_OPENING.match(line) if NO_BREAK_SPACE in line else None
    return opening is not None and opening[1] in KNOWN_KEYS and NO_BREAK_SPACE in opening[0]


def _with_plain_spaces(opening: re.Match[str]) -> str:
    return opening[0].replace(NO_BREAK_SPACE, " ")


def _expand_leading_tabs(line: str, width: int) -> str:
    rest = line.lstrip("\t")
    return " " * width * (len(line) - len(rest)) + rest
