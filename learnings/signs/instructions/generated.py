"""Tells whether an instruction file says, at its top, that a tool such as Ruler generates it."""

import re

from learnings.signs.instructions.markdown import Document, rows_of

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
    """The line of the notice. `above` is the first sign's line, since a sign's own words do not count."""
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
