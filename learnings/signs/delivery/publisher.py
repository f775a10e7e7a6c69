"""From everything decided and not yet on the default branch, to the files of one commit."""

from functools import cache

from core.accounts.actors import SIGNBOOK
from core.errors import Refused
from core.repos.git.tree import Tree
from core.repos.models import Delivery, Repository
from core.repos.publishers import Proposal, Publisher, register_publisher
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.delivery.blocks import change_instructions
from learnings.signs.delivery.changes import Change, HoldBack, change_due, summarise
from learnings.signs.delivery.entries import BacklogFile
from learnings.signs.delivery.outstanding import count_outstanding
from learnings.signs.delivery.pull_request import REPAIR, awaiting_merge, pull_request_ended
from learnings.signs.delivery.shared_branch import SharedBranch
from learnings.signs.instructions.write import InstructionsError
from learnings.signs.models import Backlog, Sign, SignQuerySet, Status
from learnings.signs.status import take_back
from learnings.signs.sync.source import NAME
from learnings.signs.targets import is_instruction_file

UNREPAIRABLE = (
    f"The repair was held back. {BACKLOG_PATH} has changed, and cannot be repaired safely. Edit it by hand."
)


class Plan:
    def __init__(self, repository: Repository, tree: Tree) -> None:
        self.repository, self.tree, self.read = repository, tree, cache(tree.read)
        self.backlog = BacklogFile(repository, tree)
        self.held: dict[Sign, str] = {}
        self.changes: list[Change] = []
        for sign in repository.signs.outstanding().select_related("replaces", "delivery"):
            if obstacle := _obstacle_to_writing(sign):
                self.held[sign] = obstacle
            else:
                self.changes.append(change_due(sign))

        self.starts_afresh = repository.readings.filter(source=NAME, commit=tree.commit).exists()
        """False if the tree is not the default branch's, but Signbook's own with a person's commit."""
        self.removed_by_hand: list[Sign] = []
        if not self.starts_afresh:
            branch = SharedBranch(repository, tree, self.backlog)
            self.removed_by_hand = branch.removed_by_hand(self.changes)
            self.changes = branch.changes_to_append(self.changes)

    def propose(self) -> Proposal:
        files = self._files()
        return Proposal(
            files={path: data for path, data in files.items() if data != self.read(path)},
            subject=self._subject(),
            details=[_describe(change) for change in self.changes],
            held_back=self._held_back(),
            record=self._record,
        )

    def _held_back(self) -> list[str]:
        reasons = [f"{sign.ref} was held back. {reason}" for sign, reason in self.held.items()]
        stored = Backlog.of(self.repository)
        return [*reasons, UNREPAIRABLE] if stored.repair_requested and not stored.repair_diff else reasons

    def _subject(self) -> str:
        repair = REPAIR if self.backlog.is_to_be_repaired else ""
        return ", ".join(filter(None, [repair, summarise(self.changes)]))

    def _files(self) -> dict[str, bytes]:
        """One sign that cannot be written must not keep the others back, so this starts again without it."""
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

        # New blocks go last, as one may be taking an old one's title.
        for change in sorted(self.changes, key=lambda change: change.block is not None):
            try:
                if change.block and (obstacle := self.tree.obstacle_to_writing(change.sign.path)):
                    raise Refused(obstacle)
                files |= change_instructions(change, read)
            except (InstructionsError, Refused) as error:
                raise HoldBack([change.sign], str(error)) from error
        return files

    def _record(self, delivery: Delivery | None) -> None:
        Backlog.lock(self.repository)
        if self.backlog.is_to_be_repaired:
            Backlog.objects.filter(repository=self.repository).update(repair_delivery=delivery)
        for change in {change.sign: change for change in self.changes}.values():
            _as_planned(change.sign).update(write_error="", **self._state_after(change, delivery))
        for sign, reason in self.held.items():
            _as_planned(sign).update(write_error=reason)
            if self.starts_afresh:
                _as_planned(sign).update(delivery=None, is_delivered=False)
        note = f"Somebody removed its block from {self.repository.write_branch}."
        for planned in self.removed_by_hand:
            for sign in _as_planned(planned).select_for_update():
                take_back(sign, by=SIGNBOOK, note=note)
                sign.save()

    def _state_after(self, change: Change, delivery: Delivery | None) -> dict[str, object]:
        sign = change.sign
        if change.verb == "withdraw":
            return {"delivery": None, "is_delivered": False}
        state: dict[str, object] = {"delivery": delivery, "is_delivered": True} if delivery else {}
        if self.starts_afresh:
            # An edit back to what the backlog says changes no byte, so no sync would ever clear it.
            state["edits"] = {
                name: ours for name, ours in sign.edits.items() if ours[-1] != sign.base.get(name)
            }
        return state


def _obstacle_to_writing(sign: Sign) -> str:
    gets_block = sign.status == Status.APPROVED and not sign.is_approved_only_in_file
    gets_entry = not sign.base and not sign.gone_at
    return sign.obstacle if sign.conflicts or gets_block or (gets_entry and sign.has_secret) else ""


def _as_planned(sign: Sign) -> SignQuerySet:
    """A sign that changed during the push has a new revision, and is left for the next write."""
    return Sign.objects.filter(pk=sign.pk, revision=sign.revision)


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
        outstanding=count_outstanding,
    )
)
