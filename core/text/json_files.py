"""JSON files, read with limits, exact numbers and the line of every value."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import chain
from typing import Any

from core.text import limits
from core.text.decoding import NotText, text_of
from core.text.problems import Problem
from core.text.redaction import redact

Path = tuple[str | int, ...]

STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
TOKEN = re.compile(rf'{STRING}|[\[\]{{}},:]|[^\s\[\]{{}},:"]+', re.DOTALL)
STRING_OR_BRACKET = re.compile(rf'{STRING}|"|[\[\]{{}}]', re.DOTALL)
LINE_END = re.compile(r"\r\n?|\n")
LAST_COMMA = re.compile(r",\s*[\]}]")
CONTAINERS = frozenset({dict, list})
NOT_JSON = {
    "<<<<<<<": "merge-conflict markers",
    "```": "a Markdown code fence",
    **dict.fromkeys(("//", "/*", "#"), "a comment"),
}


class UnreadableJson(ValueError):
    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(line, message, unread=True)


class JsonFile:
    """Fractions arrive as Decimal. Strings are raw: redact them before they are stored."""

    def __init__(self, data: bytes) -> None:
        try:
            self.text = text_of(data)
        except NotText as error:
            raise UnreadableJson(None, str(error)) from error
        if not self.text.strip():
            raise UnreadableJson(None, "The file is empty.")
        self._repeats_a_key = False
        try:
            self.value: Any = self._parse()
        except (UnreadableJson, RecursionError):
            self._check_nesting()
            raise
        if _is_too_deep(self.value):  # Many times faster than the check that finds the line.
            self._check_nesting()

    @property
    def problems(self) -> list[Problem]:
        """Reports repeated keys. Each hides its earlier value, which can be a whole list of entries."""
        problems = []
        offsets: dict[Path, int] = {}
        for path, offset in self._values() if self._repeats_a_key else ():
            if path in offsets and offsets[path] > offsets[path[:-1]]:
                message = f"`{redact(str(path[-1]))[:40]}` appears more than once. Only the last was read."
                problems.append(Problem(self._line_at(offset), message, self.text[offsets[path]] in "[{"))
            offsets[path] = offset
        return problems

    def line_of(self, path: Sequence[str | int]) -> int:
        """The line of the value at `path`, or of its nearest parent that exists."""
        known = tuple(path)
        while known not in self._offsets:
            known = known[:-1]
        return self._line_at(self._offsets[known])

    def _parse(self) -> Any:
        try:
            return json.loads(
                self.text,
                object_pairs_hook=self._object,
                parse_float=Decimal,
                parse_constant=Decimal,
                strict=False,
            )
        except json.JSONDecodeError as error:
            offset, cause = self._explain(error)
            raise UnreadableJson(self._line_at(offset), f"This is not valid JSON: {cause}.") from error
        except (ValueError, ArithmeticError) as error:
            raise UnreadableJson(None, "The file holds a number too long to read.") from error

    def _object(self, members: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(members)
        self._repeats_a_key |= len(found) < len(members)
        return found

    def _explain(self, error: json.JSONDecodeError) -> tuple[int, str]:
        """The offset and cause of a syntax error. Names common slips, which the parser's message does not."""
        for opening, what in NOT_JSON.items():
            if self.text.startswith(opening, error.pos):
                return error.pos, f"it holds {what}"
        # Python 3.13 points at such a comma, and earlier versions at the bracket after it.
        comma = LAST_COMMA.match(self.text, self.text.rfind(",", 0, error.pos + 1))
        if comma and error.pos < comma.end():
            return comma.start(), "it has a comma after the last item"
        return error.pos, error.msg.removesuffix(" at").lower()

    def _check_nesting(self) -> None:
        depth = 0
        for token in STRING_OR_BRACKET.finditer(self.text):
            if token[0] == '"':
                return  # An unclosed string: the parser stops there and says so.
            depth += (token[0] in "[{") - (token[0] in "]}")
            if depth > limits.MAX_NESTING:
                raise UnreadableJson(self._line_at(token.start()), limits.too_deep())

    def _line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset) + 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [end.end() for end in LINE_END.finditer(self.text)]

    @cached_property
    def _offsets(self) -> dict[Path, int]:
        return dict(self._values())

    def _values(self) -> Iterator[tuple[Path, int]]:
        """Each value's path and offset, in the file's order."""
        path: list[str | int] = []
        expecting_key = False
        for match in TOKEN.finditer(self.text):
            token = match[0]
            if token in ("]", "}"):
                path.pop()
            elif token == ",":
                if isinstance(path[-1], int):
                    path[-1] += 1
                expecting_key = isinstance(path[-1], str)
            elif token == ":":
                expecting_key = False
            elif expecting_key:
                path[-1] = json.loads(token, strict=False)
            else:
                yield tuple(path), match.start()
                if token in ("[", "{"):
                    path.append(0 if token == "[" else "")
                    expecting_key = token == "{"


def _is_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(limits.MAX_NESTING + 1):
        members = chain.from_iterable(one.values() if type(one) is dict else one for one in level)
        if not (level := [member for member in members if type(member) in CONTAINERS]):
            return False
    return True
