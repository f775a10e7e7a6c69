"""A pattern's signs. The recorder cannot import the signs app, so that app registers its functions here."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from learnings.recorder.models import Pattern


@dataclass(frozen=True)
class PatternSign:
    """A sign that addresses a pattern."""

    id: str
    title: str
    status: str


@dataclass(frozen=True)
class SignLinks:
    signs: Callable[[Collection[int]], dict[int, list[PatternSign]]]
    """The signs of each of these patterns, leaving out rejected and retired ones."""
    copy: Callable[[Pattern, Pattern], None]
    move: Callable[[Collection[Pattern], Pattern], None]


REGISTERED: list[SignLinks] = []


def register(links: SignLinks) -> None:
    REGISTERED.append(links)


def signs_of(patterns: Collection[int]) -> dict[int, list[PatternSign]]:
    return {pattern: found for links in REGISTERED for pattern, found in links.signs(patterns).items()}


def copy_links(source: Pattern, target: Pattern) -> None:
    for links in REGISTERED:
        links.copy(source, target)


def move_links(sources: Collection[Pattern], target: Pattern) -> None:
    for links in REGISTERED:
        links.move(sources, target)
