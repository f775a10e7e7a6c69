"""Gives a pull request to the sessions whose transcripts name none, where their branch tells it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from core.repos.models import Repository
from learnings.agents.client.repositories import identity
from learnings.agents.models import Charge, Session
from learnings.agents.signals import charges_changed

NUMBERED_BRANCH = re.compile(r"(?:^|/)(?:pull/|pr[-/])([1-9][0-9]{0,6})(?:$|[-/])")
SHARED_BRANCHES = frozenset({"", "HEAD", "main", "master", "develop"})
# A pull request is often opened after its session was imported, so each import looks again.
LOOK_AGAIN_FOR = timedelta(days=14)

Finder = Callable[[Repository, Collection[str]], Iterable[tuple[str, int]]]
FINDERS: list[Finder] = []
"""Each gives the branch and number of the pull requests that another app knows on these branches."""


def is_of(repository: Repository, slug: str) -> bool:
    """An agent can open a pull request elsewhere. Only the name is compared, since a fork's owner differs."""
    remote = identity(repository.url)
    return not slug or remote.startswith("/") or remote.rpartition("/")[2] == slug.lower().rpartition("/")[2]


def link_by_branch(repository: Repository, branches: Iterable[str]) -> None:
    """Links sessions to their branch's pull request, unless the branch has had several."""
    sessions = repository.sessions.order_by()
    waiting = sessions.filter(pull_request=None, started_at__gte=timezone.now() - LOOK_AGAIN_FOR)
    named = {*branches, *waiting.values_list("branch", flat=True).distinct()}
    named -= SHARED_BRANCHES | {repository.default_branch}
    stated = sessions.filter(branch__in=named, pull_request_stated=True).values_list("branch", "pull_request")
    known = defaultdict(set)
    for branch, number in (*stated, *(pair for find in FINDERS for pair in find(repository, named))):
        known[branch].add(number)
    for branch in named:
        if numbers := known[branch] or {int(number) for number in NUMBERED_BRANCH.findall(branch)}:
            told = numbers.pop() if len(numbers) == 1 else None
            _link(repository, sessions.filter(branch=branch, pull_request_stated=False), told)


def _link(repository: Repository, sessions: QuerySet[Session], number: int | None) -> None:
    changing = sessions.exclude(pull_request=number)
    if days := set(Charge.objects.filter(session__in=changing).values_list("day", flat=True)):
        charges_changed.send(Charge, repository_id=repository.pk, days=days)
    changing.update(pull_request=number)
