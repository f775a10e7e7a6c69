"""GitHub's part in a sync. It only adds to git, so what goes wrong here is a warning."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from core.errors import Refused, Unavailable
from core.jobs.kinds import Postponed, Progress
from core.repos.github.access import client_for
from core.repos.github.linking import AnotherRepository, follow_rename
from core.repos.github.models import Link, link_of
from core.repos.github.own_pulls import find_ended, settle
from core.repos.github.readers import READERS, Visit
from core.repos.github.rest.payloads import PullRequest
from core.repos.models import Repository


class GitHubSync:
    def __init__(self, repository: Repository, progress: Progress) -> None:
        self.link, self.progress = link_of(repository), progress
        self.warnings: list[str] = []
        self.resume_at: datetime | None = None
        """When to sync again, if a rate limit cut this one short."""
        self._reachable = True
        self._ended: PullRequest | None = None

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
            settle(self.link, self._ended)
        for subject, read in READERS.items():
            if self._reachable:
                with self._warning_about(subject), client_for(self.link) as client:
                    read(Visit(self.link, client, self.progress))
        if self._reachable and self.link.limits_in_a_row:
            Link.objects.filter(pk=self.link.pk).update(limits_in_a_row=0)

    @contextmanager
    def _warning_about(self, subject: str | None) -> Iterator[None]:
        """With no subject, it is the repository itself that cannot be read, and so nothing in it can."""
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
