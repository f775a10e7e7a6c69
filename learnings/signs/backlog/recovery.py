"""Outlines a backlog that is not valid YAML: entry by entry, and failing that key by key."""

import re
from itertools import pairwise
from textwrap import dedent

from learnings.signs.backlog.entries import FIELDS, TEXT_FIELDS
from learnings.signs.backlog.outline import (
    LIST_KEY,
    MAPPING,
    PLAIN,
    PROSE_FIELDS,
    QUOTES,
    SEQUENCE,
    Composer,
    EntryPlace,
    Node,
    NotYaml,
    Outline,
    is_misread,
    lost_dashes,
    mapping_value,
)
from learnings.signs.backlog.scanning import BLOCK_HEADER, NO_VALUE, EntrySpan, Scanner, Span, shape_of
from learnings.signs.backlog.text import BacklogText, indent_of, is_blank, is_blank_or_comment

FLOW_LIST = re.compile(rf"""["']?{LIST_KEY}["']?\s*:\s*\[""")
FLOW_LIST_END = re.compile(r"\]\s*,")
FLOW_ENTRY = re.compile(rf"""\{{\s*["']?(?:{"|".join(TEXT_FIELDS)})["']?\s*:""")
FLOW_PUNCTUATION = " \t\n,[]{}"


def recover(source: BacklogText) -> Outline:
    return _Recovery(source).run()


class _Recovery:
    def __init__(self, source: BacklogText) -> None:
        self.source = source
        self.scanner = Scanner(source)
        self.composer = Composer(source)
        self.outline = Outline(source)
        self.dash_column: int | None = None

    def run(self) -> Outline:
        first = self.source.starts[self.scanner.next_content(0)]
        if self.source.text[first:].lstrip().startswith("{"):
            self._add_json(first)
            return self.outline
        for part in self.scanner.parts():
            if isinstance(part, EntrySpan):
                self._add_entry(part)
            elif part.stray:
                self._add_fragment(part.rows)
            elif part.line.key == LIST_KEY:
                self._add_list(part)
            else:
                self.outline.header.append(self._member(part))
        return self.outline

    def _add_list(self, span: Span) -> None:
        self.dash_column = None
        if node := self._parsed_member(span):
            self.outline.add_list(node)
            return
        node = self._unparsed_member(span)
        self.outline.lists.append(node)
        self._add_flow_entries(node.start, node.end)

    def _add_json(self, start: int) -> None:
        text = self.source.text
        opening = FLOW_LIST.search(text)
        if opening is None:
            self.outline.fragments.append((start, len(text) - 1))
            return
        if top := self._parsed(text[start : opening.start()] + "}", start):
            self.outline.header += top.children
        else:
            self.outline.fragments.append((start, opening.start()))
        end = len(text.rstrip())
        closing = FLOW_LIST_END.search(text, max(opening.end(), text.rfind("]")))
        if closing and (bottom := self._parsed("{" + text[closing.end() :], closing.end() - 1)):
            self.outline.header += bottom.children
            end = closing.start() + 1
        node = Node(SEQUENCE, opening.end() - 1, end, [], flow=True, damaged=True)
        node.key, node.key_start = LIST_KEY, opening.start()
        self.outline.lists.append(node)
        self._add_flow_entries(node.start, node.end)

    def _add_flow_entries(self, start: int, end: int) -> None:
        self.outline.fault(start, "This list is not valid YAML or JSON. Its entries were read one by one.")
        cuts = [start, *(found.start() for found in FLOW_ENTRY.finditer(self.source.text, start, end)), end]
        if len(cuts) == 2:
            self.outline.fragments.append((start, end))
            return
        for left, right in pairwise(cuts):
            text = self.source.text[left:right]
            node = self._first_flow_mapping(text, left)
            if node:
                self.outline.add_item(EntryPlace(node, left, in_brackets=True))
                left = node.end
            if self.source.text[left:right].strip(FLOW_PUNCTUATION):
                self.outline.fragments.append((left, right - len(text) + len(text.rstrip())))

    def _first_flow_mapping(self, text: str, offset: int) -> Node | None:
        # The last entry is followed by the brace that closes the file.
        for _ in range(2):
            text = text[: text.rfind("}") + 1]
            if text.startswith("{") and (node := self._parsed(text, offset)):
                return node
            text = text[:-1]
        return None

    def _add_entry(self, entry: EntrySpan) -> None:
        start = self.source.starts[entry.row] + entry.dash_column
        if self.dash_column not in (None, entry.dash_column):
            self.outline.fault(start, "The indentation of entries changes here. All were read.")
        self.dash_column = entry.dash_column
        whole = self._parsed_rows(range(entry.row, entry.spans[-1].rows.stop), entry.dash_column)
        if whole and whole.style == SEQUENCE and len(whole.children) == 1:
            node = whole.children[0]
            if node.style != MAPPING or not is_misread(node, self.source):
                self.outline.add_item(EntryPlace(node, start))
                return
        cuts = [0, *lost_dashes([span.line.key or "" for span in entry.spans]), len(entry.spans)]
        for left, right in pairwise(cuts):
            self._add_damaged_entry(entry.spans[left:right])

    def _add_damaged_entry(self, spans: list[Span]) -> None:
        first, faults = spans[0], len(self.outline.faults)
        if not any(span.line.key in FIELDS and not span.stray for span in spans):
            self._add_fragment(range(first.rows.start, spans[-1].rows.stop))
            return
        start = self.source.starts[first.rows.start] + first.line.indent
        if not first.line.dash:
            self.outline.fault(start, "This entry does not start with `- `. It was read all the same.")
        elif first.stray and first.line.has_no_value:
            spans = spans[1:]
        end = self.source.end_of(spans[-1].rows[-1])
        members = self._members(spans, depth=3)
        end = max(end, members[-1].end)
        node = Node(MAPPING, members[0].key_start, end, mapping_value(members), members, damaged=True)
        self.outline.add_item(EntryPlace(node, start))
        if len(self.outline.faults) == faults:
            self.outline.fault(
                start, "The lines of this entry do not line up. Its keys were read one by one."
            )

    def _members(self, spans: list[Span], depth: int) -> list[Node]:
        members = []
        spans = self._with_unindented_text(spans)
        displaced = self._take_displaced(spans)
        for place, span in enumerate(spans):
            if span.stray:
                self._add_fragment(span.rows)
            elif place in displaced:
                members.append(self._rejoined(span, displaced[place], depth))
            else:
                members.append(self._member(span, depth))
        return members

    def _with_unindented_text(self, spans: list[Span]) -> list[Span]:
        """Stray lines straight after a problem or a solution are more of its text."""
        joined: list[Span] = []
        for span in spans:
            last = joined[-1] if joined else None
            if last and span.stray and not last.stray and last.line.key in ("problem", "solution"):
                stop = self.scanner.block_stop(span.rows.stop, last.line.column)
                last.rows = range(last.rows.start, max(stop, last.rows.stop))
            elif not last or span.rows.start >= last.rows.stop:
                joined.append(span)
        return joined

    def _take_displaced(self, spans: list[Span]) -> dict[int, range]:
        """Finds the rows that an inserted key cut off from the value above, by that value's index."""
        displaced: dict[int, range] = {}
        owner = None
        for place, span in enumerate(spans):
            line = span.line
            if line.opens_block or (line.has_no_value and line.key in FIELDS):
                owner = place
            elif span.stray or line.has_no_value or line.key in PROSE_FIELDS:
                owner = None
            elif owner is not None and (rows := self._rows_not_its_own(span, spans[owner])):
                displaced[owner], owner = rows, None
                span.rows = span.rows[:1]
        return displaced

    def _rows_not_its_own(self, span: Span, owner: Span) -> range:
        rows = span.rows[1:]
        if not rows or not self._parsed_member(Span(span.line, span.rows[:1])):
            return range(0)
        owner_lacks_text = len(owner.rows) == 1 and owner.line.key != "source"
        return rows if owner_lacks_text or not self._parsed_member(span) else range(0)

    def _rejoined(self, span: Span, rows: range, depth: int) -> Node:
        node = self._unparsed_member(span)
        node.displaced = rows
        self._recover_value(node, span, [*span.rows[1:], *rows], depth)
        self.outline.fault(
            self.source.starts[rows.start - 1],
            f"A key was inserted between `{node.key}:` and its content. Both were recovered.",
        )
        return node

    def _member(self, span: Span, depth: int = 2) -> Node:
        if node := self._parsed_member(span):
            return node
        node = self._unparsed_member(span)
        self._recover_value(node, span, list(span.rows[1:]), depth)
        if not node.children:
            self.outline.fault(
                node.key_start,
                f"The value of `{node.key}` is not valid YAML: it needs quotes or indenting. "
                "It was read as text.",
            )
        return node

    def _recover_value(self, node: Node, span: Span, below: list[int], depth: int) -> None:
        self.composer.check_depth(depth, node.key_start)
        holds_keys = span.line.has_no_value and node.key not in TEXT_FIELDS
        if holds_keys and (nested := self._nested_spans(below)):
            node.style, node.children = MAPPING, self._members(nested, depth + 1)
            node.value = mapping_value(node.children)
        else:
            lines = [self.source.lines[row] for row in below]
            node.value = self.source.restore(text_meant(span.line.rest, lines)).strip()

    def _nested_spans(self, rows: list[int]) -> list[Span]:
        """The keys that `rows` hold, or none if they hold anything else."""
        spans: list[Span] = []
        for row in rows:
            if (spans and row < spans[-1].rows.stop) or is_blank_or_comment(self.source.lines[row]):
                continue
            line = shape_of(self.source.lines[row])
            span = self.scanner.span(row, line)
            if span.stray or line.dash or span.rows[-1] > rows[-1]:
                return []
            spans.append(span)
        return spans

    def _parsed_member(self, span: Span) -> Node | None:
        mapping = self._parsed_rows(span.rows, span.line.column)
        is_one_key = mapping and mapping.style == MAPPING and len(mapping.children) == 1
        return mapping.children[0] if mapping and is_one_key else None

    def _unparsed_member(self, span: Span) -> Node:
        line, row = span.line, span.rows.start
        start = self.source.end_of(row) - len(line.rest)
        node = Node(PLAIN, start, self.source.end_of(span.rows[-1]), "", damaged=True)
        node.key = self.source.restore(line.key or "")
        node.key_start = self.source.starts[row] + line.column
        node.key_end = self.source.starts[row] + line.key_end
        return node

    def _parsed_rows(self, rows: range, column: int) -> Node | None:
        """Parses `rows` as if only spaces came before `column` on the first of them."""
        start = self.source.starts[rows.start]
        return self._parsed(
            " " * column + self.source.text[start + column : self.source.starts[rows.stop]], start
        )

    def _parsed(self, text: str, offset: int) -> Node | None:
        try:
            documents = self.composer.documents(text, offset)
        except NotYaml:
            return None
        return documents[0] if len(documents) == 1 else None

    def _add_fragment(self, rows: range) -> None:
        start, fragments = self.source.starts[rows.start], self.outline.fragments
        if fragments and not self.source.text[fragments[-1][1] : start].strip():
            start = fragments.pop()[0]
        fragments.append((start, self.source.end_of(rows[-1])))


SOFT_BREAK = re.compile(r"(?<=[^\n])\n(?!\n|[-*] |\d+[.)] |```)")


def text_meant(rest: str, below: list[str]) -> str:
    """The text that was meant by a value that YAML rejects.

    `rest` follows the key on its line, and `below` are the value's other lines.
    """
    if header := BLOCK_HEADER.match(rest):
        text = _unindent(below)
        return (_fold(text) if ">" in rest[: header.start("comment")] else text).strip()
    if NO_VALUE.match(rest):
        return dedent("\n".join(below)).strip()
    if rest[:2] in ("| ", "> ") and below:
        return f"{rest[2:]}\n{_unindent(below)}".strip()
    lines = [line.strip(" \t") for line in (rest, *below)]
    return _unquote(_fold("\n".join(lines)).strip()).strip()


def _unindent(lines: list[str]) -> str:
    margin = next((indent_of(line) for line in lines if not is_blank(line)), 0)
    return "\n".join(line[min(margin, indent_of(line)) :] for line in lines)


def _fold(text: str) -> str:
    """As YAML folds lines, except that list items keep theirs."""
    return re.sub(r"\n(\n+)", r"\1", SOFT_BREAK.sub(" ", text))


def _unquote(text: str) -> str:
    """Drops quotes that wrap the whole value, but not those of `"this" and "that"`."""
    quote, inner = text[:1], text[1:]
    if quote not in QUOTES:
        return text
    if quote not in inner:
        return inner
    first_is_closed_early = re.match(rf"[^{quote}]*[^\s{quote}\\]{quote}[\s:,.;]", inner)
    if not inner.endswith(quote) or first_is_closed_early:
        return text
    return inner[:-1].replace("''" if quote == "'" else '\\"', quote)
