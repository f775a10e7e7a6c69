import sys
from collections.abc import Callable
from typing import Any, TextIO

import click

from core.accounts.actors import COMMAND_LINE
from core.errors import Refused
from core.repos.git.addresses import parse_address
from core.repos.models import Repository, RepositoryQuerySet, SignStyle, WriteMode
from core.repos.publish.state import PublishState, publish_state
from core.repos.queries import health_of, warnings_of, with_problem_count
from core.repos.schemas import RepositoryOut, RepositorySettings, WriteStateOut
from core.repos.services import form_for, free_name, remove_repository, save_repository
from core.repos.sync.history import confirm_history
from core.repos.sync.services import sync_now
from core.terminal import json_option, print_json, print_table, say, spinner, warn
from core.text.wording import count

MOST_WARNINGS = 20
NONE_CONNECTED = "No repositories yet. Connect one with: signbook repo add URL_OR_PATH"


def _given_or_only(context: click.Context, option: click.Parameter, name: str | None) -> str:
    names = [name] if name else list(Repository.objects.values_list("name", flat=True))
    if len(names) != 1:
        way_out = f"Choose one of: {', '.join(sorted(names))}" if names else NONE_CONNECTED
        raise click.MissingParameter(way_out, context, option)
    return names[0]


repo_option = click.option(
    "--repo", "name", metavar="NAME", callback=_given_or_only, help="The repository, if there are several."
)
repo_filter = click.option("--repo", "name", metavar="NAME", help="Only this repository.")


def chosen_repositories(name: str | None) -> RepositoryQuerySet:
    """What `repo_filter` selects."""
    return Repository.objects.narrowed_to(name)


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option("--name", help="What to call it. By default, the end of the URL."),
        click.option(
            "--write", "write_mode", type=click.Choice(WriteMode.values), help="How decisions are written."
        ),
        click.option(
            "--branch", "default_branch", help="The default branch, if the repository does not say."
        ),
        click.option(
            "--every", "sync_minutes", type=int, metavar="MINUTES", help="Time between syncs; 0 for none."
        ),
        click.option("--token-stdin", is_flag=True, help="Read an HTTPS token from standard input."),
        click.option(
            "--ssh-key", type=click.File(errors="replace"), help="A private key without a passphrase."
        ),
        click.option("--known-hosts", type=click.File(errors="replace"), help="The server's SSH host keys."),
        click.option(
            "--signing-key", type=click.File(errors="replace"), help="An SSH private key that signs commits."
        ),
        click.option(
            "--commit-prefix", help="Text before each commit's subject and the pull request's title."
        ),
        click.option(
            "--sign-style",
            type=click.Choice(SignStyle.values),
            help="Write new signs as a block, or as one bullet.",
        ),
        click.option("--group", "groups", multiple=True, help="Limit it to this group. Repeatable."),
        click.option("--open", "is_open", is_flag=True, help="Let every member see it."),
        click.option(
            "--trust-file-approvals/--no-trust-file-approvals",
            default=None,
            help="Whether “status: approved” in the backlog counts as a review.",
        ),
        click.option(
            "--forbid-self-approval/--allow-self-approval",
            default=None,
            help="Whether a sign's authors need another reviewer to approve it.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def repo() -> None:
    """Connect, list, change and remove repositories."""


@repo.command()
@click.argument("url", metavar="URL_OR_PATH")
@settings_options
def add(**options: Any) -> None:
    """Connect a repository and sync it. Nothing is written to it."""
    sync_and_report(_save(None, **options), "Connected")


@repo.command("set")
@click.argument("current_name", metavar="NAME")
@click.option("--url", help="A new URL or path.")
@click.option("--forget-signing-key", is_flag=True, help="Stop signing commits.")
@settings_options
def change(current_name: str, **options: Any) -> None:
    """Change a repository's settings."""
    say(f"Saved the settings of {_save(Repository.objects.named(current_name), **options)}.")


@repo.command("list")
@json_option
def list_repositories(as_json: bool) -> None:
    """List the connected repositories."""
    repositories = with_problem_count(Repository.objects.prefetch_related("groups"))
    if as_json:
        print_json([RepositoryOut.from_orm(repository).model_dump() for repository in repositories])
        return
    print_table(
        ["Name", "URL", "Write mode", "Last sync (UTC)", "State"],
        (
            [
                r.name,
                r.url,
                r.write_mode,
                f"{r.synced_at:%Y-%m-%d %H:%M}" if r.synced_at else "never",
                health_of(r).label,
            ]
            for r in repositories
        ),
        empty=NONE_CONNECTED,
    )


@repo.command()
@click.argument("name")
@json_option
def status(name: str, as_json: bool) -> None:
    """Show what waits to be written or merged, as of the last sync."""
    state = publish_state(Repository.objects.named(name))
    if as_json:
        print_json(WriteStateOut.from_orm(state).model_dump())
        return
    say(f"{state.summary or 'Nothing waits to be written or merged'}.")
    if state.url:
        say(f"Pull request: {state.url}")
    if state.held_back:
        say(f"{count(state.held_back, 'change')} held back.")
    _warn_of(state)


@repo.command()
@click.argument("name")
def confirm(name: str) -> None:
    """Accept the unrelated history that a repository's address now holds, and sync it."""
    repository = Repository.objects.named(name)
    confirm_history(repository, by=COMMAND_LINE)
    sync_and_report(repository, "Confirmed and synced")


@repo.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask first. Only a terminal is ever asked.")
def remove(name: str, yes: bool) -> None:
    """Forget a repository, with its decisions, failures and cost. The repository itself is not touched."""
    repository = Repository.objects.named(name)
    if sys.stdin.isatty() and not yes:
        click.confirm(f"Forget {name} with its decisions, failures and cost? There is no undo.", abort=True)
    remove_repository(repository, by=COMMAND_LINE)
    say(f"Removed {name}.")


@click.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
def sync(names: tuple[str, ...]) -> None:
    """Read the named repositories now, or all of them."""
    repositories = [Repository.objects.named(name) for name in names] or list(Repository.objects.all())
    if not repositories:
        say(NONE_CONNECTED)
    failures = []
    for repository in repositories:
        try:
            sync_and_report(repository, "Synced")
        except Refused as refusal:
            failures.append(f"{repository}: {refusal}")
    if failures:
        raise Refused("\n".join(failures))


def connect_once(address: str) -> None:
    """For `signbook serve REPO`, which is run again and again with the same arguments."""
    parsed = parse_address(address)
    if Repository.objects.filter(url=parsed.url).exists():
        return
    name = free_name(parsed)
    sync_and_report(save_repository(form_for({"url": address, "name": name}), by=COMMAND_LINE), "Connected")


def _save(
    repository: Repository | None,
    *,
    token_stdin: bool,
    ssh_key: TextIO | None,
    known_hosts: TextIO | None,
    signing_key: TextIO | None,
    groups: tuple[str, ...],
    is_open: bool,
    **others: Any,
) -> Repository:
    if is_open and groups:
        raise click.UsageError("Give --open or --group, not both.")
    token = sys.stdin.read().strip() if token_stdin else None
    if token == "":
        raise Refused("--token-stdin was given, but standard input held no token.")
    chosen = RepositorySettings(
        token=token,
        ssh_key=_read_key(ssh_key),
        known_hosts=known_hosts.read() if known_hosts else None,
        signing_key=_read_key(signing_key),
        groups=list(groups) if groups or is_open else None,
        restricted=False if is_open else None,
        **others,
    )
    return save_repository(form_for(chosen.form_values(), repository), by=COMMAND_LINE)


def _read_key(file: TextIO | None) -> str | None:
    key = file.read().strip() if file else None
    if file and not key:
        raise Refused(f"{file.name} is empty. Give the file that holds the private key.")
    return key


def _warn_of(state: PublishState) -> None:
    for problem in state.problems:
        warn(problem)


def sync_and_report(repository: Repository, verb: str) -> None:
    with spinner(f"Syncing {repository}") as step:
        sync_now(repository, step)
    warnings = warnings_of(repository)
    for warning in warnings[:MOST_WARNINGS]:
        warn(f"{repository}: {warning}")
    if len(warnings) > MOST_WARNINGS:
        warn(f"{repository}: and {len(warnings) - MOST_WARNINGS} more, listed on the repository's page.")
    _warn_of(publish_state(repository))
    say(f"{verb} {repository}: {count(repository.files.filter(gone_at=None).count(), 'file')} read.")
