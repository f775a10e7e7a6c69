"""Writes values as YAML, and works out the smallest change to a backlog's text that puts them in."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import yaml

from core.text.decoding import storable
from learnings.signs.backlog.outline import BLOCK_STYLES, LIST_KEY, PLAIN, Node, Outline
from learnings.signs.backlog.scanning import BLOCK_HEADER
from learnings.signs.backlog.text import UNPRINTABLE, Splice, indent_of, is_blank, is_blank_or_comment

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
class YamlWriter:
    """Writes YAML that every parser reads back as the same text. What `encoding` lacks is escaped."""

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
        return '"' + "".join(self._escaped(char) for char in storable(text)) + '"'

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
        """The value on one line, in a form that is JSON too."""
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{self.quoted(str(key))}: {self.flow(value[key])}" for key in value) + "}"
        if isinstance(value, list | tuple):
            return "[" + ", ".join(self.flow(item) for item in value) + "]"
        if value is None:
            return "null"
        return str(value).lower() if isinstance(value, int) else self.quoted(str(value))

    def _needs_escapes(self, text: str) -> bool:
        if "\r" in text or UNPRINTABLE.search(text):
            return True
        return text.encode(self.encoding, "ignore").decode(self.encoding) != text

    def _escaped(self, char: str) -> str:
        if char in ESCAPES:
            return ESCAPES[char]
        if " " <= char <= "~" or not self._needs_escapes(char):
            return char
        return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"


ANCHOR = re.compile(r"(?:&[\w-]+ +)?")
COMMENT = re.compile(r"[ \t]+#.*")

Fields = Mapping[str, Any]


class Splicer:
    """Makes the splices that set a value, add or remove a key, or add an entry."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.source = outline.source
        self.writer = YamlWriter(self.source.decoded.encoding_for_new_text)

    def set_value(self, node: Node, text: str, *, flow: bool) -> list[Splice]:
        source = self.source
        if flow:
            gap = " " if node.start == node.end else ""
            return [Splice(node.start, node.end, gap + self.writer.quoted(text))]
        last_row = source.row_at(node.end)
        start, lead, comment = self._surroundings(node)
        head, *body = self.writer.scalar(text, self._text_indent(node), node.style)
        splices = [Splice(start, source.end_of(last_row), "\n".join([lead + head + comment, *body]))]
        if rows := node.displaced:
            splices.append(Splice(source.end_of(rows.start - 1), source.end_of(rows[-1]), ""))
        return splices

    def add_keys(self, mapping: Node, fields: Fields) -> Splice:
        """Adds keys to a mapping, where they cannot come between another key and its content."""
        if mapping.flow:
            pairs = [f"{self.writer.quoted(key)}: {self.writer.flow(value)}" for key, value in fields.items()]
            return self._append_in_brackets(mapping, pairs)
        column = self.source.column_at(mapping.children[0].key_start if mapping.children else mapping.start)
        row = self._row_for_keys(mapping)
        return self._below(row, self.writer.members(fields, column, blocks=self._fits_block(row, column)))

    def remove_key(self, node: Node, members: Sequence[Node], *, flow: bool) -> Splice:
        source, place = self.source, members.index(node)
        row = source.row_at(node.key_start)
        if not flow and is_blank(source.text[source.starts[row] : node.key_start]):
            # A conflict marker above it is not among the rows, and must keep its line.
            follows_on = source.origins[row - 1] + 1 == source.origins[row]
            start = source.end_of(row - 1) if follows_on else source.starts[row]
            return Splice(start, source.end_of(source.row_at(node.end)), "")
        if place:
            return Splice(members[place - 1].end, node.end, "")
        return Splice(node.key_start, members[1].key_start if members[1:] else node.end, "")

    def add_header(self, fields: Fields) -> Splice:
        """Adds top-level keys above the first list, so that entries appended later still join a list."""
        root, source = self.outline.root, self.source
        if root and root.flow:
            return self.add_keys(root, fields)
        starts = [node.key_start for node in self.outline.lists[:1] or self.outline.header[:1]]
        if not starts:
            return self._below(self._last_row(), self.writer.members(fields, 0, blocks=False))
        above = [node for node in self.outline.header if node.end < starts[0]]
        lines = self.writer.members(fields, source.column_at(starts[0]), blocks=False)
        if above:
            return self._below(source.row_at(above[-1].end), lines)
        line_start = source.starts[source.row_at(starts[0])]
        return Splice(line_start, line_start, "".join(line + "\n" for line in lines))

    def add_entries(self, entries: Sequence[Fields]) -> list[Splice]:
        outline, source = self.outline, self.source
        last_list = outline.lists[-1] if outline.lists else None
        last_item = outline.items[-1] if outline.items else None
        root_is_flow = outline.root is not None and outline.root.flow
        if (
            last_item
            and not last_item.in_brackets
            and (not last_list or last_item.start > last_list.key_start)
        ):
            return [self._entries_below(last_item.node.end, source.column_at(last_item.start), entries)]
        if last_item and last_item.in_brackets and (not last_list or last_item.start > last_list.key_start):
            texts = [self.writer.flow(entry) for entry in entries]
            return [self._append_after(last_item.start, last_item.node.end, texts)]
        if last_list is None:
            return [self._new_list(entries)]
        if root_is_flow:
            return [Splice(last_list.start, last_list.end, self.writer.flow(entries))]
        column = source.column_at(last_list.key_start) + INDENT
        if last_list.value:
            return [self._entries_below(last_list.end, source.column_at(last_list.start), entries)]
        empty_value = Splice(self._after_colon(last_list), last_list.end, "")
        return [empty_value, self._entries_below(last_list.end, column, entries)]

    def _row_for_keys(self, entry: Node) -> int:
        """The row to add keys below: the last, unless that is damaged or shared by a conflict's sides."""
        source = self.source
        early = takewhile(lambda node: node.value and not node.damaged, entry.children)
        ends = [node.end for node in early] + [entry.end]
        rows = [source.row_at(end) for end in (ends if entry.damaged else ends[::-1])]
        return next((row for row in rows if not source.is_shown_twice(row)), rows[0])

    def _new_list(self, entries: Sequence[Fields]) -> Splice:
        root = self.outline.root
        if root and root.flow:
            return self.add_keys(root, {LIST_KEY: entries})
        lines = [] if self.outline.header else ["version: 1"]
        lines += [f"{LIST_KEY}:", *(line for entry in entries for line in self.writer.entry(entry, INDENT))]
        return self._below(self._last_row(), lines)

    def _last_row(self) -> int:
        row = len(self.source.lines) - 1
        return row - 1 if row and self.source.lines[row].startswith("...") else row

    def _entries_below(self, offset: int, column: int, entries: Sequence[Fields]) -> Splice:
        row = self._past_comments(self.source.row_at(offset))
        blocks = self._fits_block(row, column + INDENT)
        parted = len(self.outline.items) > 1 and self._has_blank_above(self.outline.items[-1].start)
        gap = [""] if parted else []
        lines = [line for entry in entries for line in gap + self.writer.entry(entry, column, blocks=blocks)]
        return self._below(row, lines)._replace(leaves_conflict=True)

    def _has_blank_above(self, offset: int) -> bool:
        return is_blank(self.source.lines[self.source.row_at(offset) - 1])

    def _past_comments(self, row: int) -> int:
        """Indented comments under a list stay with what they follow."""
        lines = self.source.lines
        for below in range(row + 1, len(lines)):
            if not is_blank_or_comment(lines[below]) or lines[below].startswith("#"):
                break
            row = row if is_blank(lines[below]) else below
        return row

    def _surroundings(self, node: Node) -> tuple[int, str, str]:
        """Where the value's replacement starts, the space to put before it, and the comment to put after."""
        source = self.source
        key_row, colon = source.row_at(node.key_start), self._after_colon(node)
        on_key_line = source.text[node.start : source.end_of(key_row)]
        header = BLOCK_HEADER.match(on_key_line)
        trailing = source.text[node.end : source.end_of(source.row_at(node.end))]
        comment = source.restore(header["comment"] if header else trailing)
        if node.start < node.end and on_key_line and node.start > colon:
            anchor = ANCHOR.match(on_key_line)
            return node.start + (anchor.end() if anchor else 0), "", comment
        on_key = COMMENT.match(source.text, colon)
        return colon, " ", source.restore(on_key[0]) if on_key and not comment else comment

    def _after_colon(self, node: Node) -> int:
        return max(self.source.text.find(":", node.key_end, node.start + 1) + 1, node.key_end)

    def _text_indent(self, node: Node) -> int | None:
        """The indentation for block text in the place of `node`, or None if block text is unsafe there."""
        source = self.source
        column, rows = source.column_at(node.key_start), source.rows_between(node.start, node.end)
        if not self._fits_block(rows[-1], column):
            return None
        old_text = [source.lines[row] for row in rows[1:] if not is_blank(source.lines[row])]
        return indent_of(old_text[0]) if old_text and node.style in BLOCK_STYLES else column + INDENT

    def _fits_block(self, row: int, key_column: int) -> bool:
        """Whether block text can end at `row`. It would take in any deeper lines below it, comments too."""
        lines = self.source.lines
        for below in range(row + 1, len(lines)):
            if indent_of(lines[below]) > key_column:
                return False
            if not is_blank(lines[below]):
                break
        return True

    def _append_in_brackets(self, collection: Node, texts: list[str]) -> Splice:
        if not collection.children:
            return Splice(collection.end - 1, collection.end - 1, ", ".join(texts))
        last = collection.children[-1]
        return self._append_after(last.key_start, last.end, texts)

    def _append_after(self, start: int, end: int, texts: list[str]) -> Splice:
        before = self.source.text[self.source.starts[self.source.row_at(start)] : start]
        separator = f",\n{before}" if is_blank(before) else ", "
        return Splice(end, end, "".join(separator + text for text in texts))

    def _below(self, row: int, lines: list[str]) -> Splice:
        end = self.source.end_of(row)
        return Splice(end, end, "".join("\n" + line for line in lines))
