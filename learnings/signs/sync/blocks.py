"""Finds each sign's block in the instruction files of the default branch. Callers save the sign."""

import re
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from core.accounts.actors import SIGNBOOK
from learnings.signs.instructions.blocks import SignBlock, bare_title
from learnings.signs.models import WORDING, InstructionFile, Sign, Status
from learnings.signs.review.status import add_history, finish_retirement, move

Found = tuple[str, dict[str, Any]]
FORMATTING = re.compile(r"[\s`~\\]")


class BlockIndex:
    """The blocks of some instruction files, by their marker or, if they have none, by their title."""

    def __init__(self, files: Iterable[InstructionFile]) -> None:
        self.marked: dict[str, Found] = {}
        self.unmarked: dict[str, list[Found]] = {}
        for file in files:
            # In this order, so that a lookalike is taken only if no plain sign in its file has the title.
            for block in (*_without_lookalikes(file), *file.lookalikes):
                if block["ref"] is not None:
                    self.marked.setdefault(block["ref"], (file.path, block))
                else:
                    self.unmarked.setdefault(bare_title(block["title"]), []).append((file.path, block))

    def find(self, sign: Sign) -> Found | None:
        """The sign's file and block: by its marker in any file, as people move signs; else by title."""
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


def locate(sign: Sign, blocks: BlockIndex) -> None:
    """Notes where the sign's block is. An approved sign becomes applied once its block is there."""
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


def follow_block(sign: Sign, blocks: BlockIndex) -> None:
    """Gives an applied sign the wording of its block. That is what agents read, whatever the backlog says."""
    finish_retirement(sign)
    if sign.status != Status.APPLIED or sign.ref not in blocks.marked:
        return
    path, block = blocks.marked[sign.ref]
    if reworded := [
        field for field in WORDING if block[field] and not _reads_alike(block[field], getattr(sign, field))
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
    return sign.is_delivered or all(_reads_alike(block[field], getattr(sign, field)) for field in WORDING)


def _reads_alike(one: str, other: str) -> bool:
    """Compares without the spaces, backticks, backslashes and fences that escaping or a formatter adds."""
    return FORMATTING.sub("", one) == FORMATTING.sub("", other)
