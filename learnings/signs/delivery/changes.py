"""What a sign's state asks of the files. The review's diff and the real commit both come from here."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from core.text.redaction import MARK
from core.text.wording import count
from learnings.recorder.formats.schema import timestamp
from learnings.signs.instructions.write import SignText
from learnings.signs.models import MERGED_FIELDS, OPEN_IN_FILE, Sign, Status

Fields = dict[str, str | None]
"""Keys of a backlog entry. None takes one out."""


class HoldBack(Exception):
    def __init__(self, signs: Iterable[Sign], reason: str) -> None:
        self.reasons = dict.fromkeys(signs, reason)


class Restoration(NamedTuple):
    sign: Sign
    block: SignText | None


@dataclass
class Change:
    sign: Sign
    verb: str
    fields: Fields = field(default_factory=dict)
    """To set in its backlog entry."""
    block: SignText | None = None
    """To add to `sign.path`."""
    retired: Sign | None = None
    """The sign whose block goes: this one, or the one that it replaces."""
    withdrawn_from: str = ""
    """The file that holds its block from a decision that was taken back."""
    restored: Restoration | None = None
    """The sign that such a decision had retired."""

    @property
    def fields_by_sign(self) -> dict[Sign, Fields]:
        """To set in each backlog entry that it touches."""
        fields = {self.sign: self.fields}
        if self.retired:
            fields[self.retired] = fields.get(self.retired, {}) | self._retirement
        if self.restored:
            fields[self.restored.sign] = {"retired-at": None}
        return fields

    @property
    def may_add_entry(self) -> bool:
        return self.verb != "withdraw" and not self.sign.base and not self.sign.gone_at

    @property
    def new_entry(self) -> dict[str, Any]:
        """The whole entry, for a sign that the backlog does not have yet."""
        sign = self.sign
        entry: dict[str, Any] = {"id": sign.name, "status": Status.PENDING.value}
        entry |= {name: getattr(sign, name) for name in MERGED_FIELDS}
        if source := {key: value for key, value in sign.source.items() if MARK not in f"{key} {value}"}:
            entry["source"] = source
        return entry | self.fields_by_sign[sign]

    @property
    def header(self) -> dict[str, str]:
        """A draft says where it came from as it enters the backlog."""
        if not self.sign.is_draft:
            return {}
        return {"extracted-from": self.sign.origin, "extracted-at": timestamp(self.sign.created_at)}

    @property
    def _retirement(self) -> Fields:
        """Dated by the decision, not the write, so that rebuilding a commit gives the same files."""
        return {
            "status": Status.APPLIED.value,
            "retired-at": timestamp(self.sign.decided_at or self.sign.created_at),
        }


def change_due(sign: Sign) -> Change:
    return change_for(sign, Status.PENDING if sign.is_approved_only_in_file else sign.status)


def change_for(sign: Sign, status: str) -> Change:
    """`status` is the sign's own, or the one that a reviewer is about to give it."""
    fields: Fields = {name: getattr(sign, name) for name in sign.edits if MARK not in getattr(sign, name)}
    may_set_status = sign.file_status in OPEN_IN_FILE
    if status == Status.RETIRED:
        return Change(sign, "retire", fields, retired=sign)
    if status == Status.REJECTED and may_set_status:
        reason: Fields = {"rejection-reason": sign.reason} if sign.reason else {}
        return Change(sign, "reject", fields | {"status": Status.REJECTED.value} | reason)
    if status in (Status.APPROVED, Status.APPLIED) and may_set_status:
        fields["status"] = Status.APPLIED.value
    if status == Status.APPROVED:
        replaced = sign.replaces if sign.replaces and sign.replaces.status == Status.APPLIED else None
        return Change(sign, "apply", fields, text_of(sign), replaced)
    return Change(sign, "update" if sign.base else "propose", fields)


def text_of(sign: Sign) -> SignText:
    return SignText(sign.ref, sign.title, sign.problem, sign.solution, sign.origin)


def summarise(changes: Iterable[Change]) -> str:
    verbs = Counter(change.verb for change in changes)
    return ", ".join(f"{verb} {count(number, 'sign')}" for verb, number in verbs.items())
