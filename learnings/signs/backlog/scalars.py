"""Writes text as YAML that every parser reads back as the same text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from core.text.decoding import storable
from learnings.signs.backlog.nodes import BLOCK_STYLES, PLAIN
from learnings.signs.backlog.source import UNPRINTABLE

# Wider than YAML 1.1 needs: 1.2 parsers retype other spellings, such as 1e3 and 0o7.
NOT_PLAIN = re.compile(
    r"""^(?:[-?:,\[\]{}#&*!|>'"%@`\s]|[+.]?\d\S*$|[yYnN]$|\.\.\.|$)|:\s|\s#|[:\s]$|[\t\n]"""
)
NOT_BLOCK = re.compile(r"\A\s|\A\Z|\n\s*\n\Z|\n[ \t]+\Z")
ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
INDENT = 2


def is_retyped(plain: str) -> bool:
    """Whether PyYAML reads this unquoted text as anything but text."""
    return any(
        pattern.match(plain) for _, pattern in yaml.SafeLoader.yaml_implicit_resolvers.get(plain[:1], ())
    )


@dataclass(frozen=True)
class Writer:
    """Characters that `encoding` lacks are written as escapes."""

    encoding: str = "utf-8"

    def scalar(self, text: str, indent: int | None, style: str = PLAIN) -> list[str]:
        """What follows the key, then any lines of block text. With no `indent` it stays on one line."""
        text = storable(text)
        if style == '"' or self._needs_escapes(text):
            return [self.quoted(text)]
        if indent is not None and ("\n" in text or style in BLOCK_STYLES) and not NOT_BLOCK.search(text):
            lines = text.removesuffix("\n").split("\n")
            header = (">" if style == ">" and len(lines) == 1 else "|") + ("" if text.endswith("\n") else "-")
            return [header, *(" " * indent + line if line else "" for line in lines)]
        if style == "'" and "\n" not in text:
            return ["'" + text.replace("'", "''") + "'"]
        return [self.quoted(text) if NOT_PLAIN.search(text) or is_retyped(text) else text]

    def quoted(self, text: str) -> str:
        writer = Writer("ascii") if self._looks_like_utf8(text) else self
        return '"' + "".join(writer._escaped(char) for char in storable(text)) + '"'

    def member(self, key: str, value: Any, column: int, *, blocks: bool = True) -> list[str]:
        """The lines of `key: value`."""
        start = f"{' ' * column}{self.scalar(key, None)[0]}:"
        if isinstance(value, Mapping) and value:
            return [start, *self.members(value, column + INDENT, blocks=blocks)]
        if not isinstance(value, str):
            return [f"{start} {self.flow(value)}"]
        head, *body = self.scalar(value, column + INDENT if blocks else None)
        return [f"{start} {head}", *body]

    def members(self, fields: Mapping[str, Any], column: int, *, blocks: bool = True) -> list[str]:
        return [line for key in fields for line in self.member(str(key), fields[key], column, blocks=blocks)]

    def entry(self, fields: Mapping[str, Any], dash_column: int, *, blocks: bool = True) -> list[str]:
        first, *others = self.members(fields, dash_column + INDENT, blocks=blocks)
        return [f"{' ' * dash_column}- {first.lstrip(' ')}", *others]

    def flow(self, value: Any) -> str:
        """On one line, and also JSON."""
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{self.quoted(str(key))}: {self.flow(value[key])}" for key in value) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(self.flow(item) for item in value) + "]"
        if value is None:
            return "null"
        return str(value).lower() if isinstance(value, int) else self.quoted(str(value))

    def _needs_escapes(self, text: str) -> bool:
        if "\r" in text or UNPRINTABLE.search(text) or self._looks_like_utf8(text):
            return True
        return text.encode(self.encoding, "ignore").decode(self.encoding) != text

    def _looks_like_utf8(self, text: str) -> bool:
        """Such text in a Windows-1252 file would change which encoding the whole file is taken for."""
        if self.encoding != "cp1252":
            return False
        return not text.encode(self.encoding, "replace").decode("utf-8", "ignore").isascii()

    def _escaped(self, char: str) -> str:
        if char in ESCAPES:
            return ESCAPES[char]
        if " " <= char <= "~" or not self._needs_escapes(char):
            return char
        return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"
