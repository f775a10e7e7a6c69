"""From a Repository row to what git needs."""

from contextlib import AbstractContextManager
from pathlib import Path

from django.conf import settings

from core.accounts.encryption import unseal
from core.errors import Refused
from core.repos.git.addresses import Address, parse_address
from core.repos.git.mirror import Mirror, open_mirror
from core.repos.git.process import Remote
from core.repos.github.access import git_token
from core.repos.models import Repository


def allowed_address(text: str) -> Address:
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
