"""How an app asks for files from every repository. This package itself knows no file format."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from core.repos.models import DEFAULT_BRANCH, Repository
from core.text.problems import Problem

Parsed = TypeVar("Parsed")


@dataclass(frozen=True)
class Changes(Generic[Parsed]):
    """What happened on one branch since this source last read it."""

    repository: Repository
    branch: str
    changed: Mapping[str, Parsed]
    """Wanted files that are new or different, as the source's `parse` returned them."""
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
class Source(Generic[Parsed]):
    name: str
    wants: Callable[[str], bool]
    parse: Callable[[str, bytes], Parsed] = field(kw_only=True)
    """Called with each changed file's path and content. No transaction is open, so slow work belongs here."""
    read: Callable[[Changes[Parsed]], Mapping[str, FileReport]]
    """Called in a transaction whenever the branch has moved; returns a report for each changed file.

    It must not parse, run git or use the network, and a file that it cannot read keeps its last good data.
    """
    branches: Callable[[Repository], Iterable[str]] = default_branch_only
    """Asked after the sources registered before this one have been read. A branch need not exist."""
    needs_links: bool = False
    files_at_once: int | None = None
    """If each file stands alone: how many to read in one transaction, so that other writers get a turn."""
    version: int = 1
    """Raise it when `parse` or `read` changes its results, and every file is read again."""


SOURCES: dict[str, Source[Any]] = {}


def register_source(source: Source[Any]) -> None:
    SOURCES[source.name] = source
