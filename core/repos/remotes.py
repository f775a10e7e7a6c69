"""What a job needs to reach a repository: its address, credentials and mirror."""

import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from django.conf import settings

from core.accounts.encryption import unseal
from core.errors import NotFound, Refused
from core.repos.git.addresses import GitAddress, parse_address
from core.repos.git.mirror import Mirror, open_mirror
from core.repos.git.process import Remote
from core.repos.github.access import git_token
from core.repos.models import Repository


class Removed(NotFound):
    """The repository was removed from Signbook while a job worked on it."""


def allowed_address(text: str) -> GitAddress:
    address = parse_address(text)
    if address.transport == "local" and not settings.ALLOW_LOCAL_PATHS:
        raise Refused(
            "Local paths are turned off on this server (SIGNBOOK_ALLOW_LOCAL_PATHS). Use a git URL."
        )
    return address


def remote_of(repository: Repository) -> Remote:
    return Remote(
        address=allowed_address(repository.url),
        timeout=settings.GIT_TIMEOUT_SECONDS,
        user=repository.token_user,
        token=git_token(repository),
        ssh_key=unseal(repository.sealed_ssh_key),
        known_hosts=repository.known_hosts,
    )


def mirror_folder(repository: Repository) -> Path:
    return Path(settings.MIRRORS_FOLDER, f"{repository.pk}.git")


def mirror_of(repository: Repository, remote: Remote) -> AbstractContextManager[Mirror]:
    return open_mirror(mirror_folder(repository), remote)


def require_connected(repository: Repository) -> None:
    if not Repository.objects.filter(pk=repository.pk).exists():
        shutil.rmtree(mirror_folder(repository), ignore_errors=True)
        raise Removed(f"{repository} was removed from Signbook meanwhile, so the work on it was stopped.")


@contextmanager
def while_connected(repository: Repository) -> Iterator[None]:
    """Raises Removed in place of any error, if the repository was removed while the block ran."""
    try:
        yield
    except Exception:
        require_connected(repository)
        raise


FAILING = "any that is failing"
"""Failing repositories also count as one server, so that many hosts which hang get one share between them."""


def hosts_of(repository_id: int, **other_arguments: Any) -> set[str]:
    """The servers that a repository's job waits on. A worker gives each only a share of its threads."""
    hosts = set()
    with suppress(Repository.DoesNotExist, Refused):  # The job itself deals with both.
        repository = Repository.objects.get(pk=repository_id)
        if repository.failing_since:
            hosts.add(FAILING)
        # Without the scheme, as SSH and HTTPS reach the same host. All local paths count as one.
        hosts.add(parse_address(repository.url).origin.partition("://")[2])
    return hosts
