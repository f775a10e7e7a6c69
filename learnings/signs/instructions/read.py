"""What an instruction file holds: signs, hand-written rules, imports, and the paths that it names."""

import math
import re
from dataclasses import dataclass, field
from itertools import pairwise

from core.text import limits
from core.text.decoding import NotText, decode, storable
from core.text.problems import Problem
from learnings.signs.instructions.blocks import Block, find_blocks
from learnings.signs.instructions.generated import generator_line
from learnings.signs.instructions.markdown import IMPORT, Document, imports_in, rows_of
from learnings.signs.instructions.paths import mentioned_paths

__all__ = ["Block", "Instructions", "Rule", "estimate_tokens", "normalized", "read_instructions"]

BYTES_PER_TOKEN = 4
BLOCK_COMMENT = re.compile(r"^<!--[^\n]*-->[ \t]*(?:\n|\Z)", re.M)


@dataclass(frozen=True)
class Rule:
    text: str
    line: int


@dataclass(frozen=True)
class Instructions:
    text: str = ""
    line_count: int = 0
    blocks: list[Block] = field(default_factory=list)
    lookalikes: list[Block] = field(default_factory=list)
    """They are among the rules too."""
    rules: list[Rule] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)
    """Without their `@`."""
    generator_line: int | None = None
    mentioned_paths: list[tuple[str, int]] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    readable: bool = True


def read_instructions(data: bytes) -> Instructions:
    """Never raises: a file that is binary or too large is not `readable`."""
    if len(data) > limits.MAX_FILE_BYTES:
        return _unreadable(limits.too_large(len(data)))
    try:
        text = normalized(decode(data).text)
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
    """A rule of thumb. Comments on lines of their own, such as markers, never reach the model."""
    return math.ceil(len(BLOCK_COMMENT.sub("", text).encode(errors="replace")) / BYTES_PER_TOKEN)


def normalized(text: str) -> str:
    return storable(text).replace("\r\n", "\n").replace("\r", "\n")


def _unreadable(message: str) -> Instructions:
    return Instructions(problems=[Problem(None, message, unread=True)], readable=False)


def _rules(document: Document, blocks: list[Block]) -> list[Rule]:
    in_signs = {row for block in blocks for row in block.rows}
    return [
        Rule(" ".join(text.content.split()), rows_of(text).start + 1)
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
