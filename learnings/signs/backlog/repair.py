"""Turns a damaged backlog into valid YAML with the same entries, keeping every line that it can."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import yaml

from core.text.decoding import Decoded
from learnings.signs.backlog.edit import open_backlog
from learnings.signs.backlog.entries import TEXT_FIELDS, BacklogContent, EditError
from learnings.signs.backlog.outline import LIST_KEY, LOADER, MAPPING, EntryPlace, Node, Outline
from learnings.signs.backlog.parsing import is_yaml_encoding
from learnings.signs.backlog.read import field_text, mistyped_fields, read_backlog, structure_faults
from learnings.signs.backlog.scanning import DOCUMENT_MARK, shape_of
from learnings.signs.backlog.splices import COMMENT, INDENT, Splicer, YamlWriter
from learnings.signs.backlog.text import UNPRINTABLE, indent_of, is_blank, is_blank_or_comment

SOUND_DASH = re.compile(r" *- +")


class RepairedLine(NamedTuple):
    text: str
    row: int
    """The row whose line end it takes."""


def repair_backlog(data: bytes) -> bytes:
    outline, before = open_backlog(data)
    if not before.repairable:
        return data
    if structure_faults(outline):
        data = _Rewriter(outline).rewritten()
        outline, _ = open_backlog(data)
    data = _with_text_quoted(outline)
    after = read_backlog(data)
    same = [entry.content for entry in after.entries] == [entry.content for entry in before.entries]
    if not same or after.header != before.header or after.repairable or not _pyyaml_agrees(data, after):
        raise EditError(
            "The backlog cannot be repaired without risk to its entries. Mend the reported lines by hand."
        )
    return data


def _with_text_quoted(outline: Outline) -> bytes:
    splicer = Splicer(outline)
    in_flow = {node for item in outline.items if item.node.flow for node in item.node.children}
    return outline.source.spliced(
        splice
        for node in mistyped_fields(outline)
        for splice in splicer.set_value(node, field_text(outline.source, node), flow=node in in_flow)
    )


def _pyyaml_agrees(data: bytes, backlog: BacklogContent) -> bool:
    try:
        found = (yaml.load(data, LOADER) or {}).get(LIST_KEY) or []
    except (yaml.YAMLError, ValueError):
        return False
    return len(found) == len(backlog.entries) and all(
        str(fields.get(name) or "").strip() == getattr(entry, name)
        for fields, entry in zip(found, backlog.entries, strict=True)
        for name in ("title", "problem", "solution", "target")
    )


class _Rewriter:
    """Lays the file out again: the header, one list at one indentation, and comments where they were."""

    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.source = source = outline.source
        self.writer = YamlWriter()
        columns = Counter(source.column_at(item.start) for item in outline.items if not item.in_brackets)
        self.dash_column = columns.most_common(1)[0][0] if columns else INDENT
        self.placed: dict[int, list[RepairedLine]] = {}
        """What stands in the place of each row that is more than a comment."""

    def rewritten(self) -> bytes:
        source = self.source
        self._place_header_and_list()
        for item in self.outline.items:
            self._place(self._rows_of_item(item), self._entry(item))
        self._place_fragments()
        first = min(self.placed, default=0)
        lines: list[RepairedLine] = []
        for row in range(len(source.lines)):
            if row in self.placed:
                lines += self.placed[row]
            elif row < first or is_blank_or_comment(source.lines[row]):
                lines += self._loose(row, lines[-1] if lines else None)
            elif DOCUMENT_MARK.match(source.lines[row]):
                lines += self._trailing_comment(source.starts[row])
        text = "".join(
            UNPRINTABLE.sub("\ufffd", source.restore(text)) + source.line_end(row) for text, row in lines
        )
        return (source.decoded if is_yaml_encoding(source.decoded) else Decoded("")).encode(text)

    def _place(self, rows: Sequence[int], lines: list[RepairedLine]) -> None:
        for row in rows:
            self.placed.setdefault(row, [])
        self.placed[rows[0]] += lines

    def _place_header_and_list(self) -> None:
        """Keys that stand between entries move above the list, which they would cut in two."""
        outline, source = self.outline, self.source
        starts = [node.key_start for node in outline.lists] + [item.start for item in outline.items]
        top, bottom = min(starts, default=0), max(starts, default=0)
        winners = {node.key: node for node in outline.header}
        in_brackets = source.text[: top + 1].lstrip().startswith("{") or bool(
            outline.root and outline.root.flow
        )
        for node in outline.header:
            rows = source.rows_between(node.key_start, node.end)
            if in_brackets:
                lines = self._lines(self.writer.member(node.key, _typed_version(node), 0), rows[0])
            else:
                lines = self._member(node, 0, wins=winners[node.key] is node)
            self._place(rows, [])
            moves = starts and (top < node.key_start < bottom or (in_brackets and node.key_start > top))
            self._place([source.row_at(top)] if moves else rows, lines)
        if starts:
            self._place([source.row_at(top)], [self._list_line(top)])
        for node in outline.lists:
            is_kept = node.key_start == top
            self._place(
                [source.row_at(node.key_start)], [] if is_kept else self._trailing_comment(node.key_start)
            )

    def _list_line(self, offset: int) -> RepairedLine:
        row = self.source.row_at(offset)
        line = shape_of(self.source.lines[row])
        if line.key == LIST_KEY and line.has_no_value:
            return RepairedLine(self.source.lines[row].lstrip(), row)
        comments = self._trailing_comment(offset) if line.key == LIST_KEY else []
        head = f"{LIST_KEY}:" if self.outline.items else f"{LIST_KEY}: []"
        return RepairedLine(" ".join([head, *(comment.text for comment in comments)]), row)

    def _place_fragments(self) -> None:
        for start, end in sorted(self.outline.fragments):
            rows = self.source.rows_between(start, end)
            texts = self.source.text[start:end].split("\n")
            for row, text in zip(rows, texts, strict=False):
                self._place([row], [RepairedLine(f"# {text}".rstrip(), row)])

    def _rows_of_item(self, item: EntryPlace) -> range:
        return self.source.rows_between(item.start, item.node.end)

    def _entry(self, item: EntryPlace) -> list[RepairedLine]:
        node, rows = item.node, self._rows_of_item(item)
        is_sound = not node.damaged and not self.source.has_unprintable(item.start, node.end)
        if is_sound and not item.in_brackets and not _repeats_keys(node):
            return self._shifted(rows, self.dash_column - self.source.column_at(item.start))
        if node.flow or item.in_brackets:
            texts = {
                child.key: field_text(self.source, child)
                for child in node.children
                if child.key in TEXT_FIELDS
            }
            return self._lines(self.writer.entry(node.value | texts, self.dash_column), rows[0])
        dash = SOUND_DASH.match(self.source.lines[rows[0]])
        key_is_on_dash = self.source.row_at(node.children[0].key_start) == rows[0]
        gap = dash.end() - indent_of(dash[0]) if dash and key_is_on_dash else INDENT
        lines = self._members(node.children, self.dash_column + gap, rows)
        if dash and not key_is_on_dash and shape_of(self.source.lines[rows[0]]).has_no_value:
            return self._shifted(rows[:1], self.dash_column - indent_of(dash[0])) + lines
        first = next(place for place, line in enumerate(lines) if not is_blank_or_comment(line.text))
        text = (" " * self.dash_column + "-").ljust(self.dash_column + gap) + lines[first].text.lstrip(" ")
        lines[first] = RepairedLine(text, lines[first].row)
        return lines

    def _members(self, members: Sequence[Node], column: int, rows: Sequence[int]) -> list[RepairedLine]:
        """The keys of a mapping at `column`, with the comments that stand between them in `rows`."""
        winners = {node.key: node for node in members}
        by_row = {self.source.row_at(node.key_start): node for node in members}
        taken = {row for node in members for row in self._rows_of_member(node)}
        lines: list[RepairedLine] = []
        for row in rows:
            if node := by_row.get(row):
                lines += self._member(node, column, wins=winners[node.key] is node)
            elif row not in taken and is_blank_or_comment(text := self.source.lines[row]):
                lines.append(RepairedLine(" " * min(column, indent_of(text)) + text.strip(" \t"), row))
        return lines

    def _rows_of_member(self, node: Node) -> list[int]:
        return [*self.source.rows_between(node.key_start, node.end), *(node.displaced or ())]

    def _member(self, node: Node, column: int, *, wins: bool) -> list[RepairedLine]:
        source, rows = self.source, self._rows_of_member(node)
        key_line = " " * column + source.text[node.key_start : source.end_of(rows[0])]
        kept = [
            RepairedLine(key_line, rows[0]),
            *self._shifted(rows[1:], column - source.column_at(node.key_start)),
        ]
        if not wins:
            return [
                RepairedLine(f"{' ' * column}# {text[min(column, indent_of(text)) :]}".rstrip(), row)
                for text, row in kept
            ]
        if (
            not node.damaged
            and not source.has_unprintable(node.key_start, node.end)
            and not _repeats_keys(node)
        ):
            return kept
        if node.style == MAPPING and not node.flow:
            step = max(source.column_at(node.children[0].key_start) - source.column_at(node.key_start), 1)
            return [kept[0], *self._members(node.children, column + step, rows[1:])]
        if node.displaced and _reads_as(kept, node):
            return kept
        value = field_text(source, node) if node.key in TEXT_FIELDS else node.value
        return self._lines(self.writer.member(node.key, value, column), rows[0])

    def _shifted(self, rows: Sequence[int], by: int) -> list[RepairedLine]:
        return [RepairedLine(_shift(self.source.lines[row], by), row) for row in rows]

    def _loose(self, row: int, above: RepairedLine | None) -> Iterator[RepairedLine]:
        """A comment or blank line outside every entry, kept out of block text that has moved above it."""
        text = self.source.lines[row]
        limit = self.dash_column + INDENT
        is_unmoved = above is None or above.text == self.source.lines[above.row]
        if "\t" in text[: indent_of(text)] or (indent_of(text) > limit and not is_unmoved):
            text = "" if is_blank(text) else " " * self.dash_column + text.lstrip(" \t")
        if is_blank_or_comment(text) or DOCUMENT_MARK.match(text):
            yield RepairedLine(text, row)

    def _trailing_comment(self, offset: int) -> list[RepairedLine]:
        row = self.source.row_at(offset)
        comment = COMMENT.search(self.source.text, offset, self.source.end_of(row))
        return [RepairedLine(comment[0].lstrip(), row)] if comment else []

    @staticmethod
    def _lines(texts: list[str], row: int) -> list[RepairedLine]:
        return [RepairedLine(text, row) for text in texts]


def _shift(text: str, by: int) -> str:
    if by >= 0:
        return " " * by + text if text else text
    return text[min(-by, len(text) - len(text.lstrip(" "))) :]


def _repeats_keys(node: Node) -> bool:
    if node.style != MAPPING:
        return False
    keys = {child.key for child in node.children}
    return len(keys) < len(node.children) or any(_repeats_keys(child) for child in node.children)


def _typed_version(node: Node) -> object:
    return 1 if (node.key, node.value) == ("version", "1") else node.value


def _reads_as(lines: list[RepairedLine], node: Node) -> bool:
    try:
        value = yaml.load("".join(line.text + "\n" for line in lines), yaml.BaseLoader)[node.key]
    except (yaml.YAMLError, RecursionError):
        return False
    return isinstance(value, str) and value.strip() == node.value
