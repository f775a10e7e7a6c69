"""Finds each sign's block in the instruction files of the default branch. Callers save the sign."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from core.accounts.actors import SIGNBOOK
from learnings.signs.instructions.blocks import SignBlock, bare_title, reads_alike
from learnings.signs.instructions.corrections import split_lines
from learnings.signs.models import WORDING, InstructionFile, Sign, Status
from learnings.signs.review.corrections import note_fit
from learnings.signs.review.status import add_history, finish_retirement, move

Found = tuple[str, dict[str, Any]]


class BlockIndex:
    """The blocks of some instruction files, by their marker or, if they have none, by their title."""

    def __init__(self, files: Iterable[InstructionFile]) -> None:
        self.marked: dict[str, Found] = {}
        self.unmarked: dict[str, list[Found]] = {}
        self.files = {file.path: file for file in files}
        for file in self.files.values():
            # In this order, so that a lookalike is taken only if no plain sign in its file has the title.
            for block in (*_without_lookalikes(file), *file.lookalikes):
                if block["ref"] is not None:
                    self.marked.setdefault(block["ref"], (file.path, block))
                else:
                    self.unmarked.setdefault(bare_title(block["title"]), []).append((file.path, block))

    def find(self, sign: Sign) -> Found | None:
        """The sign's file and block: by its marker in any file, as people move signs; else by title."""
        if sign.is_correction:
            return None
        if sign.ref in self.marked:
            return self.marked[sign.ref]
        same = [
            (path, block)
            for path, block in self.unmarked.get(bare_title(sign.title), ())
            if SignBlock(**block).stands_for(sign.title, f"{sign.problem} {sign.solution}")
        ]
        in_its_file = [(path, block) for path, block in same if path == sign.path]
        has_own_file = sign.path and not sign.path_is_proposed
        return next(iter(in_its_file if in_its_file or has_own_file else same), None)

    def text_of(self, path: str) -> str | None:
        return self.files[path].text if path in self.files else None

    def holds(self, sign: Sign) -> bool:
        """A correction holds for as long as its old text is gone, whatever becomes of the new."""
        if not sign.is_correction:
            return self.find(sign) is not None
        text = self.text_of(sign.path)
        return text is not None and bool(sign.old_text) and not sign.correction.places(split_lines(text))


def locate(sign: Sign, blocks: BlockIndex) -> None:
    """Notes where the sign's block is. An approved sign becomes applied once its block is there."""
    if sign.status in (Status.APPLIED, Status.RETIRED) and sign.ref in blocks.marked:
        sign.old_text = sign.new_text = ""  # It was written as a block, whatever its entry says by now.
    if sign.is_correction:
        _locate_correction(sign, blocks)
        return
    sign.misfit = ""
    found = blocks.find(sign)
    sign.found_in, sign.found_at_line = (found[0], found[1]["line"]) if found else ("", 0)
    if (
        sign.ref in blocks.marked
        and sign.status == Status.APPROVED
        and sign.decided_by
        and _is_approved_block(sign, blocks)
    ):
        move(sign, Status.APPLIED, by=SIGNBOOK, note=f"Seen in {sign.found_in}.")
        sign.conflicts = {}


def _locate_correction(sign: Sign, blocks: BlockIndex) -> None:
    """Lines also go when somebody rewords them, so it is applied only once its entry says so too."""
    is_written = sign.status in (Status.APPLIED, Status.RETIRED) or sign.file_status == Status.APPLIED
    sign.found_in, sign.found_at_line = sign.path if is_written and blocks.holds(sign) else "", 0
    if sign.found_in and sign.status == Status.APPROVED and sign.decided_by:
        move(sign, Status.APPLIED, by=SIGNBOOK, note=f"Seen in {sign.found_in}.")
        sign.conflicts = {}
    if sign.status in (Status.APPLIED, Status.RETIRED):
        sign.misfit = ""
    else:
        note_fit(sign, blocks.text_of(sign.path))


def follow_block(sign: Sign, blocks: BlockIndex) -> None:
    """Gives an applied sign the wording of its block. That is what agents read, whatever the backlog says."""
    finish_retirement(sign)
    if sign.status != Status.APPLIED or sign.is_correction or sign.ref not in blocks.marked:
        return
    path, block = blocks.marked[sign.ref]
    if reworded := [
        field for field in WORDING if block[field] and not reads_alike(block[field], getattr(sign, field))
    ]:
        before, note = sign.values, f"The {', '.join(reworded)} changed in {path}."
        for field in reworded:
            if sign.edits.pop(field, None):
                late = getattr(sign, field)
                note += f" An edit made here came too late, and needs Replace: “{late}”"
            setattr(sign, field, block[field])
        add_history(sign, "reworded", by=SIGNBOOK, note=note, before=before)


def retire_replaced(signs: dict[int, Sign]) -> None:
    """Retires each sign whose replacement is applied, and whose own block is gone."""
    for sign in signs.values():
        replaced = signs.get(sign.replaces_id or 0)
        if sign.status == Status.APPLIED and replaced and replaced.is_missing_from_file:
            move(replaced, Status.RETIRED, by=SIGNBOOK, note=f"Replaced by {sign.ref}.")
            finish_retirement(replaced)


def adopt_lookalikes(files: Iterable[InstructionFile], signs: Iterable[Sign]) -> None:
    """Counts a lookalike among its file's blocks if an applied or retired sign was found in it."""
    written = (sign for sign in signs if sign.status in (Status.APPLIED, Status.RETIRED))
    places = {(sign.found_in, sign.found_at_line) for sign in written}
    for file in files:
        adopted = [block for block in file.lookalikes if (file.path, block["line"]) in places]
        if (blocks := sorted([*_without_lookalikes(file), *adopted], key=itemgetter("line"))) != file.blocks:
            file.blocks = blocks
            file.save(update_fields=["blocks"])


def _without_lookalikes(file: InstructionFile) -> list[dict[str, Any]]:
    return [block for block in file.blocks if not block.get("is_lookalike")]


def _is_approved_block(sign: Sign, blocks: BlockIndex) -> bool:
    """Whether the marked block has the approved wording, or is one that Signbook published."""
    _, block = blocks.marked[sign.ref]
    written = [field for field in WORDING if field != "problem" or not block.get("is_bullet")]
    return sign.is_delivered or all(reads_alike(block[field], getattr(sign, field)) for field in written)
