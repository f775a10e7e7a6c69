"""Keeps a copy of each pull request that GitHub lists."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from core.repos.github.models import ListedPullRequest
from core.repos.github.rest.payloads import GitHubPullRequest
from core.repos.models import Repository
from core.text.redaction import redact
from dashboard.rollups.changes import note_listed

TIED_BY = ("branch", "from_fork", "state", "created_at", "ended_at")
"""The fields that decide which sessions a pull request has, and how their cost counts."""


def store_listed(repository: Repository, page: Sequence[GitHubPullRequest], **_: Any) -> None:
    # GitHub can list one twice, if it changes while a page is put together.
    rows = {found.number: _row_of(repository, found) for found in sorted(page, key=attrgetter("updated_at"))}
    known = {row.number: row for row in repository.listed_pull_requests.filter(number__in=rows)}
    tied_by = attrgetter(*TIED_BY)
    changed = [n for n, row in rows.items() if n not in known or tied_by(known[n]) != tied_by(row)]
    ListedPullRequest.objects.bulk_create(
        rows.values(),
        update_conflicts=True,
        unique_fields=["repository", "number"],
        update_fields=["title", *TIED_BY],
    )
    if changed:
        note_listed(repository, [versions[n] for versions in (known, rows) for n in changed if n in versions])


def _row_of(repository: Repository, found: GitHubPullRequest) -> ListedPullRequest:
    return ListedPullRequest(
        repository=repository,
        number=found.number,
        title=redact(found.title),
        branch=redact(found.head.ref),
        from_fork=found.from_fork,
        state=found.outcome,
        created_at=found.created_at,
        ended_at=None if found.outcome == "open" else found.merged_at or found.closed_at or found.updated_at,
    )
