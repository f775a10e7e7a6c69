"""Replaces or removes exact lines of an instruction file.

A correction holds no line number. It is made wherever its old text stands, if that is in one place only.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from learnings.signs.instructions.blocks import ANY_MARKER
from learnings.signs.instructions.markdown import Document, imports_in, rows_of
from learnings.signs.instructions.write import EditableFile, InstructionsError

MOST_CONTEXT = 12
"""How many neighbouring lines may be added to tell a line from its copies."""

Lines = Sequence[str]


@dataclass(frozen=True)
class Correction:
    """Both texts are whole lines, trimmed as the backlog trims them. The first line keeps its indentation."""

    old_text: str
    new_text: str

    @classmethod
    def of(cls, lines: Lines, rows: range, new: Lines) -> "Correction":
        """What puts `new` in these rows. It takes in neighbouring lines until it fits only there."""

        def with_context(up: int, down: int) -> Correction:
            above, below = lines[max(0, rows.start - up) : rows.start], lines[rows.stop : rows.stop + down]
            middles = lines[rows.start : rows.stop], new
            return cls(*("\n".join([*above, *middle, *below]).strip() for middle in middles))

        wanted = [line.rstrip() for line in (*lines[: rows.start], *new, *lines[rows.stop :])]
        for one in (
            with_context(total - down, down) for total in range(MOST_CONTEXT) for down in range(total + 1)
        ):
            # Trimming drops a blank neighbour, which can shift the place by a line.
            if not one.misfit(lines) and (
                not one.new_text or [*map(str.rstrip, one.made_in(lines))] == wanted
            ):
                return one
        return with_context(0, 0)

    def places(self, lines: Lines) -> list[range]:
        """The rows where the old text stands. Inside a copy of the new text, it is corrected already."""
        made = rows_holding(self.new_text, lines)
        return [
            rows
            for rows in rows_holding(self.old_text, lines)
            if not any(rows != one and one.start <= rows.start and rows.stop <= one.stop for one in made)
        ]

    def misfit(self, lines: Lines) -> str:
        """Why it cannot be made in these lines. Empty if it can."""
        if not self.old_text:
            return "It has a new text, but no old text. Give the lines that it replaces."
        places = self.places(lines)
        if not places:
            return (
                "Its old text is not in the file as whole lines: they have changed, or are gone. "
                "Edit the old text to what the file says now, or reject the sign."
            )
        if len(places) > 1:
            return (
                f"Its old text is at line {places[0].start + 1} and at line {places[1].start + 1}. "
                "Add a neighbouring line to the old and the new text, to say which one is meant."
            )
        if self.old_text != self.new_text and self.places(self.made_in(lines)):
            return (
                "Its old text would still be in the file afterwards. Add a neighbouring line to both texts."
            )
        return ""

    def edit_in(self, lines: Lines) -> tuple[range, list[str]]:
        """The rows that go, and the lines that take their place. It must fit."""
        (rows,) = self.places(lines)
        if not self.new_text:
            return _with_a_spare_blank_line(rows, lines), []
        old = "\n".join(lines[rows.start : rows.stop])
        return rows, old.replace(self.old_text, self.new_text, 1).split("\n")

    def made_in(self, lines: Lines) -> list[str]:
        rows, new = self.edit_in(lines)
        return [*lines[: rows.start], *new, *lines[rows.stop :]]

    def reversal(self, lines: Lines) -> "Correction":
        """What gives these lines back once it is made. A removed line is put back by its neighbour."""
        rows, new = self.edit_in(lines)
        changed = range(rows.start, rows.start + len(new))
        return Correction.of(self.made_in(lines), changed, lines[rows.start : rows.stop])


def split_lines(text: str) -> list[str]:
    """The lines of a stored instruction file."""
    return text.removesuffix("\n").split("\n")


def rows_holding(text: str, lines: Lines) -> list[range]:
    """Each run of whole lines that says exactly `text`."""
    first, *others = text.split("\n")
    starts = (row for row, line in enumerate(lines) if text and line.strip() == first.strip())
    runs = (range(row, row + 1 + len(others)) for row in starts)
    return [rows for rows in runs if "\n".join(lines[rows.start : rows.stop]).strip() == text]


def rows_of_rule(document: Document, row: int) -> range:
    """The paragraph or bullet that this row is in. In a table, a heading or a fence it is the row alone."""
    paragraphs = (rows_of(token) for token in document.tokens if token.type == "paragraph_open")
    is_text = 0 <= row < len(document.lines) and not document.is_blank(row)
    return next((rows for rows in paragraphs if row in rows), range(row, row + 1)) if is_text else range(0)


def correct(data: bytes, correction: Correction) -> bytes:
    """The file with the correction made. Every other byte stays. Raises InstructionsError."""
    file = EditableFile(data)
    lines = file.document.lines
    if misfit := correction.misfit(lines):
        raise InstructionsError(misfit)
    rows, new = correction.edit_in(lines)
    for block in file.blocks:
        if block.ref is not None and set(block.rows) & set(rows):
            raise InstructionsError(f"Those lines are the sign {block.ref}. Replace or retire it instead.")
    if ANY_MARKER.search(correction.new_text):
        raise InstructionsError("Its new text holds a marker of Signbook's. Leave that out.")
    result = file.with_replaced(rows, new)
    _check_the_rest(file, result)
    return result.data


def _with_a_spare_blank_line(rows: range, lines: Lines) -> range:
    """A paragraph that is removed takes one of the two blank lines around it along."""
    above, below = lines[max(0, rows.start - 1) : rows.start], lines[rows.stop : rows.stop + 1]
    if "".join([*above, *below]).strip():
        return rows
    return range(rows.start, rows.stop + 1) if below else range(rows.start - len(above), rows.stop)


def _check_the_rest(before: EditableFile, after: EditableFile) -> None:
    marked = [[block.ref for block in file.blocks if block.ref is not None] for file in (before, after)]
    is_left_open = after.document.unclosed_row is not None and before.document.unclosed_row is None
    if is_left_open or marked[0] != marked[1]:
        raise InstructionsError(
            "It would change how the rest of the file reads. Check its code fences and HTML comments."
        )
    for path in set(imports_in(after.document.tokens)) - set(imports_in(before.document.tokens)):
        if path.startswith(("/", "~")) or ".." in path.split("/"):
            raise InstructionsError(
                f"Its new text imports @{path}, which may be outside the repository. Put it in backticks."
            )
