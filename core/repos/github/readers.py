"""GitHub's part in a sync, and how an app registers a function that reads from its API then."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import TypeVar

from django.db import transaction
from django.dispatch import Signal

from core.errors import Refused, Unavailable
from core.jobs.kinds import Postponed, Progress
from core.repos.github.access import client_for
from core.repos.github.links import AnotherRepository, follow_rename
from core.repos.github.models import Link, link_of
from core.repos.github.pulls import find_ended, record_end
from core.repos.github.rest.client import GitHubClient
from core.repos.github.rest.errors import Invalid
from core.repos.github.rest.feeds import PULL_REQUESTS, Feed, Position
from core.repos.github.rest.payloads import GitHubPullRequest
from core.repos.models import Repository

T = TypeVar("T")


@dataclass(frozen=True)
class Visit:
    """What a reader is given during one sync of one repository."""

    link: Link
    client: GitHubClient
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


pull_requests_read = Signal()
"""Sent in a transaction, with the `repository` and a `page` of its new or changed pull requests."""


def read_pull_requests(visit: Visit) -> None:
    """Reads the list once for every app that wants it."""
    for page in visit.new_in(PULL_REQUESTS):
        with transaction.atomic():
            pull_requests_read.send(Visit, repository=visit.link.repository, page=page)


class GitHubSync:
    """The API only adds to what git reads, so most failures here become warnings."""

    def __init__(self, repository: Repository, progress: Progress) -> None:
        self.link, self.progress = link_of(repository), progress
        self.warnings: list[str] = []
        self.resume_at: datetime | None = None
        """When to sync again, if a rate limit cut this one short."""
        self._reachable = True
        self._ended: GitHubPullRequest | None = None

    def before_git(self) -> None:
        if self.link:
            self.progress("Asking GitHub for changes")
            with self._warning_about(subject=None), client_for(self.link) as client:
                follow_rename(self.link, client)
                self._ended = find_ended(self.link, client)

    def after_git(self) -> None:
        if self.link is None:
            return
        if self._ended:
            record_end(self.link, self._ended)
        for subject, read in READERS.items():
            if self._reachable:
                with self._warning_about(subject), client_for(self.link) as client:
                    read(Visit(self.link, client, self.progress))
        if self._reachable and self.link.limits_in_a_row:
            Link.objects.filter(pk=self.link.pk).update(limits_in_a_row=0)

    @contextmanager
    def _warning_about(self, subject: str | None) -> Iterator[None]:
        """Turns a refusal into a warning. With no subject the repository itself failed, so no reader runs."""
        try:
            yield
        except AnotherRepository:
            raise
        except Postponed as limit:
            self._reachable, self.resume_at = False, limit.until
            self.warnings.append(f"{limit} Reading from GitHub goes on then.")
        except Refused as refusal:
            self._reachable = subject is not None and not isinstance(refusal, Unavailable)
            self.warnings.append(f"Could not read {subject or 'anything'} from GitHub's API. {refusal}")
