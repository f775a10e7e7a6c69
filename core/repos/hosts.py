"""The servers that a repository's jobs wait on. A worker gives each only a share of its threads."""

from contextlib import suppress
from typing import Any

from core.errors import Refused
from core.repos.git.addresses import parse_address
from core.repos.models import Repository

FAILING = "any that is failing"
"""Failing repositories also count as one server, so that many hosts which hang get one share between them."""


def hosts_of(repository_id: int, **other_arguments: Any) -> set[str]:
    hosts = set()
    with suppress(Repository.DoesNotExist, Refused):  # The job itself deals with both.
        repository = Repository.objects.get(pk=repository_id)
        if repository.failing_since:
            hosts.add(FAILING)
        # Without the scheme, as SSH and HTTPS reach the same host. All local paths count as one.
        hosts.add(parse_address(repository.url).origin.partition("://")[2])
    return hosts
