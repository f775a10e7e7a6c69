"""`signbook hook` as a person runs it. An event never gets here: see signbook.py."""

import os
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

import click

from core.errors import Refused
from core.terminal import GivenPath, json_option, print_json, print_table, say, warn
from learnings.agents.client.address import NOT_SET, Address, find_address, forget_address, save_address
from learnings.agents.client.hook import folder
from learnings.agents.client.hook.doctor import NOT_ON_PATH, check_token, examine
from learnings.agents.client.hook.on_start import Checkout
from learnings.agents.client.hook.settings_file import LOCAL, SHARED, SettingsFile
from learnings.agents.client.repositories import find_repository

project_option = click.option(
    "--project",
    type=GivenPath(exists=True, file_okay=False),
    default=lambda: Checkout(".").top,
    help="The project's folder. [default: the top of this checkout]",
)


@click.group()
def hook() -> None:
    """The Claude Code hook. Given an event on standard input, it handles that and always exits 0."""


@hook.command()
@project_option
@click.option("--local", is_flag=True, help=f"For you alone: use {LOCAL}.")
@click.option("--url", help="Save this server and a token for it, outside the repository.")
@click.option("--token-stdin", is_flag=True, help="Read the token from standard input.")
def install(project: Path, local: bool, url: str | None, token_stdin: bool) -> None:
    """Add the hook to the project's Claude Code settings."""
    file = SettingsFile(project / (LOCAL if local else SHARED))
    if url:
        _sign_in(url, _token(token_stdin), project.absolute())
    elif token_stdin:
        raise click.UsageError("--token-stdin needs --url.")
    say(f"Added the hook to {file.path}." if file.install() else f"{file.path} has the hook already.")
    if not shutil.which("signbook"):
        warn(NOT_ON_PATH)
    if find_address() is None:
        warn(NOT_SET)
    say("It starts with the next session. `signbook hook doctor` tests the way to the server.")


@hook.command()
@project_option
@click.option("--forget", is_flag=True, help="Also delete the saved server and token, which projects share.")
def uninstall(project: Path, forget: bool) -> None:
    """Take the hook out of the project's Claude Code settings."""
    files = [SettingsFile(project / name) for name in (SHARED, LOCAL)]
    changed = [str(file.path) for file in files if file.uninstall()]
    say(
        f"Removed the hook from {' and '.join(changed)}." if changed else f"{project} does not have the hook."
    )
    if forget:
        forget_address()
        say("Deleted the saved server and token.")


@hook.command()
@project_option
@json_option
def doctor(project: Path, as_json: bool) -> None:
    """Test the way to the server, and send what is spooled."""
    checkpoints = examine(project.absolute())
    if as_json:
        print_json([asdict(one) for one in checkpoints])
    else:
        rows = ([one.step, {True: "ok", False: "FAILS", None: ""}[one.ok], one.detail] for one in checkpoints)
        print_table(["Step", "", "Detail"], rows)
    if failed := next((one for one in checkpoints if one.ok is False), None):
        raise Refused(failed.detail)


def _token(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline()
    if sys.stdin.isatty() and not os.environ.get("SIGNBOOK_TOKEN"):
        return str(click.prompt("Agent token", hide_input=True))
    if token := os.environ.get("SIGNBOOK_TOKEN"):
        return token
    raise Refused(
        "There is no terminal to ask for the token. Give it with --token-stdin or SIGNBOOK_TOKEN. "
        "An admin makes one with: signbook token create NAME --role agent"
    )


def _sign_in(url: str, token: str, project: Path) -> None:
    client, caller = check_token(Address(url, token))
    save_address(Address(client.url, client.token))
    say(f"Saved {client.url} and {caller} in {folder.path()}.")
    if not caller.endswith("(agent)"):
        warn("Agents on this machine can read that token, and it can approve signs. Prefer an agent token.")
    try:
        find_repository(client, project)
    except Refused as refusal:
        warn(f"The hook will do nothing here yet. {refusal}")
