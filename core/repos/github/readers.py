"""How an app reads from GitHub's API after each sync. This package knows nothing of what it looks for."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import TypeVar

from core.jobs.kinds import Progress
from core.repos.github.models import Link
from core.repos.github.rest.client import Client
from core.repos.github.rest.errors import Invalid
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
        reached = Position(**(stored.first() or {}))
        pages = feed.read(self.client, self.link.path, reached, not_before)
        try:
            for number, (items, reached) in enumerate(pages, start=1):
                self.progress(f"Reading {feed.noun} on GitHub, page {number}")
                yield items
                self._keep(feed, reached)
        except Invalid:
            # GitHub refuses to page very deep. Asking for that page for ever would keep new items out too.
            if reached.resume_url:
                self._keep(feed, Position(reached.etag, read_until=reached.newest))
            raise

    def _keep(self, feed: Feed[T], position: Position) -> None:
        self.link.cursors.update_or_create(feed=feed.path, defaults=asdict(position))


Reader = Callable[[Visit], None]

READERS: dict[str, Reader] = {}


def github_reader(subject: str) -> Callable[[Reader], Reader]:
    """Registers a function that runs outside any transaction. It may be given an item twice."""

    def register(read: Reader) -> Reader:
        READERS[subject] = read
        return read

    return register
