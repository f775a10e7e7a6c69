"""Shows the diff that a decision would make. It uses what the last sync stored, and runs no git."""

from contextlib import suppress
from dataclasses import dataclass, field

from core.text.diffs import Diff
from learnings.signs.backlog.edit import preview_entry, render_entry
from learnings.signs.backlog.entries import BACKLOG_PATH, EditError
from learnings.signs.instructions.read import estimate_tokens
from learnings.signs.instructions.write import InstructionsError
from learnings.signs.models import InstructionFile, Sign, Status
from learnings.signs.publish.changes import SignChange, change_for, change_instructions


@dataclass
class DiffPreview:
    diffs: list[Diff] = field(default_factory=list)
    lines_added: int = 0
    tokens_added: int = 0
    lines_after: int = 0
    """The length of the sign's instruction file afterwards."""
    note: str = ""
    could_be_a_bullet: bool = False
    """It adds a block to a file whose rules are bullets."""

    @property
    def makes_file_too_long(self) -> bool:
        return self.lines_after > InstructionFile.ADVISED_LINES


def preview_decision(sign: Sign) -> DiffPreview:
    """What approving the sign changes; for an applied one, what retiring it does."""
    if sign.is_editable:
        return preview(sign, Status.APPROVED)
    if sign.status in (Status.APPLIED, Status.RETIRED) and sign.block_in:
        return preview(sign, Status.RETIRED)
    return DiffPreview()


def preview(sign: Sign, status: str) -> DiffPreview:
    """The diff of giving the sign this status. A proposed target is shown as if it were confirmed."""
    change, result = change_for(sign, status), DiffPreview()
    if change.applies and (sign.misfit or not sign.path):
        return result
    if change.applies and sign.path_is_proposed:
        change.fields["target"] = sign.path
    paths = [sign.path, change.retired.found_in if change.retired else ""]
    stored = sign.repository.instruction_files.filter(path__in=paths, gone_at=None)
    before = {file.path: file.text for file in stored}
    if change.block and not change.block.as_bullet:
        result.could_be_a_bullet = any(file.path == sign.path and file.uses_bullets for file in stored)
    try:
        files = change_instructions(change, lambda path: before[path].encode() if path in before else None)
    except InstructionsError as error:
        return DiffPreview(note=str(error))
    for path, data in files.items():
        old, new = before.get(path), data.decode()
        if new == old and change.block:
            result.note = f"{path} has a sign with this title already, so only the backlog changes."
            continue
        result.diffs.append(Diff.between(path, old, new))
        result.lines_added += len(new.splitlines()) - len((old or "").splitlines())
        result.tokens_added += estimate_tokens(new) - estimate_tokens(old or "")
        result.lines_after = len(new.splitlines())
    if change.applies:  # A retirement's entry gains the time of the decision, which is not known yet.
        result.diffs += _backlog_diffs(change)
    return result


def _backlog_diffs(change: SignChange) -> list[Diff]:
    if not change.sign.base:
        return [Diff.between(BACKLOG_PATH, "", render_entry(change.new_entry), first_line=None)]
    diffs = []
    for sign, fields in change.fields_by_sign.items():
        if fields and not sign.gone_at:
            pinned = {"id": sign.name} if "id" in sign.base else {}
            # An entry that refers to the rest of its file, as a YAML alias does, cannot be shown alone.
            with suppress(EditError):
                edited = preview_entry(sign.entry_text, pinned | fields)
                diffs.append(Diff.between(BACKLOG_PATH, sign.entry_text, edited, first_line=sign.entry_line))
    return diffs
