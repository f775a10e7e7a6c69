import sys
from collections.abc import Callable
from typing import Any, BinaryIO

import click

from core.accounts.actors import COMMAND_LINE
from core.errors import Refused
from core.repos.commands import sync_and_report
from core.repos.github import services
from core.repos.github.checkup import check_connection
from core.repos.github.models import Connection
from core.repos.github.schemas import AvailableOut, ConnectionOut
from core.terminal import json_option, print_json, print_table, say
from core.text.decoding import text_of

connection_argument = click.argument(
    "connection", metavar="NAME", callback=lambda context, parameter, name: services.connection_named(name)
)


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--name", help="What to call it. By default, the server's host name."),
        click.option("--token-stdin", is_flag=True, help="Read a personal token from standard input."),
        click.option("--app-id", help="The ID or client ID of a GitHub App."),
        click.option("--private-key", type=click.File("rb"), help="The App's .pem file."),
        click.option("--webhook-secret", type=click.File("rb"), help="A file that holds the webhook secret."),
        click.option(
            "--trust",
            "trusted_authors",
            metavar="LOGINS",
            multiple=True,
            help="More authors of cost comments. Repeatable.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def github() -> None:
    """Connect to github.com or an Enterprise Server, and pick repositories there."""


@github.command()
@click.argument("url", default="https://github.com")
@settings_options
def add(**options: Any) -> None:
    """Add a connection, with a personal token or a GitHub App."""
    connection = _save(None, **options)
    account = f" as {connection.account}" if connection.account else ""
    say(f"Connected to {connection.url}{account}. Next: signbook github test {connection}")


@github.command("set")
@connection_argument
@settings_options
def change(connection: Connection, **options: Any) -> None:
    """Change a connection's credentials or settings."""
    say(f"Saved the settings of {_save(connection, **options)}.")


@github.command("list")
@json_option
def list_connections(as_json: bool) -> None:
    """List the connections."""
    listed = [
        ConnectionOut.from_orm(connection) for connection in Connection.objects.prefetch_related("links")
    ]
    if as_json:
        print_json([connection.model_dump() for connection in listed])
        return
    print_table(
        ["Name", "Address", "Signs in as", "Repositories", "Webhook"],
        (
            [found.name, found.url, found.account, len(found.repositories), found.webhook_url]
            for found in listed
        ),
        empty="No connections yet. Add one with: signbook github add --token-stdin",
    )


@github.command("test")
@connection_argument
@click.argument("full_name", metavar="[OWNER/REPO]", required=False)
def run_checkup(connection: Connection, full_name: str | None) -> None:
    """Name each permission that the credentials lack. The exit code is 1 if there is one."""
    checkup = check_connection(connection, by=COMMAND_LINE, full_name=full_name)
    for finding in checkup.findings:
        for line in finding.problems or ["Every permission that it needs is there."]:
            say(f"{finding.repository}: {line}")
    if checkup.untested:
        say(f"{checkup.untested} more were not tested. Name one to test it.")
    if not checkup.passed:
        raise Refused(f"The connection {connection} lacks permissions.")


@github.command()
@connection_argument
@json_option
def repos(connection: Connection, as_json: bool) -> None:
    """List the repositories that the credentials can see."""
    available = services.available_repositories(connection, by=COMMAND_LINE)
    if as_json:
        print_json([AvailableOut.from_orm(found).model_dump() for found in available])
        return
    present = services.connected_by_full_name(connection)
    rows = ([found.full_name, present.get(found.full_name.lower(), "")] for found in available)
    print_table(["Repository", "Connected as"], rows, empty="The credentials see no repository.")


@github.command()
@connection_argument
@click.argument("full_names", metavar="OWNER/REPO...", nargs=-1, required=True)
def pick(connection: Connection, full_names: tuple[str, ...]) -> None:
    """Connect repositories and sync them. Nothing is written to them."""
    for full_name in full_names:
        sync_and_report(services.connect_repository(connection, full_name, by=COMMAND_LINE), "Connected")


@github.command()
@connection_argument
def remove(connection: Connection) -> None:
    """Forget a connection that no repository uses."""
    services.remove_connection(connection, by=COMMAND_LINE)
    say(f"Removed {connection}.")


def _save(
    connection: Connection | None,
    *,
    token_stdin: bool,
    private_key: BinaryIO | None,
    webhook_secret: BinaryIO | None,
    trusted_authors: tuple[str, ...],
    **others: str | None,
) -> Connection:
    token = sys.stdin.read().strip() if token_stdin else None
    if token == "":
        raise Refused("--token-stdin was given, but standard input held no token.")
    files = {"private_key": private_key, "webhook_secret": webhook_secret}
    values = others | {"token": token} | {name: text_of(file.read()) for name, file in files.items() if file}
    if trusted_authors:
        values["trusted_authors"] = " ".join(trusted_authors)
    return services.save_connection(services.form_for(values, connection), by=COMMAND_LINE)
