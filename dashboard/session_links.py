"""Tells sessions about the pull requests of ClaudeStep projects, as neither app may import the other."""

from collections.abc import Collection, Iterable

from claudestep.models import PullRequest
from core.repos.models import Repository


def pull_requests_on(repository: Repository, branches: Collection[str]) -> Iterable[tuple[str, int]]:
    found = PullRequest.objects.filter(project__repository=repository, branch__in=branches)
    return found.values_list("branch", "number")
