"""The text that was meant by a value that YAML rejects."""

import re
from textwrap import dedent

from learnings.signs.backlog.nodes import QUOTES
from learnings.signs.backlog.scanning import BLOCK_HEADER, NO_VALUE
from learnings.signs.backlog.source import indent_of, is_blank

SOFT_BREAK = re.compile(r"(?<=[^\n])\n(?!\n|[-*] |\d+[.)] |```)")


def text_meant(rest: str, below: list[str]) -> str:
    """`rest` follows the key on its line, and `below` are the value's other lines."""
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
