"""Publishes to Signbook's own branch after a person has committed to it.

The branch is never rebuilt then. What it holds stays as the person left it, and a decision that was
taken back since is taken out by a change of its own, a withdrawal.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from django.db.models import Q

from core.repos.git.tree import Tree
from core.repos.models import Repository
from core.text.redaction import MARK
from learnings.signs.instructions.corrections import Correction, split_lines
from learnings.signs.instructions.targets import is_instruction_file, resolve_target
from learnings.signs.instructions.write import SignText
from learnings.signs.models import Backlog, InstructionFile, Sign, Status
from learnings.signs.publish.changes import BacklogFile, Restoration, SignChange
from learnings.signs.sync.blocks import BlockIndex
from learnings.signs.sync.source import parse_instructions


class SharedBranch:
    def __init__(self, repository: Repository, tree: Tree, backlog: BacklogFile) -> None:
        self.repository, self.backlog = repository, backlog
        self.on_default = BlockIndex(
            repository.instruction_files.filter(gone_at=None).only("path", "blocks", "lookalikes")
        )
        contents, _ = tree.read_many(filter(is_instruction_file, tree.files))
        self.on_branch = BlockIndex(
            InstructionFile(path=path, **parse_instructions(data).columns) for path, data in contents.items()
        )

    def removed_by_hand(self, due: Sequence[SignChange]) -> list[Sign]:
        """The approved signs whose blocks a person has removed from the branch."""
        published = (change.sign for change in due if change.applies and _is_approval_on_branch(change.sign))
        return [sign for sign in published if not self.on_branch.holds(sign)]

    def changes_to_append(self, due: Sequence[SignChange]) -> list[SignChange]:
        """What the branch lacks. Withdrawals come first, in case the same sign was then decided again."""
        removed = self.removed_by_hand(due)
        withdrawals = [self._withdrawal(sign) for sign in (*self._undone(), *removed)]
        return [*withdrawals, *self._lacking([change for change in due if change.sign not in removed])]

    def _lacking(self, due: Sequence[SignChange]) -> Iterator[SignChange]:
        for change in due:
            sign = change.sign
            if sign.is_delivered:
                continue
            if _is_approval_on_branch(sign):
                yield replace(change, verb="update", block=None, correction=None, retired=None)
            # An entry that is newer than the branch can be changed only once that is merged.
            elif change.applies or change.retired or change.may_add_entry or sign in self.backlog.entries:
                yield change

    def _undone(self) -> list[Sign]:
        """The signs whose decisions are on the branch, and were taken back since."""
        changed_since = ~Q(delivery=None) & Q(is_delivered=False)
        only_here = Q(ref__in=self.on_branch.marked.keys() - self.on_default.marked.keys())
        not_applied = Q(status__in=[Status.PENDING, Status.APPROVED, Status.REJECTED])
        kept = Q(status=Status.APPLIED, decided_by="")
        signs = self.repository.signs.filter(
            (changed_since & (not_applied | kept)) | (only_here & not_applied)
        )
        return [
            sign for sign in signs.select_related("delivery", "replaces") if not _is_approval_on_branch(sign)
        ]

    def _withdrawal(self, sign: Sign) -> SignChange:
        """The change that puts the sign on this branch back as the default branch has it."""
        if sign.status == Status.APPLIED:
            return SignChange(sign, "withdraw", restored=self._restoration(sign))
        change = SignChange(sign, "withdraw", restored=self._restoration(sign.replaces))
        if sign.is_open_in_file:
            change.fields = {"status": sign.file_status or Status.PENDING.value}
            if "rejection-reason" not in sign.extra:
                change.fields["rejection-reason"] = None
        if sign.ref in self.on_branch.marked and sign.ref not in self.on_default.marked:
            change.withdrawn_from, _ = self.on_branch.marked[sign.ref]
        change.reversal = self._reversal(sign)
        return change

    def _reversal(self, sign: Sign) -> tuple[str, Correction] | None:
        """What undoes the sign's correction on the branch. Its entry there has it as it was written."""
        entry = self.backlog.entries.get(sign)
        if not (entry and entry.old_text and entry.status == Status.APPLIED):
            return None
        path = resolve_target(entry.target, Backlog.of(self.repository).layout).path
        before, now = (split_lines(files.text_of(path) or "") for files in (self.on_default, self.on_branch))
        written = Correction(entry.old_text, entry.new_text)
        if written.places(now) or written.misfit(before):
            return None  # A person has put the old text back, or has changed it on the default branch.
        return path, written.reversal(before)

    def _restoration(self, sign: Sign | None) -> Restoration | None:
        """What puts back a sign that is retired on the branch, and is to stay after all."""
        entry = self.backlog.entries.get(sign) if sign else None
        if not (sign and sign.status == Status.APPLIED and entry and entry.extra.get("retired-at")):
            return None
        _, block = self.on_default.find(sign) or ("", None)
        if block is None:
            return Restoration(sign, None)
        words = [block[name] for name in ("title", "problem", "solution", "origin")]
        text = replace(SignText(sign.ref, *words), as_bullet=block.get("is_bullet", False))
        return None if MARK in "".join(words) else Restoration(sign, text)


def _is_approval_on_branch(sign: Sign) -> bool:
    """Whether the branch holds the sign's current approval. Its confidence may have changed since."""
    if sign.status != Status.APPROVED or sign.delivery is None or sign.gone_at:
        return False
    return sign.is_delivered or (sign.decided_at is not None and sign.decided_at < sign.delivery.created_at)
