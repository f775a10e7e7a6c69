"""Adds a sign to an instruction file, or removes one. Each result is checked before it is returned."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from core.text import limits
from core.text.decoding import Decoded, NotText, decode, lines_of
from learnings.signs.instructions.blocks import (
    ABOVE_SIGNS,
    MARKER,
    TITLE_LEVEL,
    SignBlock,
    bare_title,
    find_blocks,
    find_unmarked,
    marker_line,
    reads_alike,
    same_title,
    signs_heading,
)
from learnings.signs.instructions.escape import escape_line, escape_text, fenced, has_stray_backtick
from learnings.signs.instructions.markdown import Document, Heading, imports_in, parse_blocks, rows_of
from learnings.signs.instructions.read import normalized

SIGNS_HEADING_LINE = "## Signs (Accumulated Learnings)"
PARAGRAPH = ["paragraph_open", "inline", "paragraph_close"]


class InstructionsError(ValueError):
    """A change was refused because it could not be made safely."""


@dataclass(frozen=True)
class SignText:
    ref: str
    title: str
    problem: str
    solution: str
    origin: str
    as_bullet: bool = False

    @property
    def wording(self) -> str:
        return f"{self.problem} {self.solution}"


def render_bullet(sign: SignText, mark: str = "-") -> str | None:
    """The sign as one bullet, with its marker at the end of the first line. None if it cannot be one."""
    title, solution = _one_line(sign.title), normalized(sign.solution).strip()
    if [token.type for token in parse_blocks(solution)] == PARAGRAPH:
        solution = _one_line(solution)
    texts = [escape_line(title), escape_text(solution)]
    first, *others = _field(texts[0], texts[1]).split("\n")
    marker = marker_line(sign.ref, starts=True, escaped=texts != [title, solution])
    bullet = "\n".join([f"{mark} {first} {marker}", *(line and f"  {line}" for line in others), ""])
    document = Document(bullet)
    reads_back = any(
        block.ref == sign.ref
        and len(block.rows) == len(document.lines)
        and reads_alike(block.title, title)
        and reads_alike(block.solution, solution)
        for block in find_blocks(document)
    )
    return bullet if reads_back and not any(imports_in(document.tokens)) else None


def render_block(sign: SignText) -> str:
    """The sign's lines, from marker to marker, with LF line ends."""
    title, origin = _one_line(sign.title), _one_line(sign.origin)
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
    file = EditableFile(data or b"")
    if find_block(file.blocks, sign) or find_same_title(file.blocks, sign.title):
        return file.data
    for row, new in _ways_to_add(file, sign):
        result = file.with_inserted(row, new)
        added = find_block(result.blocks, sign)
        if added and _differ_only_by(result, file, range(row, row + len(new)), added):
            return result.data
    raise InstructionsError(
        f"Adding the sign at line {row + 1} would change how the rest of the file reads. "
        "Check the Markdown there. Nothing was written."
    )


def add_new_blocks(data: bytes | None, signs: Sequence[SignText]) -> bytes | None:
    """What `add_block` gives for each in turn, without parsing the file again for each.

    None unless all are new to the file and take the same form.
    """
    before = EditableFile(data or b"")
    known = {name for block in before.blocks for name in (block.ref, bare_title(block.title))}
    names = {name for sign in signs for name in (sign.ref, bare_title(normalized(sign.title)))}
    if names & known or len(names) < 2 * len(signs):
        return None
    file = EditableFile(add_block(data, signs[0]))
    ways = [next(_ways_to_add(file, sign)) for sign in signs[1:]]
    row, new = ways[0][0], [line for _, lines in ways for line in lines]
    result = file.with_inserted(row, new)
    added = [block for block in result.blocks if block.ref in names]
    is_regular = [block.ref for block in added] == [sign.ref for sign in signs] and all(
        block.is_bullet == sign.as_bullet for block, sign in zip(added, signs, strict=True)
    )
    is_safe = is_regular and _differ_only_by(result, file, range(row, row + len(new)), *added[1:])
    return result.data if is_safe else None


def remove_block(data: bytes, sign: SignText) -> bytes:
    """The file without the sign's block. It is unchanged if the sign is not there."""
    file = EditableFile(data)
    while block := find_block(file.blocks, sign):
        file = _without(file, block)
        # A merge can leave a marked sign in the file twice.
        if not any(other.ref == sign.ref for other in file.blocks):
            break
    return file.data


class EditableFile:
    """An instruction file's bytes, beside its lines as they are read."""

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

    def with_inserted(self, row: int, texts: list[str]) -> "EditableFile":
        return self.with_replaced(range(row, row), texts)

    def with_replaced(self, rows: range, texts: list[str]) -> "EditableFile":
        """A line that is among both the old and the new keeps its bytes."""
        kept = {self.document.lines[row]: self.lines[row] for row in rows}
        try:
            "".join(text for text in texts if text not in kept).encode(self.decoded.encoding_for_new_text)
        except UnicodeEncodeError as error:
            raise InstructionsError(
                f"The file is not saved as UTF-8, so {error.object[error.start]!r} cannot be added to it. "
                "Save it as UTF-8, or edit that character out of the sign."
            ) from error
        above, below = self.lines[: rows.start], self.lines[rows.stop :]
        own_end = re.search(r"\r?\n", self.lines[rows.start]) if rows else None
        # Where line ends are mixed, a lone CR and a lone LF must not meet and become one.
        seam = "".join(above[-1:])[-1:] + self.newline + "".join(below[:1])[:1]
        newline = own_end[0] if own_end else "\r\n" if "\r\n" in seam else self.newline
        return EditableFile(
            self.encoded([*above, *(kept.get(text, text + newline) for text in texts), *below])
        )

    def encoded(self, lines: list[str]) -> bytes:
        """A file that had no final line end still has none."""
        ended = [line if line.endswith(("\r", "\n")) else line + self.newline for line in lines]
        if ended and self.lines and not self.lines[-1].endswith(("\r", "\n")):
            ended[-1] = ended[-1].rstrip("\r\n")
        return self.decoded.encode("".join(ended))


def _ways_to_add(file: EditableFile, sign: SignText) -> Iterator[tuple[int, list[str]]]:
    """A row and the lines to put there, best first. A sign that cannot be a bullet is written as a block."""
    document = file.document
    if sign.as_bullet:
        heading = signs_heading(document) or signs_heading(document, ABOVE_SIGNS)
        row = _insertion_row(document, file.blocks, heading)
        mark = _mark_of_list_above(document, row) if heading else ""
        if bullet := render_bullet(sign, mark or "-"):
            yield row, bullet.split("\n")[:-1] if mark else _set_apart(document, heading, row, bullet)
    heading = signs_heading(document)
    row = _insertion_row(document, file.blocks, heading)
    yield row, _set_apart(document, heading, row, render_block(sign))


def _set_apart(document: Document, heading: Heading | None, row: int, text: str) -> list[str]:
    """The lines of `text` after a blank one, and after a heading if the file has none for signs."""
    new = text.split("\n")[:-1] if heading else [SIGNS_HEADING_LINE, "", *text.split("\n")[:-1]]
    return ["", *new] if row and (heading or not document.is_blank(row - 1)) else new


def _mark_of_list_above(document: Document, row: int) -> str:
    """`-`, `*` or `+`, if a list of bullets ends just above the row."""
    lists = (token for token in document.top_level if token.type == "bullet_list_open")
    return next((token.markup for token in lists if row - 1 in rows_of(token)), "")


def _one_line(text: str) -> str:
    return " ".join(normalized(text).split())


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


def _insertion_row(document: Document, blocks: list[SignBlock], heading: Heading | None) -> int:
    unclosed = document.unclosed_row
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


def _without(file: EditableFile, block: SignBlock) -> EditableFile:
    marker = [] if block.stray_marker_line is None else [block.stray_marker_line - 1]
    for rows, filler in _ways_to_cut(file, block):
        gone = {*rows, *marker}
        below = [line for row, line in enumerate(file.lines) if row >= rows.stop and row not in gone]
        result = EditableFile(file.encoded([*file.lines[: rows.start], *filler, *below]))
        if _differ_only_by(file, result, gone, block):
            return result
    raise InstructionsError(
        f"Removing the sign at line {block.line} would change how the rest of the file reads. "
        "Remove it by hand."
    )


def _ways_to_cut(file: EditableFile, block: SignBlock) -> Iterator[tuple[range, list[str]]]:
    """Rows to remove and lines to put there, best first: the blank line above goes too, if it can."""
    rows, lines = block.rows, file.document.lines
    below = lines[rows.stop].strip() if rows.stop < len(lines) else ""
    has_blank_above = rows.start > 0 and file.document.is_blank(rows.start - 1)
    if has_blank_above and not (below and (block.ref is None or block.is_bullet)):
        yield range(rows.start - 1, rows.stop), []
    yield rows, []
    yield rows, [file.newline]


def _differ_only_by(
    longer: EditableFile, shorter: EditableFile, rows: Iterable[int], *blocks: SignBlock
) -> bool:
    lines = {block.line for block in blocks}
    others = [other for other in longer.blocks if other.line not in lines]
    return longer.document.leaves(without=rows) == shorter.document.leaves() and _contents(
        others
    ) == _contents(shorter.blocks)


def _contents(blocks: list[SignBlock]) -> list[tuple[str | None, ...]]:
    """What the blocks say. Bullets are left out: whether one is a sign depends on the heading above it."""
    sections = (block for block in blocks if not block.is_bullet)
    return [(block.ref, block.title, block.problem, block.solution, block.origin) for block in sections]
