"""How an app gets files written to a repository. All publishers share one commit."""

from collections.abc import Callable
from dataclasses import dataclass, field

from core.repos.git.tree import Tree
from core.repos.models import Delivery, Repository


@dataclass
class Proposal:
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


@dataclass(frozen=True)
class Publisher:
    name: str
    may_write: Callable[[str], bool]
    """Checked for every proposed path, as a second line of defence."""
    propose: Callable[[Repository, Tree], Proposal]
    """From the files as they are to the files as they should be. It changes nothing itself.

    It is called again after a lost race or a crash, so it proposes only what the tree still lacks.
    """


PUBLISHERS: dict[str, Publisher] = {}


def register_publisher(publisher: Publisher) -> None:
    PUBLISHERS[publisher.name] = publisher
