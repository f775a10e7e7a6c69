"""Builds a GitHub client from stored credentials, and turns its errors into Signbook's refusals."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.utils import timezone

from core.accounts.encryption import unseal
from core.errors import Refused, Unavailable
from core.jobs.kinds import Postponed
from core.repos.github.models import Connection, Link, link_of
from core.repos.github.rest import errors
from core.repos.github.rest.client import AppKey, Credentials, GitHubClient, InstallationToken, PersonalToken
from core.repos.models import Repository

MOST_DOUBLINGS = 5


def app_key(connection: Connection) -> AppKey:
    return AppKey(connection.app_id, unseal(connection.sealed_private_key))


def connection_credentials(connection: Connection, installation_id: int | None) -> Credentials:
    if connection.app_id and installation_id:
        return InstallationToken(connection.api_url, app_key(connection), installation_id)
    if connection.sealed_token:
        return PersonalToken(unseal(connection.sealed_token))
    raise Refused(
        f"The GitHub connection {connection} has no credentials for this. Add some in its settings."
    )


def link_credentials(link: Link) -> Credentials:
    """A repository's own token comes before its connection's."""
    if link.repository.sealed_token:
        return PersonalToken(unseal(link.repository.sealed_token))
    return connection_credentials(link.connection, link.installation_id)


def git_token(repository: Repository) -> str:
    """The password for git over HTTPS, or "" if there is none."""
    link = link_of(repository)
    if (
        link is None
        or not link.connection.has_credentials
        or not repository.url.startswith(f"{link.connection.url}/")
    ):
        return unseal(repository.sealed_token)
    with as_refusals():
        return link_credentials(link).token()


@contextmanager
def as_refusals() -> Iterator[None]:
    try:
        yield
    except errors.RateLimited as limit:
        raise _postponed(timezone.now() + timedelta(seconds=limit.seconds)) from limit
    except errors.GitHubUnavailable as error:
        raise Unavailable(str(error)) from error
    except errors.GitHubError as error:
        raise Refused(str(error)) from error


@contextmanager
def client_for(link: Link) -> Iterator[GitHubClient]:
    """Raises Postponed while a rate limit lasts, without asking GitHub again."""
    if link.paused_until and link.is_paused:
        raise _postponed(link.paused_until)
    with as_refusals(), GitHubClient(link.connection.api_url, link_credentials(link)) as client:
        try:
            yield client
        except errors.RateLimited as limit:
            raise _postponed(_pause(link, limit)) from limit


def _pause(link: Link, limit: errors.RateLimited) -> datetime:
    """Pauses every repository that shares the limit, since GitHub bans those who keep asking."""
    growth = 2 ** min(link.limits_in_a_row, MOST_DOUBLINGS) if limit.guessed else 1
    link.paused_until = timezone.now() + timedelta(seconds=min(limit.seconds * growth, errors.LONGEST_WAIT))
    link.limits_in_a_row += 1
    sharing = Link.objects.filter(pk=link.pk)
    if not link.repository.sealed_token:
        sharing = link.connection.links.filter(
            installation_id=link.installation_id, repository__sealed_token=""
        )
    sharing.update(paused_until=link.paused_until, limits_in_a_row=link.limits_in_a_row)
    return link.paused_until


def _postponed(until: datetime) -> Postponed:
    return Postponed(f"GitHub's rate limit is used up until {timezone.localtime(until):%H:%M %Z}.", until)
