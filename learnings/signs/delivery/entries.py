"""Applies changes to the backlog."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from core.errors import Refused
from core.repos.git.tree import Tree
from core.repos.models import Repository
from learnings.signs.backlog.edit import edit_backlog
from learnings.signs.backlog.entries import BACKLOG_PATH, EditError, Entry, Key
from learnings.signs.backlog.read import read_backlog
from learnings.signs.backlog.repair import repair_backlog
from learnings.signs.delivery.changes import Change, Fields, HoldBack
from learnings.signs.models import Backlog, Sign
from learnings.signs.sync.matching import match_entries


class BacklogFile:
    """The backlog in the tree that a commit is built on."""

    def __init__(self, repository: Repository, tree: Tree) -> None:
        self.repository, self.tree = repository, tree

    @cached_property
    def data(self) -> bytes | None:
        return self.tree.read(BACKLOG_PATH)

    @cached_property
    def entries(self) -> dict[Sign, Entry]:
        """Raises Refused if the file cannot be read, as it must then not be written either."""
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

    def changed_by(self, changes: Sequence[Change]) -> dict[str, bytes]:
        """Raises HoldBack with the signs at fault; with all of them, if the file as a whole is."""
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

    def _edited(self, changes: Sequence[Change]) -> bytes | None:
        if obstacle := self.tree.obstacle_to_writing(BACKLOG_PATH):
            raise Refused(obstacle)
        data = repair_backlog(self.data) if self.data and self.is_to_be_repaired else self.data
        edits, new = self._edits(changes), [change for change in changes if self._is_new(change)]
        header = {key: value for change in new for key, value in change.header.items()}
        return (
            edit_backlog(data, edits, [change.new_entry for change in new], header) if edits or new else data
        )

    def _edits(self, changes: Sequence[Change]) -> dict[Key, Fields]:
        """Only the values that the file does not have yet."""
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

    def _is_new(self, change: Change) -> bool:
        return change.may_add_entry and change.sign not in self.entries

    def _touching(self, key: Key | None, changes: Sequence[Change]) -> list[Change]:
        """The changes to the entry with this key. With no key, the new entries are the suspects."""
        owners = {sign for sign, entry in self.entries.items() if entry.key == key}
        new = [one for one in changes if self._is_new(one) and key in (None, (one.sign.name, 1))]
        return new or [change for change in changes if owners.intersection(change.fields_by_sign)]
