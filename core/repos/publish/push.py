"""Makes the commit and pushes it. If the host refuses, the message says which setting would help."""

import re
from dataclasses import dataclass

from django.conf import settings

from core.accounts.encryption import unseal
from core.repos.git.messages import PushRefused
from core.repos.git.mirror import Mirror
from core.repos.git.signing import is_signed_with
from core.repos.git.tree import Tree
from core.repos.github.models import link_of
from core.repos.models import Repository, WriteMode
from core.repos.publish.commit_target import COMMITTER, CommitTarget

GITHUB_PROTECTION = re.compile(r"\bGH0(?:06|13):")
WANTS_SIGNATURE = re.compile(r"\b(?:un)?signed\b|\bsignatures?\b|\bunverified\b", re.IGNORECASE)
WANTS_PREFIX = re.compile(r"\bcommit (?:message|subject|title)", re.IGNORECASE)


@dataclass(frozen=True)
class Pushed:
    commit: str | None = None
    """The commit that holds the files. None if there was nothing to write."""
    link: str = ""
    """The link to a pull request that the host printed."""


def push_files(
    repository: Repository, target: CommitTarget, tree: Tree, files: dict[str, bytes], message: str
) -> Pushed:
    """With no files, it takes Signbook's earlier commit off its branch."""
    mirror = tree.mirror
    modes_and_contents = {path: (tree.mode_of(path), data) for path, data in files.items()}
    push = _Push(repository, target, mirror, mirror.write_tree(target.base, modes_and_contents), message)
    try:
        return push.withdraw() if push.tree == mirror.read_commit(target.base).tree else push.update()
    except PushRefused as refusal:
        raise PushRefused(f"{refusal} {_advice(repository, str(refusal))}".strip()) from refusal


@dataclass(frozen=True)
class _Push:
    repository: Repository
    target: CommitTarget
    mirror: Mirror
    tree: str
    message: str

    def update(self) -> Pushed:
        own = self.target.replaces
        if own and self._is_up_to_date(own):
            return Pushed(own)
        try:
            return self._push(self.target.parents, lease=own)
        except PushRefused:
            if not own or self._fork_point() == own:  # Not a force push, so appending would not help.
                raise
            return self._append(own)

    def withdraw(self) -> Pushed:
        """Deletes Signbook's branch. Where the host refuses that, adds a commit that undoes its changes."""
        if own := self.target.replaces:
            try:
                self.mirror.push(None, self.target.branch, lease=own)
            except PushRefused:
                if not self.mirror.is_merged(self.target.branch, on=self.repository.default_branch):
                    self._append(own)
        return Pushed()

    def _append(self, own: str) -> Pushed:
        """For a host that refuses force: the same files, in a commit on top of Signbook's last."""
        is_behind = self._fork_point() != self.target.base
        return self._push([own, self.target.base] if is_behind else [own])

    def _push(self, parents: list[str], lease: str | None = None) -> Pushed:
        commit = self.mirror.write_commit(
            self.tree,
            parents,
            self.target.with_trailer(self.message, parents),
            name=COMMITTER,
            email=settings.GIT_EMAIL,
            signing_key=unseal(self.repository.sealed_signing_key),
        )
        return Pushed(commit, self.mirror.push(commit, self.target.branch, lease=lease))

    def _is_up_to_date(self, own: str) -> bool:
        """Whether it has these files on the newest head, with the prefix and signing key that are set now."""
        existing, key = self.mirror.read_commit(own), self.repository.signing_public_key
        return (
            existing.tree == self.tree
            and existing.message.partition("\n")[0] == self.message.partition("\n")[0]
            and (not key or is_signed_with(existing.headers, key))
            and (self.target.base in existing.parents or self._fork_point() == self.target.base)
        )

    def _fork_point(self) -> str | None:
        return self.mirror.fork_point(self.target.branch, on=self.repository.default_branch)


def _advice(repository: Repository, refusal: str) -> str:
    said, command = refusal.removeprefix(repository.url), f"signbook repo set {repository}"
    if WANTS_SIGNATURE.search(said):
        if repository.signing_public_key:
            return f"Add the signing key's public half to the host's account for {settings.GIT_EMAIL}."
        return f"To sign commits, give a signing key in the settings: {command} --signing-key FILE"
    if WANTS_PREFIX.search(said):
        return f"To change how subjects start, set a commit prefix: {command} --commit-prefix TEXT"
    if repository.write_mode != WriteMode.PUSH:
        return ""
    if not GITHUB_PROTECTION.search(said):
        mode = WriteMode.PULL_REQUEST if link_of(repository) else WriteMode.BRANCH
        return f"If the branch is protected, choose the write mode “{mode}”."
    first = "" if link_of(repository) else "connect it to GitHub and "
    return (
        f"{repository.default_branch} is protected. To send signs as a pull request, {first}choose the write "
        f"mode “pull-request”: {command} --write pull-request"
    )
