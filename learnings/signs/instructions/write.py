"""Adds a sign to an instruction file, or removes one. Each result is checked before it is returned."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from core.text import limits
from core.text.decoding import Decoded, NotText, decode, lines_of
from learnings.signs.instructions.blocks import (
    MARKER,
    TITLE_LEVEL,
    SignBlock,
    find_blocks,
    find_unmarked,
    marker_line,
    same_title,
    signs_heading,
)
from learnings.signs.instructions.escape import escape_line, escape_text, fenced, has_stray_backtick
from learnings.signs.instructions.markdown import Document, imports_in, parse_blocks, rows_of
from learnings.signs.instructions.read import normalized

SIGNS_HEADING_LINE = "## Signs (Accumulated Learnings)"


class InstructionsError(ValueError):
    """A change was refused because it could not be made safely."""


@dataclass(frozen=True)
class SignText:
    ref: str
    title: str
    problem: str
    solution: str
    origin: str

    @property
    def wording(self) -> str:
        return f"{self.problem} {self.solution}"


def render_block(sign: SignText) -> str:
    """The sign's lines, from marker to marker, with LF line ends."""
    title, origin = (" ".join(normalized(text).split()) for text in (sign.title, sign.origin))
    problem, solution = (normalized(text).strip() for text in (sign.problem, sign.solution))
    if not title:
        raise InstructionsError("A sign needs a title.")
    for escape in (escape_text, fenced):
        texts = [escape_line(title), escape(problem), escape(solution), escape_line(origin)]
        block = _laid_out(sign.ref, *texts, escaped=texts != [title, problem, solution, origin])
        if _is_only_text(block):
            return block
    raise InstructionsError("The sign's text cannot be written as plain Markdown. Simplify its title.")


def find_block(blocks: Sequence[SignBlock], sign: SignText) -> SignBlock | None:
    """The block with the sign's ref, else an unmarked one that stands for it. Never another sign's."""
    marked = next((block for block in blocks if block.ref == sign.ref), None)
    return marked or find_unmarked(blocks, normalized(sign.title), sign.wording)


def find_same_title(blocks: Iterable[SignBlock], title: str) -> SignBlock | None:
    """Any sign's block with this title. A title that is in the file already is not added again."""
    signs = (block for block in blocks if not block.is_lookalike)
    return next((block for block in signs if same_title(block.title, normalized(title))), None)


def add_block(data: bytes | None, sign: SignText) -> bytes:
    file = _File(data or b"")
    if find_block(file.blocks, sign) or find_same_title(file.blocks, sign.title):
        return file.data
    new = render_block(sign).removesuffix("\n").split("\n")
    if signs_heading(file.document) is None:
        new = [SIGNS_HEADING_LINE, "", *new]
    row = _insertion_row(file.document, file.blocks)
    if row and (new[0] != SIGNS_HEADING_LINE or not file.document.is_blank(row - 1)):
        new = ["", *new]
    result = file.with_inserted(row, new)
    added = find_block(result.blocks, sign)
    if not added or not _differ_only_by(result, file, range(row, row + len(new)), added):
        raise InstructionsError(
            f"Adding the sign at line {row + 1} would change how the rest of the file reads. "
            "Check the Markdown there. Nothing was written."
        )
    return result.data


def remove_block(data: bytes, sign: SignText) -> bytes:
    """The file without the sign's block. It is unchanged if the sign is not there."""
    file = _File(data)
    while block := find_block(file.blocks, sign):
        file = _without(file, block)
        # A merge can leave a marked sign in the file twice.
        if not any(other.ref == sign.ref for other in file.blocks):
            break
    return file.data


class _File:
    def __init__(self, data: bytes) -> None:
        if len(data) > limits.MAX_FILE_BYTES:
            raise InstructionsError(limits.too_large(len(data)))
        try:
            self.decoded: Decoded = decode(data)
        except NotText as error:
            raise InstructionsError(str(error)) from error
        self.data = data
        self.newline = self.decoded.newline
        self.lines = lines_of(self.decoded.text)
        self.document = Document(normalized(self.decoded.text))
        self.blocks = find_blocks(self.document)

    def with_inserted(self, row: int, texts: list[str]) -> "_File":
        try:
            "".join(texts).encode(self.decoded.encoding_for_new_text)
        except UnicodeEncodeError as error:
            raise InstructionsError(
                f"The file is not saved as UTF-8, so {error.object[error.start]!r} cannot be added to it. "
                "Save it as UTF-8, or edit that character out of the sign."
            ) from error
        above, below = self.lines[:row], self.lines[row:]
        # Where line ends are mixed, a lone CR and a lone LF must not meet and become one.
        seam = "".join(above[-1:])[-1:] + self.newline + "".join(below[:1])[:1]
        newline = "\r\n" if "\r\n" in seam else self.newline
        return _File(self.encoded([*above, *(text + newline for text in texts), *below]))

    def encoded(self, lines: list[str]) -> bytes:
        """A file that had no final line end still has none."""
        ended = [line if line.endswith(("\r", "\n")) else line + self.newline for line in lines]
        if ended and self.lines and not self.lines[-1].endswith(("\r", "\n")):
            ended[-1] = ended[-1].rstrip("\r\n")
        return self.decoded.encode("".join(ended))


def _laid_out(ref: str, title: str, problem: str, solution: str, origin: str, *, escaped: bool) -> str:
    fields = [_field("Problem", problem), _field("Solution", solution), f"**Origin**: {origin}".rstrip()]
    # Without a blank line, a list or a lone backtick would run on into the next field.
    is_compact = not any("\n" in text or has_stray_backtick(text) for text in fields)
    start, end = marker_line(ref, starts=True, escaped=escaped), marker_line(ref, starts=False)
    return "\n".join([start, f"### {title}", ("\n" if is_compact else "\n\n").join(fields), end, ""])


def _field(label: str, text: str) -> str:
    starts_with_words = not text or parse_blocks(text)[0].type == "paragraph_open"
    return f"**{label}**: {text}".rstrip() if starts_with_words else f"**{label}**:\n\n{text}"


def _is_only_text(block: str) -> bool:
    document = Document(block)
    kinds = [token.type for token in document.tokens]
    return (
        [found.rows for found in find_blocks(document)] == [range(len(document.lines))]
        and (kinds.count("heading_open"), kinds.count("html_block"), kinds.count("definition")) == (1, 2, 0)
        and not any(imports_in(document.tokens))
    )


def _insertion_row(document: Document, blocks: list[SignBlock]) -> int:
    heading, unclosed = signs_heading(document), document.unclosed_row
    in_blocks = {row for block in blocks for row in block.rows}
    sections = [
        found.rows.start
        for found in document.headings
        if found.level < TITLE_LEVEL and found.rows.start not in in_blocks
    ]
    if heading is not None:
        next_section = next((row for row in sections if row > heading.rows.start), None)
        if next_section is not None:
            return document.above_blanks(_above_lead_in(document, next_section))
    if unclosed is None:
        return document.above_blanks(len(document.lines)) if heading else len(document.lines)
    # Nothing can follow an open fence. Go above the sign or section that holds it, rather than split that.
    holders = [block.rows.start for block in blocks if unclosed in block.rows]
    if heading is None:
        holders = sections[1:][-1:] or holders
    return max(document.above_blanks(holders[0] if holders else unclosed), document.body_row)


def _above_lead_in(document: Document, row: int) -> int:
    """A rule above a heading, or a comment right on top of it, belongs to that heading."""
    for token in reversed([token for token in document.top_level if rows_of(token).start < row]):
        is_comment = token.content.startswith("<!--") and not MARKER.fullmatch(token.content)
        if token.type != "hr" and not (is_comment and rows_of(token).stop == row):
            break
        row = rows_of(token).start
    return row


def _without(file: _File, block: SignBlock) -> _File:
    marker = [] if block.stray_marker_line is None else [block.stray_marker_line - 1]
    for rows, filler in _ways_to_cut(file, block):
        gone = {*rows, *marker}
        below = [line for row, line in enumerate(file.lines) if row >= rows.stop and row not in gone]
        result = _File(file.encoded([*file.lines[: rows.start], *filler, *below]))
        if _differ_only_by(file, result, gone, block):
            return result
    raise InstructionsError(
        f"Removing the sign at line {block.line} would change how the rest of the file reads. "
        "Remove it by hand."
    )


def _ways_to_cut(file: _File, block: SignBlock) -> Iterator[tuple[range, list[str]]]:
    """Rows to remove and lines to put there, best first: the blank line above goes too, if it can."""
    rows, lines = block.rows, file.document.lines
    below = lines[rows.stop].strip() if rows.stop < len(lines) else ""
    has_blank_above = rows.start > 0 and file.document.is_blank(rows.start - 1)
    if has_blank_above and not (below and block.ref is None):
        yield range(rows.start - 1, rows.stop), []
    yield rows, []
    yield rows, [file.newline]


def _differ_only_by(longer: _File, shorter: _File, rows: Iterable[int], block: SignBlock) -> bool:
    others = [other for other in longer.blocks if other is not block]
    return longer.document.leaves(without=rows) == shorter.document.leaves() and _contents(
        others
    ) == _contents(shorter.blocks)


def _contents(blocks: list[SignBlock]) -> list[tuple[str | None, ...]]:
    """What the blocks say. Bullets are left out: whether one is a sign depends on the heading above it."""
    sections = (block for block in blocks if not block.is_bullet)
    return [(block.ref, block.title, block.problem, block.solution, block.origin) for block in sections]
