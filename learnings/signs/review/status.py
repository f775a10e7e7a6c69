"""The status rules, and the history that every change leaves. Callers save the sign."""

from collections.abc import Mapping

from django.utils import timezone

from core.accounts.actors import SIGNBOOK, Actor
from core.accounts.audit import audit
from core.errors import Refused
from core.repos.models import WriteMode
from core.text.redaction import redact
from learnings.signs.models import Sign, Status
from learnings.signs.review.duplicates import remove_duplicate

NEXT: dict[str, tuple[Status, ...]] = {
    Status.PENDING: (Status.APPROVED, Status.REJECTED),
    Status.APPROVED: (Status.APPLIED,),
    Status.APPLIED: (Status.RETIRED,),
}


def move(sign: Sign, to: Status, *, by: Actor, note: str = "") -> None:
    """Changes the status, if the format allows. An approval only read from the file counts as pending."""
    if sign.gone_at and to in NEXT[Status.PENDING]:
        raise Refused(f"{sign.ref} is no longer in the backlog, so it cannot be {to}.")
    if to not in NEXT.get(Status.PENDING if sign.is_reviewable else sign.status, ()):
        (needed,) = (status for status, onward in NEXT.items() if to in onward)
        message = f"{sign.ref} is {sign.status}. Only {needed} signs can be {to}."
        if (sign.status, to, sign.decided_by) == (Status.APPROVED, Status.REJECTED, ""):
            message += f" {sign.repository} trusts approvals in its backlog, so set it back to pending there."
        raise Refused(message)
    if to != Status.APPLIED:
        sign.decided_by, sign.decided_at = by.name, timezone.now()
    _set_status(sign, to)
    add_history(sign, to, by=by, note=note)


def can_take_back(sign: Sign) -> bool:
    """Whether it has a decision of Signbook's that has not reached the default branch."""
    if sign.is_delivered and sign.delivery and sign.delivery.mode == WriteMode.PUSH:
        return False
    decided = sign.status in (Status.APPROVED, Status.REJECTED, Status.RETIRED) and bool(sign.decided_by)
    return decided and (sign.status == Status.APPROVED or sign.status != sign.file_status)


def take_back(sign: Sign, *, by: Actor, note: str = "") -> None:
    """Undoes a decision: the sign returns to review, or to applied if it was being retired."""
    if sign.status == Status.RETIRED:
        before = Status.APPLIED
    else:
        before = Status.APPROVED if sign.file_status == Status.APPROVED else Status.PENDING
    sign.decided_by, sign.decided_at, sign.reason = "", None, ""
    _set_status(sign, before)
    add_history(sign, "kept" if before == Status.APPLIED else "returned to review", by=by, note=note)


def finish_retirement(sign: Sign) -> None:
    """Marks a retirement as published if there is no block to remove and no entry to mark."""
    if sign.status == Status.RETIRED and not sign.block_in and (sign.gone_at or sign.extra.get("retired-at")):
        sign.file_status = Status.RETIRED


def follow_file(sign: Sign, status: str) -> None:
    """Takes the status from the backlog, even if the format's rules would not allow the step."""
    sign.decided_by, sign.decided_at = "", None
    _set_status(sign, status)
    add_history(sign, f"{status} in the backlog"[:50], by=SIGNBOOK)


def add_history(
    sign: Sign, action: str, *, by: Actor, note: str = "", before: Mapping[str, str] | None = None
) -> None:
    """Adds a line to the sign's history and the audit trail, and raises its revision.

    Pages that show the old revision are then out of date, and the sign has to be published again.
    After a change of text, pass the earlier `sign.values` as `before`: the history keeps both versions.
    """
    changes = {
        field: {"before": old, "after": new}
        for field, old in (before or {}).items()
        if (new := getattr(sign, field)) != old
    }
    sign.revision += 1
    sign.is_delivered, sign.write_error = False, ""
    sign.decisions.create(actor=by.name, action=action, note=redact(note), changes=changes)
    audit(by, f"sign {action}", sign.ref, repository=sign.repository, note=note)


def _set_status(sign: Sign, status: str) -> None:
    if status == Status.APPLIED and sign.status != Status.RETIRED:
        sign.applied_at = timezone.now()
    if status != Status.REJECTED:
        remove_duplicate(sign)
    sign.status = status
