"""Compares a correction with its instruction file, as the last sync stored that. Callers save the sign."""

import re
from dataclasses import asdict

from core.errors import OutOfDate, Refused
from core.text.redaction import MARK
from core.text.wording import shortened
from learnings.signs.instructions.corrections import Correction, correct, rows_of_rule, split_lines
from learnings.signs.instructions.markdown import Document
from learnings.signs.instructions.paths import TreePaths, respelled
from learnings.signs.instructions.write import InstructionsError
from learnings.signs.models import APPROVED, SECRET_IN_OLD_TEXT, Backlog, InstructionFile, Sign, Tree


def note_fit(sign: Sign, text: str | None) -> None:
    """Notes why the correction cannot be made in `text`, or else what would undo it. None is no file."""
    if not sign.is_correction:
        sign.misfit = ""
    elif text is None:
        sign.misfit = f"There is no instruction file {sign.path or sign.target} to correct. Edit the target."
    else:
        lines = split_lines(text)
        sign.misfit = sign.correction.misfit(lines)
        if not sign.misfit:
            sign.reversal = asdict(sign.correction.reversal(lines))


def require_fit(sign: Sign) -> None:
    """Refuses a correction that could not be written as it was just typed."""
    text = text_of_file(sign) if sign.is_correction else None
    note_fit(sign, text)
    if reason := sign.misfit if text is None else objection(sign.correction, text):
        raise Refused(reason)


def objection(correction: Correction, text: str) -> str:
    """Why the correction could not be written to a file with this text. Empty if it could."""
    if MARK in correction.old_text:
        return SECRET_IN_OLD_TEXT
    if correction.old_text == correction.new_text:
        return "The new text is the same as the old. Change it, or empty it to remove the lines."
    try:
        correct(text.encode(), correction)
    except InstructionsError as error:
        return str(error)
    return ""


def require_no_rival(sign: Sign) -> None:
    """Refuses to approve a second correction of the same line, since only one could be made."""
    if not sign.is_correction:
        return
    lines = split_lines(text_of_file(sign) or "")

    def rows_of(one: Sign) -> set[int]:
        return {row for rows in one.correction.places(lines) for row in rows}

    others = sign.repository.signs.filter(APPROVED, path=sign.path, misfit="").exclude(old_text="")
    for other in others.exclude(pk=sign.pk):
        if shared := rows_of(sign) & rows_of(other):
            raise Refused(
                f"{other.ref} corrects line {min(shared) + 1} of {sign.path} too, and is approved. "
                "Undo that, or edit this sign once that one is applied."
            )


def correction_form_values(file: InstructionFile, line: int) -> dict[str, str]:
    """What a correction of the rule at this line starts from. A dead path is mended, if it is plain how."""
    document = Document(file.text)
    rows = rows_of_rule(document, line - 1)
    if not rows or file.gone_at:
        raise OutOfDate(f"{file} has no rule at line {line} any more. Open its page again.")
    rule = new = "\n".join(document.lines[rows.start : rows.stop])
    if MARK in rule:
        raise Refused(SECRET_IN_OLD_TEXT)
    words = " ".join(re.sub(r"[`*]|^\W+", "", rule).split())
    values = {
        "title": f"Correct the rule “{shortened(words, 60)}”",
        "solution": f"Follow the rule as it is corrected in {file.path}.",
    }
    if dead := [path for path, at in file.dead_paths if at - 1 in rows]:
        tree = TreePaths(Tree.files_of(file.repository), Backlog.of(file.repository).layout)
        for path in dead:
            new = respelled(new, path, tree.likely_meant(path, file.path) or path)
        values["title"] = f"Correct the path {dead[0]} in {file.path}"
        values["problem"] = " ".join(f"`{path}` is not in the repository." for path in dead)
    return values | {"target": file.path} | asdict(Correction.of(document.lines, rows, new.split("\n")))


def text_of_file(sign: Sign) -> str | None:
    files = sign.repository.instruction_files.filter(path=sign.path, gone_at=None)
    return files.values_list("text", flat=True).first()
