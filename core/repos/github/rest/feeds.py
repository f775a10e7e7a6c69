"""Reads only what is new in a list that GitHub sorts newest first, and resumes where it was stopped."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Generic, TypeVar

from core.repos.github.rest.client import PAGE_SIZE, GitHubClient, GitHubReply
from core.repos.github.rest.payloads import Artifact, Comment, GitHubPullRequest, parse

T = TypeVar("T")

OVERLAP = timedelta(minutes=2)
"""Items can reach a list a little after their timestamp, so each read goes back this far into the last."""
NEWEST_FIRST = {"sort": "updated", "direction": "desc"}


@dataclass(frozen=True)
class Position:
    etag: str = ""
    """Of the first page. Any change to the list shows there."""
    read_until: datetime | None = None
    resume_url: str = ""
    """The next page of a read that has not finished."""
    newest: datetime | None = None
    """What `read_until` becomes when it has."""


@dataclass(frozen=True)
class Feed(Generic[T]):
    noun: str
    path: str
    page: type[list[T]]
    changed_at: Callable[[T], datetime | None]
    query: dict[str, str] = field(default_factory=dict)
    key: str = ""

    def read(
        self,
        client: GitHubClient,
        repository_path: str,
        position: Position,
        not_before: datetime | None = None,
    ) -> Iterator[tuple[list[T], Position]]:
        """Pages of new items, each with the position to keep once that page has been stored.

        An item that changes meanwhile moves to the front, so others may be seen twice but none is missed.
        """
        if position.resume_url:
            rest = self._pages(client, client.get(position.resume_url), position, not_before)
            for items, position in rest:
                yield items, position
        # The address never varies (no `since`), or the ETag would not match.
        first = client.get(repository_path + self.path, etag=position.etag, per_page=PAGE_SIZE, **self.query)
        if not first.unchanged:
            yield from self._pages(client, first, replace(position, etag=first.etag), not_before)

    def _pages(
        self, client: GitHubClient, reply: GitHubReply, position: Position, not_before: datetime | None
    ) -> Iterator[tuple[list[T], Position]]:
        floor = position.read_until - OVERLAP if position.read_until else not_before
        while True:
            page = [(item, self.changed_at(item)) for item in parse(self.page, reply.items(self.key))]
            fresh = [item for item, moment in page if not (floor and moment and moment < floor)]
            moments = (position.read_until, position.newest, *(moment for _, moment in page))
            newest = max(filter(None, moments), default=None)
            # The last item decides, since GitHub does not promise the order of artifacts.
            if not (reply.next_url and fresh and fresh[-1] is page[-1][0]):
                yield fresh, Position(position.etag, read_until=newest)
                return
            position = replace(position, resume_url=reply.next_url, newest=newest)
            yield fresh, position
            reply = client.get(reply.next_url)


PULL_REQUESTS = Feed(
    "pull requests",
    "/pulls",
    list[GitHubPullRequest],
    lambda pull: pull.updated_at,
    {"state": "all", **NEWEST_FIRST},
)
COMMENTS = Feed(
    "comments", "/issues/comments", list[Comment], lambda comment: comment.updated_at, NEWEST_FIRST
)
ARTIFACTS = Feed(
    "artifacts", "/actions/artifacts", list[Artifact], lambda artifact: artifact.created_at, key="artifacts"
)
