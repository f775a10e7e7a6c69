"""Works out what a sign's status asks of the backlog and the instruction files, and makes those edits.

The diff that a reviewer sees and the real commit both come from here.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from core.errors import Refused
from core.repos.git.tree import Tree
from core.repos.models import SIGNBOOK_BRANCH, Repository, SignStyle
from core.text.redaction import MARK
from core.text.wording import count
from learnings.recorder.formats.schema import timestamp
from learnings.signs.backlog.edit import edit_backlog
from learnings.signs.backlog.entries import BACKLOG_PATH, CORRECTION_KEYS, BacklogEntry, EditError, Key
from learnings.signs.backlog.read import read_backlog
from learnings.signs.backlog.repair import repair_backlog
from learnings.signs.instructions.corrections import Correction, correct
from learnings.signs.instructions.read import read_instructions
from learnings.signs.instructions.write import (
    InstructionsError,
    SignText,
    add_block,
    find_block,
    find_same_title,
    remove_block,
)
from learnings.signs.models import MERGED_FIELDS, Backlog, Sign, Status
from learnings.signs.sync.merge import match_entries

Fields = dict[str, str | None]
"""Keys of a backlog entry. None takes one out."""


class HoldBack(Exception):
    """These signs cannot be published. The commit is built again without them."""

    def __init__(self, signs: Iterable[Sign], reason: str) -> None:
        self.reasons = dict.fromkeys(signs, reason)


class Restoration(NamedTuple):
    """A sign whose retirement is to be reverted, with the block to put back."""

    sign: Sign
    block: SignText | None


@dataclass
class SignChange:
    """The edits that one sign needs in a commit."""

    sign: Sign
    verb: str
    fields: Fields = field(default_factory=dict)
    """The keys to set in its backlog entry."""
    block: SignText | None = None
    """The block to add to `sign.path`."""
    correction: Correction | None = None
    """The lines to change in `sign.path`, in place of a block."""
    retired: Sign | None = None
    """The sign whose block goes: this one, or the one that it replaces."""
    withdrawn_from: str = ""
    """The file that holds its block from a decision that was taken back."""
    reversal: tuple[str, Correction] | None = None
    """The file that holds its correction from a decision that was taken back, and what undoes that."""
    restored: Restoration | None = None
    """The sign that was retired by a decision that was taken back."""

    @property
    def applies(self) -> bool:
        """Whether it writes the sign to its instruction file."""
        return bool(self.block or self.correction)

    @property
    def only_adds_to(self) -> str:
        """The instruction file, if all that the change does to any is to add its block there."""
        does_more = self.retired or self.withdrawn_from or self.reversal or self.restored
        return self.sign.path if self.block and not does_more else ""

    @property
    def fields_by_sign(self) -> dict[Sign, Fields]:
        """The keys to set in each backlog entry that the change touches."""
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
        entry |= {name: getattr(sign, name) for name in MERGED_FIELDS if name not in CORRECTION_KEYS}
        if sign.is_correction:
            entry |= {key: getattr(sign, name) for name, key in CORRECTION_KEYS.items()}
        if source := {key: value for key, value in sign.source.items() if MARK not in f"{key} {value}"}:
            entry["source"] = source
        return {key: value for key, value in (entry | self.fields_by_sign[sign]).items() if value is not None}

    @property
    def header(self) -> dict[str, str]:
        """Top-level keys for the backlog. A draft sets them to say where it came from."""
        if not self.sign.is_draft:
            return {}
        return {"extracted-from": self.sign.origin, "extracted-at": timestamp(self.sign.created_at)}

    @property
    def _retirement(self) -> Fields:
        """The keys of a retired entry. It has the decision's time, so a rebuilt commit has the same files."""
        return {
            "status": Status.APPLIED.value,
            "retired-at": timestamp(self.sign.decided_at or self.sign.created_at),
        }


def change_due(sign: Sign) -> SignChange:
    """The change that the sign's current status asks for."""
    return change_for(sign, Status.PENDING if sign.is_approved_only_in_file else sign.status)


def change_for(sign: Sign, status: str) -> SignChange:
    """The change for `status`: the sign's own, or the one that a reviewer is about to give it."""
    fields = _edited_fields(sign)
    if status == Status.RETIRED:
        return SignChange(sign, "retire", fields, retired=sign)
    if status == Status.REJECTED and sign.is_open_in_file:
        reason: Fields = {"rejection-reason": sign.reason} if sign.reason else {}
        return SignChange(sign, "reject", fields | {"status": Status.REJECTED.value} | reason)
    if status in (Status.APPROVED, Status.APPLIED) and sign.is_open_in_file:
        fields["status"] = Status.APPLIED.value
    if status == Status.APPROVED:
        replaced = sign.replaces if sign.replaces and sign.replaces.status == Status.APPLIED else None
        if sign.is_correction:
            return SignChange(sign, "apply", fields, correction=sign.correction, retired=replaced)
        return SignChange(sign, "apply", fields, text_of(sign), retired=replaced)
    return SignChange(sign, "update" if sign.base else "propose", fields)


def _edited_fields(sign: Sign) -> Fields:
    """A correction's two keys go together, and are taken out of an entry that is no longer one."""
    fields: Fields = {name: getattr(sign, name) for name in sign.edits if name not in CORRECTION_KEYS}
    if sign.edits.keys() & CORRECTION_KEYS.keys():
        fields |= {
            key: getattr(sign, name) if sign.is_correction else None for name, key in CORRECTION_KEYS.items()
        }
    return {key: text for key, text in fields.items() if MARK not in (text or "")}


def text_of(sign: Sign) -> SignText:
    as_bullet = sign.repository.sign_style == SignStyle.LINE
    return SignText(sign.ref, sign.title, sign.problem, sign.solution, sign.origin, as_bullet)


def summarise(changes: Iterable[SignChange], *, with_repair: bool) -> str:
    """The subject of a commit or a pull request, such as "apply 2 signs, reject 1 sign"."""
    verbs = Counter(change.verb for change in changes)
    parts = [f"{verb} {count(number, 'sign')}" for verb, number in verbs.items()]
    return ", ".join(["repair the backlog", *parts] if with_repair else parts)


Read = Callable[[str], bytes | None]


def change_instructions(change: SignChange, read: Read) -> dict[str, bytes]:
    """The new content of each instruction file that the change touches. Raises InstructionsError."""
    files: dict[str, bytes] = {}
    if (old := change.retired) and old.block_in and (data := read(old.found_in)) is not None:
        files[old.found_in] = remove_block(data, text_of(old))
    if (path := change.withdrawn_from) and (data := read(path)):
        files[path] = remove_block(data, text_of(change.sign))
    if change.reversal:
        files |= _taken_off_the_branch(*change.reversal, read)
    if change.restored and change.restored.block:
        path = change.restored.sign.found_in
        files[path] = add_block(files.get(path, read(path)), change.restored.block)
    if change.correction:
        path = change.sign.path
        files[path] = correct(files.get(path, read(path)) or b"", change.correction)
    if block := change.block:
        path = change.sign.path
        data = files.get(path, read(path))
        present = read_instructions(data or b"")
        blocks = [*present.blocks, *present.lookalikes]
        if data and any(other.ref == block.ref for other in blocks):
            data = remove_block(data, block)  # The block of an earlier approval.
        elif (twin := find_same_title(blocks, block.title)) and twin.ref is not None:
            raise InstructionsError(
                f"{path} has another sign with this title ({twin.ref}). Retitle it, or merge the two."
            )
        elif old and old.found_in == path and find_block(blocks, block):
            raise InstructionsError(f"{path} has this title twice. Remove one copy, or retitle the new sign.")
        files[path] = add_block(data, block)
    return files


def _taken_off_the_branch(path: str, reversal: Correction, read: Read) -> dict[str, bytes]:
    try:
        return {path: correct(read(path) or b"", reversal)}
    except InstructionsError as error:
        raise InstructionsError(
            f"Its correction cannot be taken out of {path} on {SIGNBOOK_BRANCH}: those lines have changed. "
            "Put the old text back there by hand."
        ) from error


class BacklogFile:
    """The backlog in the tree that a commit is built on."""

    def __init__(self, repository: Repository, tree: Tree) -> None:
        self.repository, self.tree = repository, tree

    @cached_property
    def data(self) -> bytes | None:
        return self.tree.read(BACKLOG_PATH)

    @cached_property
    def entries(self) -> dict[Sign, BacklogEntry]:
        """Each sign's entry. Raises Refused if the file cannot be read, as it must then not be changed."""
        read = read_backlog(self.data or b"")
        if not read.readable:
            raise Refused(f"{BACKLOG_PATH} cannot be read. {read.problems[0].message}")
        matches = match_entries(read.entries, self.repository.signs.all())
        return {sign: entry for entry, sign in matches if sign}

    @cached_property
    def is_to_be_repaired(self) -> bool:
        stored = Backlog.of(self.repository)
        return (
            bool(stored.repair_requested and stored.repair_diff) and read_backlog(self.data or b"").repairable
        )

    def changed_by(self, changes: Sequence[SignChange]) -> dict[str, bytes]:
        """The edited backlog, by its path. Raises HoldBack with the signs at fault, or else with all."""
        if not (changes or self.is_to_be_repaired):
            return {}
        try:
            edited = self._edited(changes)
        except (EditError, Refused) as error:
            if not changes:
                raise Refused(str(error)) from error
            at_fault = self._touching(error.key, changes) if isinstance(error, EditError) else []
            raise HoldBack((change.sign for change in at_fault or changes), str(error)) from error
        return {} if edited is None else {BACKLOG_PATH: edited}

    def _edited(self, changes: Sequence[SignChange]) -> bytes | None:
        if obstacle := self.tree.obstacle_to_writing(BACKLOG_PATH):
            raise Refused(obstacle)
        data = repair_backlog(self.data) if self.data and self.is_to_be_repaired else self.data
        edits, new = self._edits(changes), [change for change in changes if self._is_new(change)]
        header = {key: value for change in new for key, value in change.header.items()}
        return (
            edit_backlog(data, edits, [change.new_entry for change in new], header) if edits or new else data
        )

    def _edits(self, changes: Sequence[SignChange]) -> dict[Key, Fields]:
        """The values to set in each entry, leaving out those that it has already."""
        wanted: dict[Sign, Fields] = defaultdict(dict)
        for change in changes:
            for sign, fields in change.fields_by_sign.items():
                wanted[sign] |= fields
        edits = {}
        for sign in wanted.keys() & self.entries.keys():
            entry = self.entries[sign]
            present = entry.content | entry.extra
            if different := {key: text for key, text in wanted[sign].items() if present.get(key) != text}:
                edits[entry.key] = different
        return edits

    def _is_new(self, change: SignChange) -> bool:
        return change.may_add_entry and change.sign not in self.entries

    def _touching(self, key: Key | None, changes: Sequence[SignChange]) -> list[SignChange]:
        """The changes to the entry with this key. With no key, those that add an entry."""
        owners = {sign for sign, entry in self.entries.items() if entry.key == key}
        new = [one for one in changes if self._is_new(one) and key in (None, (one.sign.name, 1))]
        return new or [change for change in changes if owners.intersection(change.fields_by_sign)]
