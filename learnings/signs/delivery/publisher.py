"""From everything decided and not yet on the default branch, to the files of one commit."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from django.db.models import Q

from core.accounts.actors import SIGNBOOK
from core.errors import Refused
from core.repos.git.tree import Tree
from core.repos.models import Delivery, Repository
from core.repos.publishers import Proposal, Publisher, register_publisher
from core.text.wording import count
from learnings.signs.backlog.edit import edit_backlog
from learnings.signs.backlog.entries import BACKLOG_PATH, EditError, Entry, Key
from learnings.signs.backlog.read import read_backlog
from learnings.signs.backlog.repair import repair_backlog
from learnings.signs.delivery.blocks import change_instructions
from learnings.signs.delivery.changes import Change, change_for
from learnings.signs.delivery.pull_request import awaiting_merge, pull_request_ended
from learnings.signs.instructions.read import read_instructions
from learnings.signs.instructions.write import InstructionsError, find_block, remove_sign
from learnings.signs.models import Backlog, Sign, SignQuerySet, Status
from learnings.signs.status import take_back
from learnings.signs.sync.files import file_digest
from learnings.signs.sync.matching import match_entries
from learnings.signs.sync.source import NAME
from learnings.signs.targets import is_instruction_file


class HoldBack(Exception):
    def __init__(self, signs: Iterable[Sign], reason: str) -> None:
        self.reasons = dict.fromkeys(signs, reason)


class Plan:
    def __init__(self, repository: Repository, tree: Tree) -> None:
        self.repository, self.tree, self.read = repository, tree, cache(tree.read)
        # On a branch that a person has committed to, earlier deliveries are there already and may be edited.
        self.is_appending = not repository.readings.filter(source=NAME, commit=tree.commit).exists()
        self.held: dict[Sign, str] = {}
        self.changes: list[Change] = []
        self.removed_by_hand: list[Sign] = []
        self.withdrawn: list[Sign] = []
        self.repairs = False
        outstanding = list(repository.signs.outstanding().select_related("replaces"))
        for sign in outstanding:
            self._consider(sign)
        if self.is_appending:
            undone = repository.signs.filter(~Q(delivery=None), is_delivered=False, found_in="")
            # A sign whose block was removed must not stay `applied` in the branch's backlog either.
            self.withdrawn = [
                *undone.filter(status__in=[Status.PENDING, Status.REJECTED]),
                *self.removed_by_hand,
            ]

    def propose(self) -> Proposal:
        files = self._files()
        verbs = Counter(change.verb for change in self.changes)
        phrases = [f"{verb} {count(number, 'sign')}" for verb, number in verbs.items()]
        phrases += [f"withdraw {count(len(self.withdrawn), 'sign')}"] if self.withdrawn and not verbs else []
        return Proposal(
            files={path: data for path, data in files.items() if data != self.read(path)},
            subject=", ".join(["repair the backlog", *phrases] if self.repairs else phrases),
            details=[_describe(change) for change in self.changes],
            held_back=[f"{sign.ref} was held back. {reason}" for sign, reason in self.held.items()],
            record=self._record,
        )

    def _consider(self, sign: Sign) -> None:
        status = Status.PENDING if sign.is_approved_only_in_file else sign.status
        if self.is_appending and sign.is_delivered:
            if status == Status.APPROVED and not self._has_block(sign):
                self.removed_by_hand.append(sign)
        elif sign.conflicts or (status == Status.APPROVED and sign.obstacle):
            self.held[sign] = sign.obstacle
        elif sign.has_secret and not sign.base:
            # It would be a new entry with a redaction mark in it. Once rejected, it need not be written.
            if status == Status.PENDING:
                self.held[sign] = sign.obstacle
        else:
            self.changes.append(change_for(sign, status))

    def _files(self) -> dict[str, bytes]:
        """One sign that cannot be written must not keep the others back, so this starts again without it."""
        while True:
            try:
                return self._instruction_files() | self._backlog()
            except HoldBack as hold:
                self.held |= hold.reasons
                self.changes = [change for change in self.changes if change.sign not in hold.reasons]

    def _instruction_files(self) -> dict[str, bytes]:
        files: dict[str, bytes] = {}

        def read(path: str) -> bytes | None:
            return files[path] if path in files else self.read(path)

        for sign in self.withdrawn:
            if (data := read(sign.path)) and any(
                block.ref == sign.ref for block in read_instructions(data).blocks
            ):
                files[sign.path] = remove_sign(data, sign.ref, sign.title)
        # Retirements go first: a new sign may be taking an old one's title.
        for change in sorted(self.changes, key=lambda change: change.block is not None):
            try:
                if change.block and (obstacle := self.tree.obstacle_to_writing(change.sign.path)):
                    raise Refused(obstacle)
                files |= change_instructions(change, read)
            except (InstructionsError, Refused) as error:
                raise HoldBack([change.sign], str(error)) from error
        return files

    def _backlog(self) -> dict[str, bytes]:
        backlog = Backlog.of(self.repository)
        if not (self.changes or self.withdrawn or backlog.repair_requested):
            return {}
        at_fault: dict[Key | None, list[Sign]] = {}
        try:
            if obstacle := self.tree.obstacle_to_writing(BACKLOG_PATH):
                raise Refused(obstacle)
            data = self.read(BACKLOG_PATH)
            self.repairs = backlog.repair_requested and file_digest(data or b"") == backlog.digest
            data = repair_backlog(data) if data and self.repairs else data
            edited = self._edit(data, at_fault)
        except (EditError, Refused) as error:
            signs = at_fault.get(getattr(error, "key", None)) or [change.sign for change in self.changes]
            if not signs:
                raise Refused(str(error)) from error
            raise HoldBack(signs, str(error)) from error
        return {} if edited is None else {BACKLOG_PATH: edited}

    def _edit(self, data: bytes | None, at_fault: dict[Key | None, list[Sign]]) -> bytes | None:
        read = read_backlog(data or b"")
        if not read.readable:
            raise Refused(f"{BACKLOG_PATH} cannot be read. {read.problems[0].message}")
        entries = {
            sign: entry for entry, sign in match_entries(read.entries, self.repository.signs.all()) if sign
        }
        edits: dict[Key, dict[str, str]] = {}
        header: dict[str, str] = {}
        additions = []
        for undone in self.withdrawn:
            if undone in entries and undone.status != Status.REJECTED:
                _want(edits, entries[undone], {"status": undone.file_status or Status.PENDING.value})
        for change in self.changes:
            for sign, fields in ((change.sign, change.fields), (change.retired, change.retirement)):
                if sign and sign in entries:
                    _want(edits, entries[sign], fields)
                    at_fault.setdefault(entries[sign].key, []).append(change.sign)
            if change.sign not in entries and not change.sign.base:
                additions.append(change.new_entry)
                at_fault.setdefault(None, []).append(change.sign)
                header |= change.header
        return edit_backlog(data, edits, additions, header) if edits or additions else data

    def _has_block(self, sign: Sign) -> bool:
        return (
            find_block(read_instructions(self.read(sign.path) or b"").blocks, sign.ref, sign.title)
            is not None
        )

    def _record(self, delivery: Delivery | None) -> None:
        for sign in self.withdrawn:
            _as_planned(sign).update(delivery=None)
        for change in self.changes:
            carried = {"delivery": delivery, "is_delivered": True} if delivery else {}
            _as_planned(change.sign).update(write_error="", **carried)
        for sign, reason in self.held.items():
            _as_planned(sign).update(write_error=reason)
        for planned in self.removed_by_hand:
            for sign in _as_planned(planned).select_for_update():
                take_back(
                    sign, by=SIGNBOOK, note=f"Somebody removed its block from {self.repository.write_branch}."
                )
                sign.save()


def _as_planned(sign: Sign) -> SignQuerySet:
    """A sign that changed during the push has a new revision, and is left for the next write."""
    return Sign.objects.filter(pk=sign.pk, revision=sign.revision)


def _want(edits: dict[Key, dict[str, str]], entry: Entry, fields: dict[str, str]) -> None:
    present = entry.content | entry.extra
    if different := {name: value for name, value in fields.items() if present.get(name) != value}:
        edits.setdefault(entry.key, {}).update(different)


def _describe(change: Change) -> str:
    sign = change.sign
    place = f" in {sign.path}" if change.block else ""
    reviewer = f" (reviewed by {sign.decided_by})" if sign.decided_by else ""
    return f"{change.verb.capitalize()} {sign.ref}{place}{reviewer}"


register_publisher(
    Publisher(
        NAME,
        may_write=lambda path: path == BACKLOG_PATH or is_instruction_file(path),
        propose=lambda repository, tree: Plan(repository, tree).propose(),
        awaiting_merge=awaiting_merge,
        pull_request_ended=pull_request_ended,
    )
)
