"""An instruction file's Markdown structure, by row. Rows count from 0."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from markdown_it import MarkdownIt
from markdown_it.token import Token

from core.text import limits

_OPTIONS = {"inline_definitions": True, "maxNesting": limits.MAX_NESTING}
_BLOCKS = MarkdownIt("commonmark", _OPTIONS).enable("table").disable(["inline", "text_join"])
# Agents look for imports in each run of raw text, so entities and escapes must stay apart from it.
_INLINE = MarkdownIt("commonmark").enable("strikethrough").disable(["entity", "text_join"])

IMPORT = re.compile(r"(?:^|(?<=\s))@([\w.~/-]\S*)")
FRONT_MATTER = re.compile(
    r"---[ \t]*\n(?:\s*(?:#.*\n\s*)*[\w-]+:.*\n(?:.*\n)*?)?(?:---|\.\.\.)[ \t]*(?:\n|\Z)"
)
# Easily typed or pasted. Markdown then sees no heading or bullet, but people and agents do.
NO_BREAK_SPACE_AFTER_MARK = re.compile(r"^( *(?:#+|[-*+]))\xa0", re.M)
LITERAL = ("fence", "code_block", "html_block")


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    rows: range


class Document:
    def __init__(self, text: str) -> None:
        """`text` has LF line ends."""
        self.lines = text.removesuffix("\n").split("\n") if text else []
        front_matter = FRONT_MATTER.match(text)
        self.body_row = len(front_matter[0].removesuffix("\n").split("\n")) if front_matter else 0
        # The line added at the end shows whether a fence or a comment was left open.
        body = "\n".join([""] * self.body_row + self.lines[self.body_row :] + ["", "end"])
        tokens = parse_blocks(NO_BREAK_SPACE_AFTER_MARK.sub(r"\1 ", body))
        self.tokens = [token for token in tokens if token.map and token.map[0] < len(self.lines)]

    @cached_property
    def top_level(self) -> list[Token]:
        return [token for token in self.tokens if token.level == 0]

    @cached_property
    def headings(self) -> list[Heading]:
        return [
            Heading(int(token.tag[1]), self.tokens[place + 1].content, rows_of(token))
            for place, token in enumerate(self.tokens)
            if token.type == "heading_open" and token.level == 0
        ]

    @cached_property
    def literal_rows(self) -> set[int]:
        return {row for token in self.tokens if token.type in LITERAL for row in rows_of(token)}

    @property
    def unclosed_row(self) -> int | None:
        """Where a fence or HTML block starts that would take in anything added after it."""
        rows = rows_of(self.top_level[-1]) if self.top_level else range(0)
        return rows.start if rows.stop > len(self.lines) + 1 else None

    def is_blank(self, row: int) -> bool:
        return not self.lines[row].strip(" \t")

    def above_blanks(self, row: int) -> int:
        while row > 0 and self.is_blank(row - 1):
            row -= 1
        return row

    def leaves(self, without: Iterable[int] = ()) -> list[tuple[str, str]]:
        """What the file says, to compare before and after a change: each piece of text with its kind."""
        skipped = set(without)
        found = [("front matter", line) for line in self.lines[: self.body_row]]
        for token in self.tokens:
            if token.nesting == 0 or token.type == "heading_open":
                rows = (row for row in rows_of(token) if row < len(self.lines) and row not in skipped)
                text = "\n".join(self.lines[row] for row in rows if not self.is_blank(row))
                found += [(token.type + token.tag, text)] if text else []
        return found


# Review parses the same file for one sign after another. Callers never change the tokens.
@lru_cache(maxsize=16)
def parse_blocks(text: str) -> list[Token]:
    return _BLOCKS.parse(text)


def parse_inline(text: str) -> list[Token]:
    return _INLINE.parseInline(text)[0].children or []


def rows_of(token: Token) -> range:
    return range(*token.map) if token.map else range(0)


def imports_in(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        if token.type == "inline" and "@" in token.content:
            for part in parse_inline(token.content):
                if part.type == "text":
                    yield from IMPORT.findall(part.content)
