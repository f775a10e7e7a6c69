"""Reads an instruction file: its signs, rules, imports, named paths and any generator's notice."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from core.text import limits
from core.text.decoding import NotText, storable, text_of
from core.text.problems import Problem
from learnings.signs.instructions.blocks import SignBlock, find_blocks
from learnings.signs.instructions.markdown import IMPORT, Document, imports_in, rows_of
from learnings.signs.instructions.paths import mentioned_paths

BYTES_PER_TOKEN = 4
BLOCK_COMMENT = re.compile(r"^<!--[^\n]*-->[ \t]*(?:\n|\Z)", re.M)


@dataclass(frozen=True)
class InstructionRule:
    text: str
    line: int


@dataclass(frozen=True)
class Instructions:
    text: str = ""
    line_count: int = 0
    blocks: list[SignBlock] = field(default_factory=list)
    lookalikes: list[SignBlock] = field(default_factory=list)
    """Bullets and sections that look like signs, but may be ordinary rules. They are in `rules` too."""
    rules: list[InstructionRule] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    """Without their `@`."""
    generator_line: int | None = None
    mentioned_paths: list[tuple[str, int]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    readable: bool = True


def read_instructions(data: bytes) -> Instructions:
    """Reads an instruction file. It never raises: one that is binary or too large is not `readable`."""
    if len(data) > limits.MAX_FILE_BYTES:
        return _unreadable(limits.too_large(len(data)))
    try:
        text = normalized(text_of(data))
    except NotText as error:
        return _unreadable(str(error))
    document = Document(text)
    found = find_blocks(document)
    blocks = [block for block in found if not block.is_lookalike]
    imports = (path.rstrip(".,;:!?)") for path in imports_in(document.tokens))
    return Instructions(
        text=text,
        line_count=len(document.lines),
        blocks=blocks,
        lookalikes=[block for block in found if block.is_lookalike],
        rules=_rules(document, blocks),
        imports=list(dict.fromkeys(filter(None, imports))),
        generator_line=generator_line(document, above=blocks[0].line if blocks else None),
        mentioned_paths=mentioned_paths(document),
        problems=_problems(document),
    )


def estimate_tokens(text: str) -> int:
    """Estimates from the length. Comment lines, such as markers, are left out: the model never sees them."""
    return math.ceil(len(BLOCK_COMMENT.sub("", text).encode(errors="replace")) / BYTES_PER_TOKEN)


def normalized(text: str) -> str:
    return storable(text).replace("\r\n", "\n").replace("\r", "\n")


def _unreadable(message: str) -> Instructions:
    return Instructions(problems=[Problem(None, message, unread=True)], readable=False)


def _rules(document: Document, blocks: list[SignBlock]) -> list[InstructionRule]:
    in_signs = {row for block in blocks for row in block.rows}
    return [
        InstructionRule(" ".join(text.content.split()), rows_of(text).start + 1)
        for opening, text in pairwise(document.tokens)
        if opening.type == "paragraph_open"
        and rows_of(text).start not in in_signs
        and any(char.isalpha() for char in IMPORT.sub("", text.content))
    ]


def _problems(document: Document) -> list[Problem]:
    if document.unclosed_row is None:
        return []
    message = "A code fence or HTML block starts here and is never closed. New signs go above it."
    return [Problem(document.unclosed_row + 1, message)]


PARTS_AT_TOP = 4
LONGEST_NOTICE = 2000
# Agents never see a comment, so it speaks of the file. Visible text may be a rule about other files.
IN_COMMENT = re.compile(
    r"generated (?:by|from|with|using|via|file\b)|auto(?:matically)?[- ]?generated|@generated"
    r"|(?:do not|don't) (?:edit|modify)(?! (?:below|above|between))|be overwritten|source: \.ruler/",
    re.I,
)
IN_TEXT = re.compile(
    r"\bthis (?:file|document) (?:is|was|will be) (?:auto(?:matically)?[- ]?)?(?:generated|overwritten)"
    r"|^\W*(?:auto[- ]?generated(?: by| from|\s*[^\w\s])|(?:auto[- ]?)?generated file\b)",
    re.I,
)
ONE_SECTION = re.compile(r"<!--.{0,40}?\b(?:begin|start)\b|\b(?:section|block)\b", re.I)


def generator_line(document: Document, above: int | None) -> int | None:
    """The line at the file's top that says a tool, such as Ruler, generates it.

    `above` is the first sign's line, since a sign's own words do not count.
    """
    parts = [range(document.body_row), *map(rows_of, document.top_level)]
    for rows in [rows for rows in parts if rows][:PARTS_AT_TOP]:
        if above and rows.stop >= above:
            break
        text = " ".join(" ".join(document.lines[rows.start : rows.stop]).split())[:LONGEST_NOTICE]
        is_comment = text.startswith("<!--")
        if IN_TEXT.search(text) and not is_comment:
            return rows.start + 1
        if is_comment and IN_COMMENT.search(text) and not ONE_SECTION.search(text[:80]):
            return rows.start + 1
    return None
