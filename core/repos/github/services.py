"""Adding, changing and removing connections, and connecting repositories through them."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.forms.models import model_to_dict

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.errors import NotFound, Refused
from core.pages.forms import require_valid
from core.repos import services as repositories
from core.repos.git.addresses import parse_address
from core.repos.github.access import app_key, as_refusals, connection_credentials
from core.repos.github.forms import ConnectionForm
from core.repos.github.links import installation_of
from core.repos.github.models import Connection, Cursor, Link
from core.repos.github.rest import hosts, payloads
from core.repos.github.rest.client import GitHubClient
from core.repos.github.rest.feeds import COMMENTS
from core.repos.models import Repository
from core.text.wording import count

CREDENTIAL_FIELDS = {"token", "app_id", "private_key"}


def connection_named(name: str) -> Connection:
    if found := Connection.objects.filter(name=name).first():
        return found
    raise NotFound(f"There is no GitHub connection called {name}.")


def form_for(values: Mapping[str, Any], connection: Connection | None = None) -> ConnectionForm:
    """The form as a script fills it: whatever is None or left out stays as it is."""
    connection = connection or Connection()
    given = {name: value for name, value in values.items() if value is not None}
    kept = model_to_dict(connection, ConnectionForm.Meta.fields) | (
        {"app_id": ""} if given.get("token") else {}
    )
    return ConnectionForm(kept | given, instance=connection)


def save_connection(form: ConnectionForm, *, by: Actor) -> Connection:
    """Nothing is stored unless GitHub accepts the credentials."""
    require_admin(by)
    require_valid(form)
    connection, is_new = form.instance, form.instance.pk is None
    links = []
    if CREDENTIAL_FIELDS.intersection(form.changed_data):
        connection.account = account_of(connection)
        links = [] if is_new else list(connection.links.filter(repository__sealed_token=""))
    for link in links:
        link.installation_id, link.paused_until = installation_of(connection, link.full_name), None
    with transaction.atomic():
        form.save_changes()
        Link.objects.bulk_update(links, ["installation_id", "paused_until"])
        if "trusted_authors" in form.changed_data:
            Cursor.objects.filter(link__connection=connection, feed=COMMENTS.path).delete()
        action = f"GitHub connection {'added' if is_new else 'changed'}"
        audit(
            by,
            action,
            connection,
            note=f"{connection.url}. Set: {', '.join(form.changed_data) or 'nothing'}.",
        )
    return connection


@transaction.atomic
def remove_connection(connection: Connection, *, by: Actor) -> None:
    require_admin(by)
    if names := list(connection.links.values_list("repository__name", flat=True)):
        raise Refused(
            f"{connection} is used by {count(len(names), 'repository', 'repositories')}: "
            f"{', '.join(names[:10])}. Remove them, or pick them on another connection, first."
        )
    audit(by, "GitHub connection removed", connection)
    connection.delete()


def account_of(connection: Connection) -> str:
    """Asks GitHub whose credentials these are."""
    with as_refusals():
        if connection.app_id:
            with GitHubClient(connection.api_url, app_key(connection)) as client:
                return f"the App {payloads.parse(payloads.App, client.get('/app').body).name}"
        if connection.sealed_token:
            with GitHubClient(connection.api_url, connection_credentials(connection, None)) as client:
                return payloads.parse(payloads.Account, client.get("/user").body).login
    return ""


def available_repositories(connection: Connection, *, by: Actor) -> list[payloads.GitHubRepository]:
    require_admin(by)
    path, key = ("/installation/repositories", "repositories") if connection.app_id else ("/user/repos", "")
    found: list[payloads.GitHubRepository] = []
    with as_refusals():
        for installation_id in _installations(connection):
            with GitHubClient(
                connection.api_url, connection_credentials(connection, installation_id)
            ) as client:
                found += payloads.parse(list[payloads.GitHubRepository], list(client.get_all(path, key=key)))
    return sorted(found, key=lambda repository: repository.full_name.lower())


def connect_repository(connection: Connection, full_name: str, *, by: Actor) -> Repository:
    """One that is connected already, by any URL, keeps its data and settings and gains this connection."""
    require_admin(by)
    if not hosts.FULL_NAME.fullmatch(full_name):
        raise Refused(f"{full_name} is not the name of a repository, such as acme/app.")
    present = connected_by_full_name(connection).get(full_name.lower())
    url = f"{connection.url}/{full_name}.git"
    values = {} if present else {"url": url, "name": repositories.free_name(parse_address(url))}
    return repositories.save_repository(repositories.form_for(values, present), by=by, github=connection)


def connected_by_full_name(connection: Connection) -> dict[str, Repository]:
    """Keyed in lower case, as GitHub ignores case."""
    connected = Repository.objects.select_related("github")
    named = ((hosts.full_name(repository.url, connection.url), repository) for repository in connected)
    return {name.lower(): repository for name, repository in named if name}


def _installations(connection: Connection) -> list[int | None]:
    if not connection.app_id:
        return [None]
    with GitHubClient(connection.api_url, app_key(connection)) as client:
        listed = payloads.parse(list[payloads.Installation], list(client.get_all("/app/installations")))
    return [installation.id for installation in listed if not installation.suspended_at]
