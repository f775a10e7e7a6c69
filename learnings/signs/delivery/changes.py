"""What a sign's state asks of the files. The review's diff and the real commit both come from here."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from core.text.redaction import MARK
from learnings.signs.instructions.write import SignText
from learnings.signs.models import MERGED_FIELDS, OPEN_IN_FILE, Sign, Status


@dataclass
class Change:
    sign: Sign
    verb: str
    fields: dict[str, str] = field(default_factory=dict)
    """To set in its backlog entry."""
    block: SignText | None = None
    """To add to `sign.path`."""
    retired: Sign | None = None
    """The sign whose block goes: this one, or the one that it replaces."""

    @property
    def new_entry(self) -> dict[str, Any]:
        """The whole entry, for a sign that the backlog does not have yet."""
        sign = self.sign
        entry: dict[str, Any] = {"id": sign.name, "status": Status.PENDING.value}
        entry |= {name: getattr(sign, name) for name in MERGED_FIELDS}
        if source := {key: value for key, value in sign.source.items() if MARK not in f"{key} {value}"}:
            entry["source"] = source
        return entry | self.fields

    @property
    def header(self) -> dict[str, str]:
        """A draft says where it came from as it enters the backlog."""
        if not self.sign.is_draft:
            return {}
        return {"extracted-from": self.sign.origin, "extracted-at": _timestamp(self.sign.created_at)}

    @property
    def retirement(self) -> dict[str, str]:
        """To set in the entry of the sign that is retired."""
        return {
            "status": Status.APPLIED.value,
            "retired-at": _timestamp(self.sign.decided_at or self.sign.created_at),
        }


def change_for(sign: Sign, status: str) -> Change:
    """`status` is the sign's own, or the one that a reviewer is about to give it."""
    fields = {name: getattr(sign, name) for name in sign.edits if MARK not in getattr(sign, name)}
    may_set_status = sign.file_status in OPEN_IN_FILE
    if status == Status.RETIRED:
        return Change(sign, "retire", retired=sign)
    if status == Status.REJECTED and may_set_status:
        reason = {"rejection-reason": sign.reason} if sign.reason else {}
        return Change(sign, "reject", fields | {"status": Status.REJECTED.value} | reason)
    if status in (Status.APPROVED, Status.APPLIED) and may_set_status:
        fields["status"] = Status.APPLIED.value
    if status == Status.APPROVED:
        replaced = sign.replaces if sign.replaces and sign.replaces.status == Status.APPLIED else None
        block = SignText(sign.ref, sign.title, sign.problem, sign.solution, sign.origin)
        return Change(sign, "apply", fields, block, replaced)
    return Change(sign, "update" if sign.base else "propose", fields)


def _timestamp(moment: datetime) -> str:
    # The time of the decision, not of the write, so that rebuilding a commit gives the same files.
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
