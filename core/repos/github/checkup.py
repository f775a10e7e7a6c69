"""“Test connection”: finds what the credentials cannot do by trying it, since GitHub rarely lists that."""

from collections.abc import Iterable
from dataclasses import dataclass

from ninja import Schema

from core.accounts.actors import Actor, require_admin
from core.errors import Refused, Unavailable
from core.repos.github.access import as_refusals, connection_credentials, link_credentials
from core.repos.github.links import installation_of
from core.repos.github.models import Connection, Link
from core.repos.github.rest.client import Credentials, GitHubClient
from core.repos.github.rest.errors import GitHubForbidden, GitHubNotFound, Invalid
from core.repos.github.services import account_of, available_repositories
from core.repos.models import WriteMode


@dataclass(frozen=True)
class Permission:
    name: str
    needed_for: str
    method: str
    path: str

    @property
    def writes(self) -> bool:
        return self.method != "GET"


PERMISSIONS = (
    Permission("Metadata: read", "finding the repository", "GET", ""),
    Permission("Contents: read", "reading signs and projects", "GET", "/commits"),
    Permission("Pull requests: read", "pull request state and cost comments", "GET", "/pulls"),
    Permission("Actions: read", "cost artifacts", "GET", "/actions/artifacts"),
    Permission("Contents: write", "pushing signs", "POST", "/git/refs"),
    Permission("Pull requests: write", "opening the pull request with signs", "POST", "/pulls"),
)


def missing_permissions(
    client: GitHubClient, full_name: str, needed: Iterable[Permission]
) -> list[Permission]:
    return [permission for permission in needed if not _granted(client, full_name, permission)]


def _granted(client: GitHubClient, full_name: str, permission: Permission) -> bool:
    path = f"/repos/{full_name}{permission.path}"
    try:
        if permission.writes:
            # An empty body can create nothing, and GitHub checks the permission before the body.
            client.write(permission.method, path, {})
        else:
            client.get(path, per_page=1)
    except Invalid:
        return True
    except (GitHubForbidden, GitHubNotFound):
        return False
    return True


# GitHub asks for a pause between writes, and each repository takes two.
MOST_REPOSITORIES = 10
UNSEEN = "The credentials cannot see it. Give them access; a classic token needs the repo scope."


class Finding(Schema):
    repository: str
    problems: list[str]


class Checkup(Schema):
    account: str
    findings: list[Finding]
    untested: int
    """Connected repositories beyond those in `findings`."""

    @property
    def passed(self) -> bool:
        return not any(finding.problems for finding in self.findings)


def check_connection(connection: Connection, *, by: Actor, full_name: str | None = None) -> Checkup:
    """Tests the named repository, else the connected ones, else the first that the credentials can see."""
    require_admin(by)
    account = account_of(connection)
    connected = connection.links.order_by("full_name")
    if links := list(connected.filter(full_name__iexact=full_name) if full_name else connected):
        findings = [_check_link(link) for link in links[:MOST_REPOSITORIES]]
        return Checkup(account=account, findings=findings, untested=len(links) - len(findings))
    name = full_name or _any_repository(connection, by)
    credentials = connection_credentials(connection, installation_of(connection, name))
    problems = _problems(connection, credentials, name, list(PERMISSIONS))
    return Checkup(account=account, findings=[Finding(repository=name, problems=problems)], untested=0)


def _any_repository(connection: Connection, by: Actor) -> str:
    usable = [found for found in available_repositories(connection, by=by) if not found.archived]
    if not usable:
        advice = "Install the App on one" if connection.app_id else "Give the token access to one"
        raise Refused(
            f"GitHub accepts the credentials of {connection}, but they see no repository. {advice}."
        )
    # Anybody may read a public repository, so a private one says more.
    return max(usable, key=lambda found: found.private).full_name


def _check_link(link: Link) -> Finding:
    mode = link.repository.write_mode
    unused = {
        "Contents: write": mode == WriteMode.OFF,
        "Pull requests: write": mode != WriteMode.PULL_REQUEST,
    }
    needed = [permission for permission in PERMISSIONS if not unused.get(permission.name)]
    try:
        problems = _problems(link.connection, link_credentials(link), link.full_name, needed)
    except Unavailable:
        raise
    except Refused as refusal:
        problems = [str(refusal)]
    return Finding(repository=link.full_name, problems=problems)


def _problems(
    connection: Connection, credentials: Credentials, name: str, needed: list[Permission]
) -> list[str]:
    credentials.renew()  # An App's token keeps the permissions that it was issued with.
    with as_refusals(), GitHubClient(connection.api_url, credentials) as client:
        missing = missing_permissions(client, name, needed)
    if PERMISSIONS[0] in missing:
        return [UNSEEN]
    return [
        f"“{permission.name}” is missing. It is needed for {permission.needed_for}." for permission in missing
    ]
