"""What the recorder may know about signs. The signs app owns the link, and registers itself here."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Protocol

from django.http import HttpRequest

from learnings.recorder.models import Pattern


@dataclass(frozen=True)
class LinkedSign:
    """A sign that addresses a pattern."""

    id: str
    title: str
    status: str


class Links(Protocol):
    def panel(self, request: HttpRequest, pattern: Pattern) -> str:
        """The card that shows a pattern's signs on its page."""

    def signs(self, pattern_ids: Collection[int]) -> dict[int, list[LinkedSign]]:
        """By pattern, leaving out rejected and retired signs."""

    def copy(self, source: Pattern, target: Pattern) -> None: ...

    def move(self, sources: Collection[Pattern], target: Pattern) -> None: ...


REGISTERED: list[Links] = []


def register(links: Links) -> None:
    REGISTERED.append(links)


def signs_of(patterns: Collection[int]) -> dict[int, list[LinkedSign]]:
    return {pattern: found for links in REGISTERED for pattern, found in links.signs(patterns).items()}


def panels(request: HttpRequest, pattern: Pattern) -> list[str]:
    return [links.panel(request, pattern) for links in REGISTERED]


def copy_links(source: Pattern, target: Pattern) -> None:
    for links in REGISTERED:
        links.copy(source, target)


def move_links(sources: Collection[Pattern], target: Pattern) -> None:
    for links in REGISTERED:
        links.move(sources, target)
