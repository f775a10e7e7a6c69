"""How an app asks for files from every repository. This package itself knows no file format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from core.repos.models import DEFAULT_BRANCH, Repository
from core.text.problems import Problem


@dataclass(frozen=True)
class Changes:
    """What happened on one branch since this source last read it."""

    repository: Repository
    branch: str
    changed: Mapping[str, bytes]
    """Wanted files that are new or different."""
    gone: Sequence[str]
    """Wanted files that were there before. All of them, if the branch itself is gone."""
    paths: Iterable[str] = ()
    """Every ordinary file on the branch."""
    links: Mapping[str, str] | None = None
    """Every symbolic link and what it says, for a source that `needs_links`."""
    submodules: Sequence[str] = ()


@dataclass(frozen=True)
class FileReport:
    summary: str
    """What the file held, such as "49 signs"."""
    problems: Sequence[Problem] = ()


def default_branch_only(repository: Repository) -> Iterable[str]:
    return [DEFAULT_BRANCH]


@dataclass(frozen=True)
class Source:
    name: str
    wants: Callable[[str], bool]
    read: Callable[[Changes], Mapping[str, FileReport]]
    """Called in a transaction whenever the branch has moved; returns a report for each changed file.

    It must not run git or use the network, and a file that it cannot read keeps its last good data.
    """
    branches: Callable[[Repository], Iterable[str]] = default_branch_only
    """Asked after the sources registered before this one have been read. A branch need not exist."""
    needs_links: bool = False
    files_at_once: int | None = None
    """If each file stands alone: how many to read in one transaction, so that other writers get a turn."""
    version: int = 1
    """Raise it when `read` changes its results, and every file is read again."""


SOURCES: dict[str, Source] = {}


def register_source(source: Source) -> None:
    SOURCES[source.name] = source
