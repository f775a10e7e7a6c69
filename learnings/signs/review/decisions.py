"""A reviewer's decisions on signs. `seen` is the revision that they looked at, where there is one."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core.accounts.actors import Actor, require_reviewer
from core.errors import OutOfDate, Refused
from core.repos.publish.services import is_being_published, schedule_publish
from core.text.hidden import one_line
from core.text.redaction import MARK, holds_secret, redact
from learnings.signs.backlog.entries import generate_id
from learnings.signs.instructions.blocks import same_title
from learnings.signs.models import CORRECTION_FIELDS, WORDING, Backlog, InstructionFile, Sign, Status
from learnings.signs.review.corrections import note_fit, require_no_rival, text_of_file
from learnings.signs.review.duplicates import add_duplicate, merge_chain
from learnings.signs.review.fields import (
    drop_redacted_edits,
    mark_text_changed,
    set_fields,
    unused_ref,
    update_path,
)
from learnings.signs.review.status import (
    add_history,
    can_take_back,
    finish_retirement,
    follow_file,
    move,
    take_back,
)
from learnings.signs.sync.merge import LONGEST_NAME

LONGEST_REASON = 1000

Side = Literal["ours", "theirs"]


def approve(sign: Sign, *, by: Actor, seen: int | None = None, target: str | None = None) -> None:
    """Approves the sign. Pass `target` to confirm a proposed one, or to choose another. Safe to repeat."""
    with _deciding(sign, by, seen):
        _require_no_conflict(sign)
        if target is not None:
            _edit(sign, {"target": target}, by)
            if sign.path_is_proposed or not sign.path:
                raise Refused(sign.path_note)
        if not (sign.status == Status.APPROVED and sign.decided_by):
            _approve(sign, by)


def reject(sign: Sign, *, by: Actor, reason: str = "", seen: int | None = None) -> None:
    with _deciding(sign, by, seen):
        _reject(sign, reason, by)


def merge(sign: Sign, into: Sign, *, by: Actor, seen: int | None = None) -> None:
    """Rejects a duplicate, and adds its evidence and patterns to the sign that stays."""
    if into.repository_id != sign.repository_id or into.pk == sign.pk:
        raise Refused("A sign can be merged only into another sign of the same repository.")
    with _deciding(sign, by, seen):
        into = Sign.objects.get(pk=into.pk)
        if sign in merge_chain(into):
            raise Refused(f"{into.ref} was merged into {sign.ref}, so both would be rejected.")
        _reject(sign, f"Merged into {into.ref}", by)
        add_duplicate(sign, into)
        into.decisions.create(actor=by.name, action="took in a duplicate", note=sign.ref)


def retire(sign: Sign, *, by: Actor, reason: str = "", seen: int | None = None) -> None:
    with _deciding(sign, by, seen):
        if sign.is_retired_but_in_file:
            sign.status = sign.file_status = Status.APPLIED
        move(sign, Status.RETIRED, by=by, note=reason)
        finish_retirement(sign)


def edit(sign: Sign, values: Mapping[str, str | None], *, by: Actor, seen: int | None = None) -> None:
    """Changes its fields. An approved sign goes back to review: the approval was for the old text."""
    with _deciding(sign, by, seen):
        _require_no_conflict(sign)
        _edit(sign, values, by)


def undo(sign: Sign, *, by: Actor, seen: int | None = None) -> None:
    with _deciding(sign, by, seen):
        if not can_take_back(sign):
            raise Refused(
                f"{sign.ref} has no decision to undo: there was none, or it is on the default branch."
            )
        _require_not_publishing(sign)
        take_back(sign, by=by, note="Undone.")


def settle(sign: Sign, choices: Mapping[str, Side], *, by: Actor, seen: int | None = None) -> None:
    """Keeps Signbook's value or takes the repository's, for each field in conflict."""
    with _deciding(sign, by, seen):
        if not sign.conflicts:
            raise Refused(f"{sign.ref} has no conflict.")
        if undecided := [field for field in sign.conflicts if field not in choices]:
            raise Refused(f"Choose a side for: {', '.join(undecided)}.")
        if choices.get("status") == "ours" and "status" in sign.conflicts and not sign.is_open_in_file:
            raise Refused(f"The backlog says {sign.file_status}, and the format allows no change after that.")
        before, note = sign.values, ", ".join(f"{field}: {choices[field]}" for field in sign.conflicts)
        for field, theirs in sign.conflicts.items():
            if choices[field] == "ours":
                continue
            if field == "status":
                follow_file(sign, theirs)
            else:
                setattr(sign, field, theirs)
                sign.edits.pop(field, None)
        sign.conflicts = {}
        add_history(sign, "settled", by=by, note=note, before=before)
        update_path(sign, Backlog.of(sign.repository).layout)
        note_fit(sign, text_of_file(sign))
        mark_text_changed(sign.repository)


def needs_another_reviewer(sign: Sign, by: Actor) -> bool:
    """Whether `by` wrote or reworded the sign, where self-approval is forbidden. A new target is fine."""
    if not sign.repository.forbid_self_approval:
        return False
    # An edit from before the history kept its changes may have been of the words.
    reworded = Q(changes__has_any_keys=[*WORDING, *CORRECTION_FIELDS]) | Q(changes={})
    edits = sign.decisions.filter(reworded, action="edited", actor=by.name)
    return sign.added_by == by.name or edits.exists()


def lock_sign(sign: Sign, seen: int | None) -> None:
    """Reads the sign again under its locks, and refuses if it is no longer the revision that was seen."""
    Backlog.lock(sign.repository)
    current = Sign.objects.select_related("repository").select_for_update(of=["self"])
    sign.refresh_from_db(from_queryset=current)
    if seen is not None and seen != sign.revision:
        last = sign.decisions.first()
        change = f" ({last})" if last else ""
        raise OutOfDate(f"“{sign}” changed after you opened it{change}. Nothing was saved.")


@contextmanager
def _deciding(sign: Sign, by: Actor, seen: int | None) -> Iterator[None]:
    """Wraps a decision: checks the role, locks the sign, then saves it and schedules publishing."""
    require_reviewer(by)
    with transaction.atomic():
        lock_sign(sign, seen)
        yield
        sign.save()
        schedule_publish(sign.repository)


def _approve(sign: Sign, by: Actor) -> None:
    if sign.status == Status.APPROVED and not sign.is_reviewable and not sign.gone_at:
        return  # The repository trusts the file's approval, so it stands already.
    if sign.is_reviewable and needs_another_reviewer(sign, by):
        raise Refused(
            f"{by.name} wrote or reworded {sign.ref}, and in {sign.repository} nobody approves their own. "
            "Ask another reviewer."
        )
    if sign.is_reviewable and (obstacle := sign.replacement_obstacle):
        raise Refused(obstacle)
    if sign.is_reviewable:
        require_no_rival(sign)
    move(sign, Status.APPROVED, by=by)


def _reject(sign: Sign, reason: str, by: Actor) -> None:
    _require_no_conflict(sign)
    if holds_secret(reason):
        raise Refused("The reason holds a secret, and would be written to the backlog. Leave that out.")
    if len(reason) > LONGEST_REASON:
        raise Refused(f"A reason can be {LONGEST_REASON:,} characters long at most.")
    sign.reason = one_line(redact(reason))
    move(sign, Status.REJECTED, by=by, note=sign.reason)
    drop_redacted_edits(sign)


def _edit(sign: Sign, values: Mapping[str, str | None], by: Actor) -> None:
    if not sign.is_editable:
        way_out = " Replace it instead." if sign.status == Status.APPLIED else ""
        raise Refused(
            f"{sign.ref} is {'gone' if sign.gone_at else sign.status}, so it cannot be edited.{way_out}"
        )
    before = sign.values
    if changed := set_fields(sign, values):
        add_history(sign, "edited", by=by, note=", ".join(changed), before=before)
        if sign.decided_by and changed != ["confidence"]:
            _require_not_publishing(sign)
            take_back(sign, by=by, note="It was edited after its approval.")


def _require_no_conflict(sign: Sign) -> None:
    if sign.conflicts:
        raise Refused(f"{sign.ref} was changed both here and in the repository. Settle the conflict first.")


def _require_not_publishing(sign: Sign) -> None:
    if is_being_published(sign.repository):
        raise Refused(f"Signbook is writing to {sign.repository} right now. Try again in a moment.")


Verdict = Literal["approve", "reject"]
MOST_AT_ONCE = 500


@dataclass
class BulkDecisions:
    """The signs that were decided, and those that were left as they are, each with the reason."""

    done: list[Sign]
    left: list[tuple[Sign, str]]


def reason_to_skip(sign: Sign, verdict: Verdict) -> str:
    """Why the sign needs a closer look than a decision on many gives it. Empty if it does not."""
    if sign.conflicts:
        return sign.obstacle
    if not sign.is_reviewable:
        return "It is no longer in the backlog." if sign.gone_at else f"It is {sign.status} already."
    if verdict == "reject":
        return ""
    if sign.is_proposed:
        return "It was proposed from what somebody told an agent, so it is approved only on its own."
    if sign.is_correction:
        return "It corrects a rule, so it is approved only on its own, beside its diff."
    hidden = "It holds hidden characters." if sign.has_hidden_characters else ""
    return sign.obstacle or hidden or sign.target_warning


@transaction.atomic
def decide_all(
    signs: Iterable[tuple[Sign, int | None]], verdict: Verdict, *, by: Actor, reason: str = ""
) -> BulkDecisions:
    """Approves or rejects many signs, each given with the revision that the reviewer saw."""
    require_reviewer(by)
    tally = BulkDecisions(done=[], left=[])
    # Locking repositories in ascending order prevents deadlocks.
    for sign, seen in sorted(signs, key=lambda pair: pair[0].repository_id):
        try:
            if left_because := reason_to_skip(sign, verdict):
                raise Refused(left_because)
            if verdict == "approve":
                approve(sign, by=by, seen=seen)
            else:
                reject(sign, by=by, seen=seen, reason=reason)
        except Refused as refusal:
            tally.left.append((sign, str(refusal)))
        else:
            tally.done.append(sign)
    return tally


@transaction.atomic
def retire_block(file: InstructionFile, line: int, title: str, *, by: Actor) -> Sign:
    """Retires a block that has no backlog entry, such as one written before Signbook.

    The block becomes a sign, so that the decision is published, undone and audited like any other.
    """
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
        **{field: block[field] for field in (*WORDING, "origin")},
        **dict.fromkeys(("target", "path", "found_in"), file.path),
        found_at_line=line,
        added_by=by.name,
        gone_at=timezone.now(),
    )
    retire(sign, by=by)
    return sign


def _ref_for(block: dict[str, Any], file: InstructionFile) -> str:
    """An id for the block's sign. Refuses a block that its marker or title does not tell from others."""
    signs, title, ref = file.repository.signs, block["title"], block["ref"]
    in_force = signs.filter(status__in=[Status.APPLIED, Status.RETIRED])
    if owner := in_force.filter(found_in=file.path, found_at_line=block["line"]).first():
        raise Refused(f"This block is the sign {owner.ref}, which is {owner.status}.")
    taken = signs.taken_ids()
    if ref is not None and ref != unused_ref(ref[:LONGEST_NAME], taken):
        raise Refused(f"Its marker names the sign {ref}, which is not applied. Remove the block by hand.")
    lines = {one["line"] for one in (*file.blocks, *file.lookalikes) if same_title(title, one["title"])}
    if MARK in title or len(lines) > 1:
        raise Refused(f"Its title does not tell it from the others in {file}. Remove the block by hand.")
    return str(ref or generate_id(title, taken))
