"""Turns every decision that has not reached the default branch into the files of one commit."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from core.accounts.actors import SIGNBOOK
from core.errors import Refused
from core.repos.git.tree import Tree
from core.repos.models import Delivery, Repository, WriteMode
from core.repos.publishers import CommitPart, Outstanding, Publisher
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.instructions.write import InstructionsError, add_new_blocks
from learnings.signs.models import Backlog, Sign, SignQuerySet, Status
from learnings.signs.publish.changes import (
    BacklogFile,
    HoldBack,
    Read,
    SignChange,
    change_due,
    change_instructions,
    summarise,
)
from learnings.signs.publish.pull_request import awaiting_merge, pull_request_ended
from learnings.signs.publish.shared_branch import SharedBranch
from learnings.signs.review.fields import base_of
from learnings.signs.review.status import take_back
from learnings.signs.sync.source import NAME, is_signs_file

UNREPAIRABLE = (
    f"The repair was held back. {BACKLOG_PATH} has changed, and cannot be repaired safely. Edit it by hand."
)


class CommitPlan:
    """The signs' part of one commit on top of `tree`."""

    def __init__(self, repository: Repository, tree: Tree) -> None:
        self.repository, self.tree, self.read = repository, tree, cache(tree.read)
        self.backlog = BacklogFile(repository, tree)
        self.held: dict[Sign, str] = {}
        self.changes: list[SignChange] = []
        for sign in repository.signs.outstanding().select_related("replaces", "delivery"):
            if obstacle := _obstacle_to_publishing(sign):
                self.held[sign] = obstacle
            else:
                self.changes.append(change_due(sign))

        self.builds_on_default = repository.readings.filter(source=NAME, commit=tree.commit).exists()
        """False if the commit goes on top of a person's commit to Signbook's own branch."""
        self.removed_by_hand: list[Sign] = []
        if not self.builds_on_default:
            branch = SharedBranch(repository, tree, self.backlog)
            self.removed_by_hand = branch.removed_by_hand(self.changes)
            self.changes = branch.changes_to_append(self.changes)

    def propose(self) -> CommitPart:
        files = self._files()
        return CommitPart(
            files={path: data for path, data in files.items() if data != self.read(path)},
            subject=summarise(self.changes, with_repair=self.backlog.is_to_be_repaired),
            details=[_describe(change) for change in self.changes],
            held_back=self._held_back(),
            record=self._record,
        )

    def _held_back(self) -> list[str]:
        reasons = [f"{sign.ref} was held back. {reason}" for sign, reason in self.held.items()]
        stored = Backlog.of(self.repository)
        return [*reasons, UNREPAIRABLE] if stored.repair_requested and not stored.repair_diff else reasons

    def _files(self) -> dict[str, bytes]:
        """The changed files. If a sign cannot be published, it is held back and the others go ahead."""
        while True:
            try:
                return self._instruction_files() | self.backlog.changed_by(self.changes)
            except HoldBack as hold:
                self.held |= hold.reasons
                self.changes = [change for change in self.changes if change.sign not in hold.reasons]

    def _instruction_files(self) -> dict[str, bytes]:
        files: dict[str, bytes] = {}

        def read(path: str) -> bytes | None:
            return files[path] if path in files else self.read(path)

        def make(changes: list[SignChange]) -> None:
            """Adds many blocks at once where it can. Halving finds those that need a look of their own."""
            if len(changes) == 1:
                files.update(self._changed_by(changes[0], read))
            elif added := self._added_at_once(changes, read):
                files[changes[0].sign.path] = added
            else:
                make(changes[: len(changes) // 2])
                make(changes[len(changes) // 2 :])

        # New blocks go last, as one may be taking an old one's title.
        in_order = sorted(self.changes, key=lambda one: one.sign.path if one.block else "")
        for _, alike in groupby(in_order, lambda change: change.only_adds_to):
            make(list(alike))
        return files

    def _changed_by(self, change: SignChange, read: Read) -> dict[str, bytes]:
        try:
            if change.applies and (obstacle := self.tree.obstacle_to_writing(change.sign.path)):
                raise Refused(obstacle)
            return change_instructions(change, read)
        except (InstructionsError, Refused) as error:
            raise HoldBack([change.sign], str(error)) from error

    def _added_at_once(self, changes: list[SignChange], read: Read) -> bytes | None:
        path = changes[0].only_adds_to
        if not path or self.tree.obstacle_to_writing(path):
            return None
        try:
            return add_new_blocks(read(path), [change.block for change in changes if change.block])
        except (InstructionsError, Refused):
            return None  # Taken one by one, the sign at fault is found and held back.

    def _record(self, delivery: Delivery | None) -> None:
        """Notes on each sign whether the pushed commit holds it, or why it was held back."""
        Backlog.lock(self.repository)
        if self.backlog.is_to_be_repaired:
            Backlog.objects.filter(repository=self.repository).update(repair_delivery=delivery)
        for change in {change.sign: change for change in self.changes}.values():
            _if_unchanged(change.sign).update(write_error="", **self._state_after(change, delivery))
        for sign, reason in self.held.items():
            _if_unchanged(sign).update(write_error=reason)
            if self.builds_on_default:
                _if_unchanged(sign).update(delivery=None, is_delivered=False)
        note = f"Somebody took it out of {self.repository.write_branch}."
        for planned in self.removed_by_hand:
            for sign in _if_unchanged(planned).select_for_update():
                take_back(sign, by=SIGNBOOK, note=note)
                sign.save()

    def _state_after(self, change: SignChange, delivery: Delivery | None) -> dict[str, object]:
        sign = change.sign
        if change.verb == "withdraw":
            return {"delivery": None, "is_delivered": False}
        state: dict[str, object] = {"delivery": delivery, "is_delivered": True} if delivery else {}
        if self.builds_on_default:
            # An edit back to what the backlog says changes no byte, so no sync would ever clear it.
            state["edits"] = {
                name: ours for name, ours in sign.edits.items() if ours[-1] != base_of(sign, name)
            }
        return state


def _obstacle_to_publishing(sign: Sign) -> str:
    gets_block = sign.status == Status.APPROVED and not sign.is_approved_only_in_file
    gets_entry = not sign.base and not sign.gone_at
    return sign.obstacle if sign.conflicts or gets_block or (gets_entry and sign.has_secret) else ""


def _if_unchanged(sign: Sign) -> SignQuerySet:
    """The sign's row, unless the sign changed during the push. It is then left for the next commit."""
    return Sign.objects.filter(pk=sign.pk, revision=sign.revision)


def _describe(change: SignChange) -> str:
    sign = change.sign
    place = f" in {sign.path}" if change.applies else ""
    reviewer = f" (reviewed by {sign.decided_by})" if sign.decided_by else ""
    return f"{change.verb.capitalize()} {sign.ref}{place}{reviewer}"


BRANCH_MODES = (WriteMode.BRANCH, WriteMode.PULL_REQUEST)


def count_outstanding(repositories: Sequence[Repository]) -> Iterator[tuple[int, Outstanding]]:
    """Counts the decisions that have not reached the default branch, by repository."""
    signs = Sign.objects.filter(repository__in=repositories).outstanding().order_by()
    for key, error, is_delivered, mode in signs.values_list(
        "repository", "write_error", "is_delivered", "delivery__mode"
    ):
        yield key, Outstanding(held_back=1) if error else _count_one(is_delivered and mode in BRANCH_MODES)
    repairs = Backlog.objects.filter(repository__in=repositories, repair_requested=True).exclude(
        repair_diff=[]
    )
    for key, mode in repairs.values_list("repository", "repair_delivery__mode"):
        yield key, _count_one(mode in BRANCH_MODES)


def _count_one(is_on_branch: bool) -> Outstanding:
    return Outstanding(on_branch=1) if is_on_branch else Outstanding(unwritten=1)


PUBLISHER = Publisher(
    NAME,
    may_write=is_signs_file,
    propose=lambda repository, tree: CommitPlan(repository, tree).propose(),
    awaiting_merge=awaiting_merge,
    pull_request_ended=pull_request_ended,
    outstanding=count_outstanding,
)
