"""Finds which repository on GitHub a git URL is, and follows it when it is renamed."""

import re
from contextlib import suppress

from django.db import transaction

from core.accounts.actors import SIGNBOOK
from core.accounts.audit import audit
from core.errors import Refused, Unavailable
from core.repos.github.access import app_key, as_refusals, link_credentials
from core.repos.github.models import Connection, Link, link_of
from core.repos.github.rest import errors, hosts, payloads
from core.repos.github.rest.client import GitHubClient
from core.repos.models import Repository, WriteMode

NEEDS_GITHUB = (
    "The write mode “pull-request” needs GitHub's API. On GitHub, give a token with a github.com URL, "
    "or add a GitHub connection for this server first. On any other host, choose the write mode “branch” "
    "(--write branch): Signbook pushes a branch, and you open the pull request."
)


class AnotherRepository(Refused):
    """The name now belongs to a different repository, which must be neither read nor written."""


def relink(repository: Repository, chosen: Connection | None = None) -> None:
    """Looks the repository up on GitHub, and sets its link in memory only. `store_link` saves that."""
    Link.repository.field.remote_field.set_cached_value(repository, _find_link(repository, chosen))


def store_link(repository: Repository, link: Link | None) -> None:
    """Keeps the stored row, and so how far GitHub was read, as long as it is the same repository there."""
    stored = Link.objects.filter(repository=repository)
    stored.exclude(github_id=link.github_id if link else 0).delete()
    if link:
        if link.connection.pk is None:
            link.connection.save()
        link.pk, link.repository = stored.values_list("pk", flat=True).first(), repository
        link.save()


def follow_rename(link: Link, client: GitHubClient) -> None:
    reply = client.get(link.path, etag=link.etag)
    if reply.unchanged:
        return
    found = payloads.parse(payloads.GitHubRepository, reply.body)
    if found.id != link.github_id:
        found = _by_id(link, client)
    if found.full_name == link.full_name:
        link.etag = reply.etag
        link.save(update_fields=["etag"])
    else:
        _rename(link, found.full_name)


def installation_of(connection: Connection, full_name: str) -> int | None:
    if not connection.app_id:
        return None
    with as_refusals(), GitHubClient(connection.api_url, app_key(connection)) as client:
        with suppress(errors.GitHubNotFound):
            return payloads.parse(
                payloads.Installation, client.get(f"/repos/{full_name}/installation").body
            ).id
        raise Refused(f"The App of {connection} is not installed on {full_name}. Install it there on GitHub.")


def _find_link(repository: Repository, chosen: Connection | None) -> Link | None:
    refusal = Refused(NEEDS_GITHUB)
    for connection in [chosen] if chosen else _candidates(repository):
        try:
            return _look_up(repository, connection)
        except Unavailable:
            raise
        except Refused as error:
            refusal = error
    if chosen or repository.write_mode == WriteMode.PULL_REQUEST:
        raise refusal
    return None


def _candidates(repository: Repository) -> list[Connection]:
    current = link_of(repository)
    known = sorted(
        Connection.objects.all(), key=lambda connection: not (current and current.connection == connection)
    )
    if not any(connection.url == hosts.PUBLIC_URL for connection in known):
        # For a repository that brings its own token.
        known.append(Connection(name="github.com", url=hosts.PUBLIC_URL))
    return [
        connection
        for connection in known
        if hosts.full_name(repository.url, connection.url)
        and (connection.has_credentials or repository.sealed_token)
    ]


def _look_up(repository: Repository, connection: Connection) -> Link:
    name = hosts.full_name(repository.url, connection.url)
    if name is None:
        raise Refused(f"{repository.url} is not a repository on {connection.url}.")
    link = Link(repository=repository, connection=connection, full_name=name)
    link.installation_id = None if repository.sealed_token else installation_of(connection, name)
    with as_refusals(), GitHubClient(connection.api_url, link_credentials(link)) as client:
        found = payloads.parse(payloads.GitHubRepository, client.get(link.path).body)
    link.github_id, link.full_name = found.id, found.full_name
    return link


def _by_id(link: Link, client: GitHubClient) -> payloads.GitHubRepository:
    try:
        return payloads.parse(payloads.GitHubRepository, client.get(f"/repositories/{link.github_id}").body)
    except errors.GitHubNotFound as error:
        raise AnotherRepository(
            f"{link.full_name} on GitHub is no longer the repository that was connected. "
            "If the new one is right, pick it again on the GitHub connection's page."
        ) from error


@transaction.atomic
def _rename(link: Link, full_name: str) -> None:
    repository = link.repository
    audit(SIGNBOOK, "repository renamed on GitHub", full_name, repository=repository, note=f"It was {link}.")
    repository.url = re.sub(r"(?<=[/:])[^/:]+/[^/]+?(?=(\.git)?/?$)", full_name, repository.url)
    link.full_name, link.etag = full_name, ""
    repository.save(update_fields=["url"])
    link.save(update_fields=["full_name", "etag"])


def web_url_of(repository: Repository) -> str:
    """The repository's page on GitHub, or "" if it is not known to be on one."""
    if link := link_of(repository):
        return link.web_url
    name = hosts.full_name(repository.url, hosts.PUBLIC_URL)
    return f"{hosts.PUBLIC_URL}/{name}" if name else ""
