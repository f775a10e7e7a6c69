"""Finds the signs in an instruction file, with Signbook's markers or without."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from inspect import cleandoc
from typing import NamedTuple
from urllib.parse import quote, unquote

from markdown_it.token import Token

from learnings.signs.instructions.escape import LABEL, unescape_line, unescape_text
from learnings.signs.instructions.markdown import Document, Heading, rows_of

SIGNS_HEADING = re.compile(r"\W*signs(?: \(accumulated learnings\))?[\s:*]*", re.I)
MARKER = re.compile(r"\s*<!-- signbook:(sign|end) id=(\S*)( escaped)? -->\s*")
MARKER_ON_BULLET = re.compile(r" ?<!-- signbook:sign id=(\S*)( escaped)? -->[ \t]*$", re.M)
ANY_MARKER = re.compile(r"<!--\s*signbook:")
TITLE_LEVEL = 3
FORMATTING = re.compile(r"[\s`~\\]")
ABOVE_SIGNS = re.compile(rf"{SIGNS_HEADING.pattern}|\W*(?:accumulated )?learnings[\s:*]*", re.I)
BULLET = re.compile(r"[ \t]*(?:[-*+]|\d+[.)])[ \t\xa0]+(?=\*\*|__)")
# `**Title**: text`, `**Title:** text`, `**Title.** text` or `**Title** - text`.
BOLD_TITLE = re.compile(
    r"(\*\*|__)(?P<title>(?:`[^`]*`|(?!\1)[^`])+?)(?::\1|(?<=[.!?])\1:?|\1\s*(?:[:.\u2013\u2014]|--?\s|\Z))"
)
LONGEST_LABEL = 2
"""In words. A title this short, such as "Testing", can be the same as an ordinary rule's by chance."""


@dataclass(frozen=True)
class SignBlock:
    """A sign in an instruction file, as a section or a bullet. `ref` is None if Signbook did not write it."""

    ref: str | None
    title: str
    problem: str
    solution: str
    origin: str
    line: int
    end_line: int
    """Lines count from 1. Both ends are part of the block."""
    stray_marker_line: int | None = field(default=None, compare=False)
    """Its end marker, if somebody's text has come between that and the sign."""
    is_lookalike: bool = False
    """It looks like a sign, but so do ordinary rules. It counts as one only if it `stands_for` one."""
    is_bullet: bool = False

    def stands_for(self, title: str, wording: str) -> bool:
        """Whether this block, having no marker, is that sign. `wording` is its problem and solution."""
        if self.ref is not None or not same_title(self.title, title):
            return False
        if not self.is_lookalike or len(title.split()) > LONGEST_LABEL:
            return True
        ours, theirs = _words(f"{self.problem} {self.solution}"), _words(wording)
        return 2 * len(ours & theirs) >= max(1, min(len(ours), len(theirs)))

    @property
    def rows(self) -> range:
        return range(self.line - 1, self.end_line)


class Marker(NamedTuple):
    starts: bool
    ref: str
    escaped: bool


def marker_line(ref: str, *, starts: bool, escaped: bool = False) -> str:
    name = quote(ref, safe="", errors="surrogatepass").replace("--", "-%2D")
    return f"<!-- signbook:{'sign' if starts else 'end'} id={name}{' escaped' if escaped else ''} -->"


def same_title(one: str, other: str) -> bool:
    return bare_title(one) == bare_title(other)


def reads_alike(one: str, other: str) -> bool:
    """Compares without the spaces, backticks, backslashes and fences that escaping or a formatter adds."""
    return FORMATTING.sub("", one) == FORMATTING.sub("", other)


def signs_heading(document: Document, named: re.Pattern[str] = SIGNS_HEADING) -> Heading | None:
    return next((heading for heading in reversed(document.headings) if _is_signs(heading, named)), None)


def find_blocks(document: Document) -> list[SignBlock]:
    """Every block in the file's order, lookalikes included."""
    bullets = list(_bullets(document))
    marked = {bullet.rows.start for bullet in bullets if bullet.ref is not None}
    sections = list(_Finder(document, marked).blocks())
    taken = {row for block in sections if not block.is_lookalike for row in block.rows}
    bullets = [bullet for bullet in bullets if bullet.rows.start not in taken]
    return sorted([*sections, *bullets], key=lambda block: block.line)


def find_unmarked(blocks: Iterable[SignBlock], title: str, wording: str) -> SignBlock | None:
    """The block with no marker that is this sign. A lookalike is taken only if no other has the title."""
    found = (block for block in blocks if block.stands_for(title, wording))
    return min(found, key=lambda block: block.is_lookalike, default=None)


def bare_title(title: str) -> str:
    letters = re.sub(r"[`\\]", "", unicodedata.normalize("NFKC", title)).casefold()
    return "".join(letters.split()).rstrip(".:")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _bullets(document: Document) -> Iterator[SignBlock]:
    """Each list item with a marker or a bold title. With no marker, only its heading can make it a sign."""
    heading = ""
    for place, token in enumerate(document.tokens):
        if token.type == "heading_open":
            heading = document.tokens[place + 1].content
        if token.type != "list_item_open":
            continue
        rows = rows_of(token)
        text = _text_of(document, rows)
        marker = _marker_on_bullet(document.tokens[place + 1 : place + 3])
        text = MARKER_ON_BULLET.sub("", text, 1) if marker else text
        found = _bold_title(text)
        if not (found or marker):
            continue
        title = " ".join(found["title"].split()) if found else ""
        solution = cleandoc(text[found.end() :] if found else text.partition(token.markup)[2]).strip()
        is_escaped = marker and marker.escaped
        yield SignBlock(
            ref=marker.ref if marker else None,
            title=unescape_line(title) if is_escaped else title,
            problem="",
            solution=unescape_text(solution) if is_escaped else solution,
            origin="",
            line=rows.start + 1,
            end_line=document.above_blanks(min(rows.stop, len(document.lines))),
            is_lookalike=not marker and (token.level > 1 or not ABOVE_SIGNS.fullmatch(heading)),
            is_bullet=True,
        )


def _marker_on_bullet(first_tokens: list[Token]) -> Marker | None:
    """The marker that ends a line of the item's first paragraph. A formatter may have wrapped that."""
    if [token.type for token in first_tokens] != ["paragraph_open", "inline"]:
        return None
    found = MARKER_ON_BULLET.search(first_tokens[1].content)
    return Marker(True, _ref_of(found[1]), bool(found[2])) if found else None


def _ref_of(name: str) -> str:
    try:
        return unquote(name, errors="surrogatepass")
    except UnicodeDecodeError:
        return name


def _text_of(document: Document, rows: range) -> str:
    return "\n".join(document.lines[rows.start : rows.stop]).rstrip()


def _bold_title(text: str) -> re.Match[str] | None:
    bullet = None if LABEL.match(text.lstrip()) else BULLET.match(text)
    return BOLD_TITLE.match(text, bullet.end()) if bullet else None


def _is_signs(heading: Heading, named: re.Pattern[str] = SIGNS_HEADING) -> bool:
    return heading.level < TITLE_LEVEL and named.fullmatch(heading.text) is not None


class _Finder:
    def __init__(self, document: Document, marked_bullets: set[int]) -> None:
        self.document = document
        self.marked_bullets = marked_bullets
        """The first rows of the bullets that Signbook wrote. Each ends the section above it."""
        self.lines = document.lines
        self.markers = dict(self._markers())
        self.marker_rows = sorted(self.markers)
        self.headings = {heading.rows.start: heading for heading in document.headings}
        self.parts = {rows_of(token).start: token for token in document.top_level}
        self.claimed: set[int | None] = set()

    def blocks(self) -> Iterator[SignBlock]:
        in_signs, done = False, 0
        for row in sorted({*self.headings, *self.markers}):
            heading, block = self.headings.get(row), None
            if row < done:
                continue
            if heading is None:
                block = self._marked(row) if self.markers[row].starts else None
            elif heading.level == TITLE_LEVEL:
                block = self._unmarked(heading, in_signs=in_signs)
            elif heading.level < TITLE_LEVEL:
                in_signs = _is_signs(heading)
            if block:
                done = block.end_line
                yield block

    def _markers(self) -> Iterator[tuple[int, Marker]]:
        for token in self.document.tokens:
            found = MARKER.fullmatch(token.content) if token.type == "html_block" else None
            if found and MARKER.fullmatch(self.lines[row := rows_of(token).start]):
                yield row, Marker(found[1] == "sign", _ref_of(found[2]), bool(found[3]))

    def _marked(self, row: int) -> SignBlock | None:
        marker, first, end = self.markers[row], self._next_text(row + 1), self._end_marker(row)
        if end is not None and self.markers[end].ref != marker.ref:
            end = None
        heading = self.headings.get(first)
        # A marker whose sign was deleted by hand must not adopt what now follows it.
        if first == end or (end is None and (heading is None or first > row + 1)):
            return None
        if heading and heading.level < TITLE_LEVEL:
            return None
        self.claimed.add(end)
        start = heading.rows.stop if heading else first
        labels, stop = self._body(start, until=end)
        return self._block(marker, heading, labels, range(start, stop), row, end)

    def _unmarked(self, heading: Heading, *, in_signs: bool) -> SignBlock | None:
        labels, stop = self._body(heading.rows.stop, until=None)
        if not in_signs and not {"problem", "solution"} <= labels.keys():
            return None
        end = self._end_marker(heading.rows.start)
        if end != self._next_text(stop) or end in self.claimed:
            end = None
        marker = None if end is None else self.markers[end]
        body = range(heading.rows.stop, stop)
        block = self._block(marker, heading, labels, body, heading.rows.start, end)
        if marker or "origin" in labels:
            return block
        return None if self._is_collection(labels, body) else replace(block, is_lookalike=not in_signs)

    def _is_collection(self, labels: dict[str, int], body: range) -> bool:
        """Whether a section, such as "Common Issues", lists several problems or titled bullets."""
        if not labels:
            return (
                _bold_title(_text_of(self.document, range(self._next_text(body.start), body.stop)))
                is not None
            )
        below = self._next_text(body.stop)
        return below < len(self.lines) and self._label(below) == "problem"

    def _block(
        self,
        marker: Marker | None,
        heading: Heading | None,
        labels: dict[str, int],
        body: range,
        first: int,
        end: int | None,
    ) -> SignBlock:
        title = heading.text if heading else ""
        texts = self._texts(labels, body)
        if marker and marker.escaped:
            title, texts = unescape_line(title), {name: unescape_text(text) for name, text in texts.items()}
        is_adjacent = end == self._next_text(body.stop)
        return SignBlock(
            ref=marker.ref if marker else None,
            title=title,
            problem=texts.get("problem", ""),
            solution=texts.get("solution", ""),
            origin=texts.get("origin", ""),
            line=first + 1,
            end_line=end + 1 if end is not None and is_adjacent else body.stop,
            stray_marker_line=None if end is None or is_adjacent else end + 1,
        )

    def _texts(self, labels: dict[str, int], body: range) -> dict[str, str]:
        if not labels:
            return {"solution": self._joined(body).strip()}
        stops = [*list(labels.values())[1:], body.stop]
        return {
            name: LABEL.sub("", self._joined(range(row, stop))).strip()
            for (name, row), stop in zip(labels.items(), stops, strict=True)
        }

    def _body(self, start: int, until: int | None) -> tuple[dict[str, int], int]:
        """The row of each label, and the row after the sign. A sign ends with its Origin line."""
        labels: dict[str, int] = {}
        first_heading, row = None, start
        while row < len(self.lines) and row not in self.markers and row not in self.marked_bullets:
            heading = self.headings.get(row)
            if heading and (heading.level == TITLE_LEVEL or _is_signs(heading) or not labels):
                break
            if heading and heading.level < TITLE_LEVEL and first_heading is None:
                first_heading = row  # Perhaps only a `#` line in a solution: an Origin below would show that.
            name = self._label(row)
            if name == "problem" and name in labels:
                break
            if name:
                labels.setdefault(name, row)
            if name == "origin" and "solution" in labels:
                return labels, row + 1
            row += 1
        stop = self.document.above_blanks(row if first_heading is None else first_heading)
        labels = {name: place for name, place in labels.items() if place < stop}
        if row == until and first_heading is None:
            return labels, max(start, stop)
        last = max(labels.values(), default=self._next_text(start))
        return labels, max(start, self._passage_stop(last, stop))

    def _passage_stop(self, row: int, limit: int) -> int:
        """Where a sign with no end marker stops: after its last paragraph and that one's code or list."""
        while row < limit:
            row = next((below for below in range(row + 1, limit) if below in self.parts), limit)
            stop = self.document.above_blanks(row)
            led_to = stop == row or self.lines[stop - 1].rstrip(" *").endswith(":")
            if (
                row == limit
                or self.parts[row].type == "hr"
                or not (led_to or self.parts[row].type == "fence")
            ):
                return stop
        return limit

    def _label(self, row: int) -> str | None:
        label = None if row in self.document.literal_rows else LABEL.match(self.lines[row])
        return label[2].lower() if label else None

    def _end_marker(self, row: int) -> int | None:
        """The next marker, if it ends a sign."""
        place = bisect_right(self.marker_rows, row)
        return next(
            (end for end in self.marker_rows[place : place + 1] if not self.markers[end].starts), None
        )

    def _next_text(self, row: int) -> int:
        while row < len(self.lines) and self.document.is_blank(row):
            row += 1
        return row

    def _joined(self, rows: Iterable[int]) -> str:
        return "\n".join(self.lines[row] for row in rows)
