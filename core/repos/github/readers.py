"""How an app reads from GitHub's API after each sync. This package knows nothing of what it looks for."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import TypeVar

from core.jobs.kinds import Progress
from core.repos.github.models import Link
from core.repos.github.rest.client import Client
from core.repos.github.rest.feeds import Feed, Position

T = TypeVar("T")


@dataclass(frozen=True)
class Visit:
    link: Link
    client: Client
    progress: Progress

    def new_in(self, feed: Feed[T], not_before: datetime | None = None) -> Iterator[list[T]]:
        """Pages of what changed since the last visit. A page counts as read once the next is asked for."""
        stored = self.link.cursors.filter(feed=feed.path).values(*(field.name for field in fields(Position)))
        start = Position(**(stored.first() or {}))
        for number, (items, reached) in enumerate(
            feed.read(self.client, self.link.path, start, not_before), 1
        ):
            self.progress(f"Reading {feed.noun} on GitHub, page {number}")
            yield items
            self.link.cursors.update_or_create(feed=feed.path, defaults=asdict(reached))


Reader = Callable[[Visit], None]

READERS: dict[str, Reader] = {}


def github_reader(subject: str) -> Callable[[Reader], Reader]:
    """Registers a function that runs outside any transaction. It may be given an item twice."""

    def register(read: Reader) -> Reader:
        READERS[subject] = read
        return read

    return register
