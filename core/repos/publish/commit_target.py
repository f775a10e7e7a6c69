"""Chooses the branch and parents of the next commit, so that no commit by a person is ever lost."""

from dataclasses import dataclass

from core.errors import Refused
from core.repos.git.messages import BranchMoved
from core.repos.git.mirror import Commit, Heads, Mirror
from core.repos.github.pulls import branch_is_finished
from core.repos.models import SIGNBOOK_BRANCH, Repository, WriteMode

COMMITTER = "Signbook"
# Marks a commit with no person's work between it and the default branch. It names the first parent.
BASE_TRAILER = "Signbook-Base"


@dataclass(frozen=True)
class CommitTarget:
    branch: str
    base: str
    """The commit whose files the change is applied to."""
    parents: list[str]
    replaces: str | None = None
    """Signbook's own earlier commit, to be overwritten with a lease. Without it, the push is never forced."""
    replaceable: bool = False
    """No person's commit lies under the new one, so a later publish may overwrite it."""
    appends: bool = False
    """`base` is the head of Signbook's own branch, which holds work that is not merged yet."""

    def with_trailer(self, message: str, parents: list[str]) -> str:
        return f"{message}\n\n{BASE_TRAILER}: {parents[0]}\n" if self.replaceable else f"{message}\n"


def find_commit_target(repository: Repository, mirror: Mirror, heads: Heads) -> CommitTarget:
    default = repository.default_branch
    if repository.write_mode != WriteMode.PUSH and default == SIGNBOOK_BRANCH:
        raise Refused(
            f"{SIGNBOOK_BRANCH} is Signbook's own branch. Choose another default branch for {repository}."
        )
    branches = [default] if repository.write_mode == WriteMode.PUSH else [default, SIGNBOOK_BRANCH]
    wanted = {branch: heads.commits[branch] for branch in branches if branch in heads.commits}
    if mirror.fetch(wanted) != wanted:
        raise BranchMoved(default)
    head, own = wanted[default], wanted.get(SIGNBOOK_BRANCH)
    if repository.write_mode == WriteMode.PUSH:
        return CommitTarget(default, head, [head])
    if own is None or own == head:
        return CommitTarget(SIGNBOOK_BRANCH, head, [head], replaceable=True)
    if is_untouched(mirror.read_commit(own)):
        return CommitTarget(SIGNBOOK_BRANCH, head, [head], replaces=own, replaceable=True)
    if branch_is_finished(repository, own) or mirror.is_merged(SIGNBOOK_BRANCH, on=default):
        # Starts again from the default branch by a merge, since a person's commit is never forced away.
        return CommitTarget(SIGNBOOK_BRANCH, head, [own, head])
    return CommitTarget(SIGNBOOK_BRANCH, own, [own], appends=True)


def require_free_name(repository: Repository, target: CommitTarget, heads: Heads) -> None:
    """Git keeps branches like files, so `signbook` and `signbook/signs` cannot both exist."""
    for other in heads.commits:
        if target.branch.startswith(f"{other}/") or other.startswith(f"{target.branch}/"):
            raise Refused(
                f"{repository.url} has a branch called {other}, and git does not allow {target.branch} "
                f"beside it. Rename or delete {other}, or choose the write mode “push”."
            )


def is_untouched(commit: Commit) -> bool:
    """Whether it is Signbook's commit as pushed. An amend or a rebase changes the committer or the parent."""
    return (
        commit.committer.startswith(f"{COMMITTER} <")
        and bool(commit.parents)
        and commit.message.endswith(f"\n{BASE_TRAILER}: {commit.parents[0]}\n")
    )
