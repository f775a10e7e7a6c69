"""Streams the lines of a transcript in any of its shapes, and keeps count of what it could not read."""

import codecs
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Generic, Protocol, TypeVar

import msgspec

from core.text.decoding import NotText, require_text, storable
from core.text.limits import MAX_TRANSCRIPT_LINE_BYTES, MEGABYTE
from core.text.problems import Problem

HEAD_BYTES = 16 * 1024
FIRST_VALUE = re.compile(r'^[ \t]*(?:(?P<spread>\[\s*[{\]]|\{[ \t]*[\r\n])|\{\s*")', re.M)
BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*")
NOT_JSON = "is not valid JSON"
TOO_LONG = f"is over {MAX_TRANSCRIPT_LINE_BYTES // MEGABYTE} MB (SIGNBOOK_MAX_TRANSCRIPT_LINE_MB)"

UNKNOWN_FILE = "The file is not a Claude Code transcript or a Codex rollout."

Line = TypeVar("Line", covariant=True)
parse_json = json.JSONDecoder(strict=False).raw_decode


class NotATranscript(ValueError):
    pass


class LineFormat(Protocol[Line]):
    def decode(self, line: bytes | str, /) -> Line: ...

    def unread(self, value: dict[str, Any], /) -> Line | None:
        """What stands for a line whose kind is not read, and whose values so cannot be wrong. Else None."""


@dataclass
class LineStream(Generic[Line]):
    """Reads on from `offset`. Afterwards `offset` and `number` mark the end of the last whole line."""

    file: BinaryIO
    format: LineFormat[Line]
    offset: int = 0
    number: int = 0
    resumable: bool = True
    """False for a file that has to be read from its start each time, such as one JSON array."""
    _skipped: Counter[str] = field(default_factory=Counter)
    _first_skipped: dict[str, int] = field(default_factory=dict)
    _warnings: list[Problem] = field(default_factory=list)

    def __iter__(self) -> Iterator[Line]:
        encoding = None if self.offset else self._sniff()
        self.resumable = encoding is None
        self.file.seek(self.offset)
        return self._json_lines() if encoding is None else self._values(encoding)

    @property
    def problems(self) -> list[Problem]:
        problems = list(self._warnings)
        for cause, count in self._skipped.items():
            others = f", as were {count - 1:,} more like it" if count > 1 else ""
            message = f"This line {cause}. It was skipped{others}; the rest was read."
            problems.append(Problem(self._first_skipped[cause], message, unread=True))
        return sorted(problems, key=lambda problem: problem.line or 0)

    def _sniff(self) -> str | None:
        """None for JSON Lines that can be decoded as bytes; else the encoding in which to read the text."""
        head = self.file.read(HEAD_BYTES)
        encoding = json.detect_encoding(head)
        text = head.decode(encoding, "replace")
        try:
            require_text(text)
        except NotText as error:
            raise NotATranscript(str(error)) from error
        if not text.strip() and len(head) < HEAD_BYTES:
            raise NotATranscript("The file is empty.")
        first = FIRST_VALUE.search(text)
        if first is None and "{" not in text and len(head) < HEAD_BYTES:
            raise NotATranscript(UNKNOWN_FILE)
        if encoding.startswith(("utf-16", "utf-32")):
            return encoding
        if (first and first["spread"]) or ("\r" in text and "\n" not in text):
            return "utf-8"
        self.offset = len(codecs.BOM_UTF8) if encoding == "utf-8-sig" else 0
        return None

    def _json_lines(self) -> Iterator[Line]:
        readline, decode = self.file.readline, self.format.decode
        while raw := readline(MAX_TRANSCRIPT_LINE_BYTES):
            self.number += 1
            try:
                line = decode(raw)
            except (ValueError, RecursionError):
                yield from self._damaged(raw)
            else:
                self.offset += len(raw)
                yield line
            if raw[-1] != ord("\n") and len(raw) < MAX_TRANSCRIPT_LINE_BYTES:
                self.number -= 1  # Whatever is appended next continues this line.
                return

    def _damaged(self, raw: bytes) -> Iterator[Line]:
        if len(raw) >= MAX_TRANSCRIPT_LINE_BYTES and not raw.endswith(b"\n"):
            while (rest := self.file.readline(MEGABYTE)) and not rest.endswith(b"\n"):
                pass
            self.offset = self.file.tell()
            self._skip(TOO_LONG)
            return
        values, whole = _leading_values(raw.decode("utf-8", "surrogateescape"))
        if not whole and not raw.endswith(b"\n") and raw.lstrip().startswith(b"{"):
            message = "The last line is cut off. The rest was read; import again if the file grows."
            self._warnings.append(Problem(self.number, message, unread=True))
            return
        self.offset += len(raw)
        if not whole:
            self._skip(NOT_JSON)
        for value in values:
            yield from self._convert(value)

    def _values(self, encoding: str) -> Iterator[Line]:
        """The slow way, for arrays, indented JSON and wide encodings: one value at a time from a window."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)("replace"), True)
        text, position, ended, indent = "", 0, False, ""
        self.number = 1
        while True:
            start = _after(BETWEEN_VALUES, text, position)
            self.number += text.count("\n", position, start)
            try:
                value, position = parse_json(text, start)
            except (ValueError, RecursionError) as error:
                if not ended and len(text) - start < MAX_TRANSCRIPT_LINE_BYTES:
                    chunk = self.file.read(max(MEGABYTE, len(text) - start))
                    ended = not chunk
                    text, position = text[start:] + decoder.decode(chunk, ended), 0
                    continue
                if start == len(text):
                    break
                position = self._skip_value(text, start, indent, error)
            else:
                if (margin := text[max(start - 9, 0) : start].rpartition("\n"))[1]:
                    indent = margin[2] if not margin[2].strip() else indent
                yield from self._convert(value)
            self.number += text.count("\n", start, position)
        self.offset = self.file.tell()

    def _skip_value(self, text: str, start: int, indent: str, error: Exception) -> int:
        """Where the next entry starts: on a line indented as the entries before it were."""
        following = re.compile(rf"\n(?:{indent}\{{|\[)").search(text, start)
        if following is None and text[start] == "{" and isinstance(error, ValueError):
            message = "The last entry is cut off or damaged. The entries before it were read."
            self._warnings.append(Problem(self.number, message, unread=True))
        else:
            self._skip(NOT_JSON)
        return following.start() if following else len(text)

    def _convert(self, value: Any) -> Iterator[Line]:
        kind = value.get("type") if isinstance(value, dict) else None
        if not isinstance(kind, str):
            self._skip("is no transcript entry")
        elif (unread := self.format.unread(value)) is not None:
            yield unread
        else:
            try:
                yield self.format.decode(storable(json.dumps(value, ensure_ascii=False)))
            except (ValueError, RecursionError) as error:
                detail = f" ({error})" if isinstance(error, msgspec.ValidationError) else ""
                self._skip(f"has a value that cannot be right{detail}")

    def _skip(self, cause: str) -> None:
        self._skipped[cause] += 1
        self._first_skipped.setdefault(cause, self.number)


def _leading_values(text: str) -> tuple[list[Any], bool]:
    """The JSON values that `text` starts with, and whether they are all of it."""
    values: list[Any] = []
    position = 0
    while (position := _after(BETWEEN_VALUES, text, position)) < len(text):
        try:
            value, position = parse_json(text, position)
        except (ValueError, RecursionError):
            return [value for value in values if isinstance(value, dict)], False
        values.append(value)
    return values, True


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
