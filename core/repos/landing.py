"""Where the next commit goes, so that no commit by a person is ever lost."""

from dataclasses import dataclass

from core.errors import Refused
from core.repos.git.failures import BranchMoved
from core.repos.git.mirror import Commit, Heads, Mirror
from core.repos.github.own_pulls import is_spent
from core.repos.models import SIGNBOOK_BRANCH, Repository, WriteMode

COMMITTER = "Signbook"
# Marks a commit that sits directly on the default branch, and so is all there is on Signbook's own.
BASE_TRAILER = "Signbook-Base"


@dataclass(frozen=True)
class Landing:
    branch: str
    base: str
    """The commit whose files the change is applied to."""
    parents: list[str]
    replaces: str | None = None
    """Signbook's own earlier commit, to be overwritten with a lease. Without it, the push is never forced."""
    replaceable: bool = False
    appends: bool = False
    """`base` is the head of Signbook's own branch, which holds work that is not merged yet."""

    def sign(self, message: str) -> str:
        return f"{message}\n\n{BASE_TRAILER}: {self.base}\n" if self.replaceable else f"{message}\n"


def find_landing(repository: Repository, mirror: Mirror, heads: Heads) -> Landing:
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
        return Landing(default, head, [head])
    if own is None or own == head:
        return Landing(SIGNBOOK_BRANCH, head, [head], replaceable=True)
    if _is_untouched(mirror.read_commit(own)):
        return Landing(SIGNBOOK_BRANCH, head, [head], replaces=own, replaceable=True)
    if is_spent(repository, own) or mirror.has_landed(SIGNBOOK_BRANCH, on=default):
        # Starts again from the default branch by a merge, since a person's commit is never forced away.
        return Landing(SIGNBOOK_BRANCH, head, [own, head])
    return Landing(SIGNBOOK_BRANCH, own, [own], appends=True)


def _is_untouched(commit: Commit) -> bool:
    """An amend or rebase changes the committer or parent, so the commit tells, even after a crash."""
    return (
        commit.committer.startswith(f"{COMMITTER} <")
        and len(commit.parents) == 1
        and commit.message.endswith(f"\n{BASE_TRAILER}: {commit.parents[0]}\n")
    )
