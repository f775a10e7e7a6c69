"""Retiring a block that no backlog entry stands for, such as one written before Signbook."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from core.accounts.actors import Actor, require_reviewer
from core.errors import OutOfDate, Refused
from core.text.redaction import MARK
from learnings.signs import review
from learnings.signs.backlog.entries import generate_id
from learnings.signs.fields import free_ref, mark_text_changed
from learnings.signs.instructions.blocks import same_title
from learnings.signs.models import Backlog, InstructionFile, Sign, Status
from learnings.signs.sync.matching import LONGEST_NAME


@transaction.atomic
def retire_block(file: InstructionFile, line: int, title: str, *, by: Actor) -> Sign:
    """The block becomes a sign with no entry, so that it is written, undone and audited like any other."""
    require_reviewer(by)
    Backlog.lock(file.repository)
    mark_text_changed(file.repository)
    file.refresh_from_db()
    block = next((one for one in file.blocks if (one["line"], one["title"]) == (line, title)), None)
    if block is None or file.gone_at:
        raise OutOfDate(f"{file} has no sign “{title}” at line {line} any more. Nothing was saved.")
    sign = file.repository.signs.create(
        ref=_ref_for(block, file),
        status=Status.APPLIED,
        **{field: block[field] for field in ("title", "problem", "solution", "origin")},
        **dict.fromkeys(("target", "path", "found_in"), file.path),
        found_at_line=line,
        added_by=by.name,
        gone_at=timezone.now(),
    )
    review.retire(sign, by=by)
    return sign


def _ref_for(block: dict[str, Any], file: InstructionFile) -> str:
    """A block is removed by its marker or else its title, so those must name it and no other."""
    signs, title, ref = file.repository.signs, block["title"], block["ref"]
    in_force = signs.filter(status__in=[Status.APPLIED, Status.RETIRED])
    if owner := in_force.filter(found_in=file.path, found_at_line=block["line"]).first():
        raise Refused(f"This block is the sign {owner.ref}, which is {owner.status}.")
    taken = {known for both in signs.values_list("name", "ref") for known in both}
    if ref is not None and ref != free_ref(ref[:LONGEST_NAME], taken):
        raise Refused(f"Its marker names the sign {ref}, which is not applied. Remove the block by hand.")
    lines = {one["line"] for one in (*file.blocks, *file.lookalikes) if same_title(title, one["title"])}
    if MARK in title or len(lines) > 1:
        raise Refused(f"Its title does not tell it from the others in {file}. Remove the block by hand.")
    return str(ref or generate_id(title, taken))
