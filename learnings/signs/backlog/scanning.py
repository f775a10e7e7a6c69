"""Finds the keys and entries of a backlog that is not YAML, from the look of its lines alone."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from learnings.signs.backlog.entries import FIELDS
from learnings.signs.backlog.outline import (
    LIST_KEY,
    LONGEST_ENTRY,
    PROSE_FIELDS,
    QUOTES,
    is_complete_entry,
    swallows_fields,
)
from learnings.signs.backlog.text import BacklogText, indent_of, is_blank, is_blank_or_comment

KNOWN = "|".join(FIELDS)
SHAPE = re.compile(
    rf"""[ \t]* (?P<dash> -(?: [ \t]+ | $ | (?=id:) ) )?
    (?: (?P<key> \w[\w./-]* | << | "[^"]*" | '[^']*' ) [ ]*:(?:[ \t]+|$) | (?P<cramped> {KNOWN} ): )?""",
    re.VERBOSE,
)
PROPERTIES = r"(?:(?:&|!!)[\w-]+(?:[ \t]+|$))*"
BLOCK_HEADER = re.compile(rf"{PROPERTIES}[|>](?:[+-]?[1-9]?|[1-9][+-])(?P<comment>[ \t]+#.*|[ \t]*)$")
STATED_INDENT = re.compile(r"[|>][+-]?([1-9])")
NO_VALUE = re.compile(rf"{PROPERTIES}(?:#.*)?$")
QUOTED = re.compile(r"""(?:'(?>[^']|'')*+'|"(?>[^"\\]|\\[\s\S])*+")(?=[ \t]*\n|[ \t]+#)""")
DOCUMENT_MARK = re.compile(r"(?:---|\.\.\.)(?:[ \t]+#.*|[ \t]*)$|%(?:YAML|TAG) ")


@dataclass(frozen=True, slots=True)
class LineShape:
    """A line's parts. `column` is where its key starts, after any dash, and `rest` follows the key."""

    indent: int
    dash: bool
    column: int
    key: str | None
    key_end: int
    rest: str

    @property
    def opens_block(self) -> bool:
        return BLOCK_HEADER.match(self.rest) is not None

    @property
    def has_no_value(self) -> bool:
        return NO_VALUE.match(self.rest) is not None


@dataclass
class Span:
    """A key with the rows of its value, or rows that belong to no key."""

    line: LineShape
    rows: range
    stray: bool = False


@dataclass
class EntrySpan:
    row: int
    dash_column: int
    key_column: int | None = None
    spans: list[Span] = field(default_factory=list)


@lru_cache(maxsize=128)  # Each line is looked at several times, and many lines repeat.
def shape_of(text: str) -> LineShape:
    found = SHAPE.match(text)
    assert found  # Every part is optional.
    group = "key" if found["key"] else "cramped"
    key = found[group]
    column = found.start(group) if key else found.end()
    name = key.strip("\"'") if key else None
    return LineShape(
        indent_of(text), bool(found["dash"]), column, name, found.end(group), text[found.end() :]
    )


class Scanner:
    def __init__(self, source: BacklogText) -> None:
        self.source = source
        self.lines = source.lines

    def parts(self) -> list[Span | EntrySpan]:
        """The file's top-level keys, entries and stray rows, in order."""
        parts: list[Span | EntrySpan] = []
        row = self.next_content(0)
        while row < len(self.lines):
            line = shape_of(self.lines[row])
            if DOCUMENT_MARK.match(self.lines[row]):
                row = self.next_content(row + 1)
                continue
            if line.dash or (line.indent and line.key in FIELDS):
                entry = self._entry(row, line)
                parts.append(entry)
                stop = entry.spans[-1].rows.stop
            else:
                is_list = line.key == LIST_KEY and not line.rest.startswith("[")
                span = Span(line, range(row, row + 1)) if is_list else self.span(row, line)
                parts.append(span)
                stop = span.rows.stop
            row = self.next_content(stop)
        return parts

    def next_content(self, row: int) -> int:
        while row < len(self.lines) and is_blank_or_comment(self.lines[row]):
            row += 1
        return row

    def span(self, row: int, line: LineShape) -> Span:
        if line.key is None:
            return Span(line, range(row, row + 1), stray=True)
        return Span(line, range(row, self._value_stop(row, line)))

    def _entry(self, row: int, line: LineShape) -> EntrySpan:
        entry = EntrySpan(row, line.indent, line.column if line.key else None, [self.span(row, line)])
        known_until, goes_on = row, False
        while (row := self.next_content(entry.spans[-1].rows.stop)) < len(self.lines):
            line = shape_of(self.lines[row])
            if self._ends_entry(row, line, entry):
                break
            outside = line.indent == 0 and line.key not in FIELDS
            if outside and row >= known_until:
                known_until, goes_on = self._look_for_field(entry, row)
            # Unindented text is no top-level key if the entry's fields go on below it.
            if outside and line.key and not goes_on:
                break
            if outside or line.dash:
                entry.spans.append(Span(line, range(row, row + 1), stray=True))
                continue
            if line.key and entry.key_column is None:
                entry.key_column = line.column
            entry.spans.append(self._field(row, line, entry))
        return entry

    def _field(self, row: int, line: LineShape, entry: EntrySpan) -> Span:
        """A field's rows. One inserted under a bare `problem: |` or `source:` takes in the text below."""
        span = self.span(row, line)
        if span.stray or line.opens_block or line.has_no_value or line.key in PROSE_FIELDS:
            return span
        for above in reversed(entry.spans[-LONGEST_ENTRY:]):
            if len(above.rows) > 1:
                break
            if above.line.opens_block or (above.line.key == "source" and above.line.has_no_value):
                below = min(self.next_content(row + 1), len(self.lines) - 1)
                if not self._starts_whole_entry(below, shape_of(self.lines[below])):
                    span.rows = range(row, max(span.rows.stop, self.block_stop(row + 1, line.column)))
                break
        return span

    def _ends_entry(self, row: int, line: LineShape, entry: EntrySpan) -> bool:
        if not line.dash:
            return line.key == LIST_KEY or DOCUMENT_MARK.match(self.lines[row]) is not None
        if line.indent == entry.dash_column or line.key in FIELDS or line.rest.startswith("{"):
            return True
        below = self.next_content(row + 1)
        following = shape_of(self.lines[below] if below < len(self.lines) else "")
        return following.key in FIELDS and not following.dash and following.column != entry.key_column

    def _look_for_field(self, entry: EntrySpan, start: int) -> tuple[int, bool]:
        """The row of the entry's next field and True, or else the row where the search ended."""
        for row in range(start + 1, len(self.lines)):
            line = shape_of(self.lines[row])
            if line.key == LIST_KEY or (line.dash and line.key in FIELDS):
                return row, False
            if line.key in FIELDS and line.column == entry.key_column:
                return row, True
        return len(self.lines), False

    def _value_stop(self, first: int, head: LineShape) -> int:
        """The row after the last one of the value that `head` starts."""
        stop = self._scalar_stop(first, head)
        if head.opens_block:
            return stop
        previous, list_column, lists_entries = head, None, False
        while (row := self.next_content(stop)) < len(self.lines):
            line = shape_of(self.lines[row])
            is_entry = line.indent >= head.column and self._starts_whole_entry(row, line)
            if list_column is not None and line.indent < list_column + (not line.dash):
                list_column = None
            if line.dash and list_column is None and previous.has_no_value and line.indent >= previous.column:
                list_column, lists_entries = line.indent, is_entry and previous.key != "source"
            in_list = list_column is not None
            if (is_entry and not (in_list and lists_entries)) or not _continues(head, line, in_list=in_list):
                break
            previous, stop = line, self._scalar_stop(row, line)
        return stop

    def _starts_whole_entry(self, row: int, first: LineShape) -> bool:
        if not first.dash or first.key is None:
            return False
        keys, line = [first.key], first
        while len(keys) < LONGEST_ENTRY and not is_complete_entry(keys):
            row = self.next_content(self._scalar_stop(row, line))
            line = shape_of(self.lines[row] if row < len(self.lines) else "-")
            if line.indent < first.column and (line.dash or line.key):
                break
            keys.append(line.key or "" if line.indent == first.column else "")
        return is_complete_entry(keys)

    def _scalar_stop(self, row: int, line: LineShape) -> int:
        """Steps over block text and quoted text, in which nothing is a key or an entry."""
        if line.opens_block:
            column = line.column if line.key else line.indent
            stated = STATED_INDENT.match(line.rest)
            return self.block_stop(row + 1, column, column + int(stated[1]) if stated else 0)
        if line.rest[:1] in QUOTES:
            start = self.source.end_of(row) - len(line.rest)
            quoted = QUOTED.match(self.source.text, start)
            if quoted and not swallows_fields(self.source, start, quoted.end()):
                return self.source.row_at(quoted.end()) + 1
        return row + 1

    def block_stop(self, start: int, key_column: int, text_column: int = 0) -> int:
        stop = start
        for row in range(start, len(self.lines)):
            text = self.lines[row]
            if is_blank(text):
                continue
            indent = len(text) - len(text.lstrip(" "))
            if indent <= key_column or (indent < text_column and _is_structure(text)):
                break
            stop, text_column = row + 1, text_column or indent
        return stop


def _continues(head: LineShape, line: LineShape, *, in_list: bool) -> bool:
    if in_list:
        return line.indent >= head.column
    if line.indent <= head.column:
        return line.key is None and line.rest[:1] in ("]", "}") and head.rest[:1] in ("[", "{")
    if line.key not in FIELDS:
        return True
    # A field's name starts a new entry or is a misplaced key, except as the first line of a nested value.
    return not line.dash and (head.has_no_value or head.rest[:1] in ("[", "{"))


def _is_structure(text: str) -> bool:
    return is_blank_or_comment(text) or shape_of(text).key in FIELDS
