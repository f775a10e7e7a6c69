"""How an app gets files written to a repository. All publishers share one commit."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from core.repos.git.tree import Tree
from core.repos.models import Delivery, Repository


@dataclass
class CommitPart:
    """What one publisher wants in the next commit."""

    files: dict[str, bytes] = field(default_factory=dict)
    """The whole new content of each file that changes."""
    subject: str = ""
    """A phrase for the commit's first line, such as "apply 2 signs"."""
    details: list[str] = field(default_factory=list)
    """One line each in the commit's body."""
    held_back: list[str] = field(default_factory=list)
    """What could not be written, and why."""
    record: Callable[[Delivery | None], None] = lambda delivery: None
    """Called in a transaction after the push, or with None if nothing needed pushing. Never on a dry run."""


Proposal = CommitPart
"""Its name in the first release, which apps outside Signbook import."""


@dataclass(frozen=True)
class ListedDecision:
    """One decision in the body of a pull request. Only `action` and the labels may hold Markdown."""

    action: str
    title: str
    facts: Mapping[str, str] = field(default_factory=dict)
    quotes: Mapping[str, str] = field(default_factory=dict)
    url: str = ""


@dataclass(frozen=True)
class AwaitingMerge:
    """What one publisher has on Signbook's branch, as the pull request describes it."""

    summary: str
    """A phrase for the pull request's title, such as "apply 2 signs". Empty if there is nothing."""
    items: Sequence[ListedDecision] = ()


@dataclass(frozen=True)
class PullRequestEnd:
    number: int
    merged: bool


@dataclass
class Outstanding:
    """How many of a repository's decisions have not reached its default branch."""

    unwritten: int = 0
    on_branch: int = 0
    """Pushed to Signbook's branch, which may have changed since."""
    held_back: int = 0


@dataclass(frozen=True)
class Publisher:
    name: str
    may_write: Callable[[str], bool]
    """Checked for every proposed path, as a second line of defence."""
    propose: Callable[[Repository, Tree], CommitPart]
    """From the files as they are to the files as they should be. It changes nothing itself.

    It is called again after a lost race or a crash, so it proposes only what the tree still lacks.
    """
    awaiting_merge: Callable[[Repository], AwaitingMerge] | None = None
    """All that is on Signbook's branch and not yet on the default one. Without it, `subject` is used."""
    pull_request_ended: Callable[[Repository, PullRequestEnd], None] = lambda repository, end: None
    """Called in a transaction, after the default branch has been read."""
    outstanding: Callable[[Sequence[Repository]], Iterable[tuple[int, Outstanding]]] = lambda repositories: ()
    """Counts from the database alone, each with its repository's key. Several for one key are added up."""
    writes_routinely: Callable[[Repository], bool] = lambda repository: False
    """Whether it keeps files up to date there without anybody's decision, and so may always have work."""


PUBLISHERS: dict[str, Publisher] = {}


def register_publisher(publisher: Publisher) -> None:
    PUBLISHERS[publisher.name] = publisher


def outstanding_in(repositories: Sequence[Repository]) -> Mapping[int, Outstanding]:
    """The sum over all publishers, for each repository's key."""
    totals: dict[int, Outstanding] = defaultdict(Outstanding)
    for publisher in PUBLISHERS.values():
        for key, part in publisher.outstanding(repositories):
            totals[key].unwritten += part.unwritten
            totals[key].on_branch += part.on_branch
            totals[key].held_back += part.held_back
    return totals
