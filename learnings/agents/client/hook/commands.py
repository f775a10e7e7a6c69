"""`signbook hook` as a person runs it. An event never gets here: see signbook.py."""

import os
import shutil
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from core.errors import Refused
from core.terminal import GivenPath, json_option, print_json, print_table, say, warn
from learnings.agents.client.address import NOT_SET, Address, find_address, forget_address, save_address
from learnings.agents.client.hook import folder
from learnings.agents.client.hook.doctor import NOT_ON_PATH, TRUST, check_token, examine
from learnings.agents.client.hook.guards import lifts
from learnings.agents.client.hook.on_start import Checkout
from learnings.agents.client.hook.settings_file import IN_A_PROJECT, LOCAL, SettingsFile
from learnings.agents.client.repositories import find_repository
from learnings.agents.client.revoking import ending_login
from learnings.agents.client.server import Client
from learnings.agents.protocol import Agent

project_option = click.option(
    "--project",
    type=GivenPath(exists=True, file_okay=False),
    default=lambda: Checkout(".").top,
    help="The project's folder. [default: the top of this checkout]",
)
user_option = click.option("--user", is_flag=True, help="For all your projects. No repository is changed.")
agent_option = partial(click.option, "--agent", type=click.Choice(Agent, case_sensitive=False))


@click.group()
def hook() -> None:
    """The hook for coding agents. Given an event on standard input, it handles that and always exits 0."""


@hook.command()
@project_option
@user_option
@agent_option(default="claude", show_default=True, help="The agent that will run it.")
@click.option("--local", is_flag=True, help=f"For you alone: use {LOCAL}.")
@click.option("--url", help="Save this server and a token for it, outside the repository.")
@click.option("--token-stdin", is_flag=True, help="Read the token from standard input.")
def install(project: Path, user: bool, agent: Agent, local: bool, url: str | None, token_stdin: bool) -> None:
    """Add the hook to the project's settings for an agent, or to your own."""
    if user and local:
        raise click.UsageError("Give --user or --local, not both.")
    if local and agent is Agent.CODEX:
        raise click.UsageError("Codex has no settings for you alone in a project. Give --user instead.")
    name = LOCAL if local else IN_A_PROJECT[agent][0]
    file = SettingsFile.of_user(agent) if user else SettingsFile(project / name, agent)
    if url:
        client = _save_token(url, _token(token_stdin))
        if not user:
            _warn_unless_connected(client, project.absolute())
    elif token_stdin:
        raise click.UsageError("--token-stdin needs --url.")
    install_in(file)


def install_in(file: SettingsFile) -> None:
    say(f"Added the hook to {file.path}." if file.install() else f"{file.path} has the hook already.")
    if not shutil.which("signbook"):
        warn(NOT_ON_PATH)
    if find_address() is None:
        warn(NOT_SET)
    if file.agent is Agent.CODEX:
        say(TRUST)
    say("It starts with the next session. `signbook hook doctor` tests the way to the server.")


@hook.command()
@project_option
@user_option
@agent_option(help="Only from this agent's settings. [default: both]")
@click.option("--forget", is_flag=True, help="Also delete the saved server and token, which projects share.")
def uninstall(project: Path, user: bool, agent: Agent | None, forget: bool) -> None:
    """Take the hook out of the project's settings, or out of your own."""
    agents = [agent] if agent else list(Agent)
    own = [SettingsFile.of_user(one) for one in agents]
    files = own if user else [file for one in agents for file in SettingsFile.of_project(project, one)]
    if changed := [str(file.path) for file in files if file.uninstall()]:
        say(f"Removed the hook from {' and '.join(changed)}.")
    else:
        say(f"{files[0].path if user else project} does not have the hook.")
    if not user and any(file.events for file in own):
        say("It still runs here, from your own settings. `signbook hook uninstall --user` takes that out.")
    if forget:
        with ending_login():
            forget_address()
        say("Deleted the saved server and token.")


@hook.command()
@project_option
@agent_option(help="Whose settings to check. [default: those that have the hook]")
@json_option
def doctor(project: Path, agent: Agent | None, as_json: bool) -> None:
    """Test the way to the server, and send what is spooled."""
    checkpoints = examine(project.absolute(), agent)
    if as_json:
        print_json([asdict(one) for one in checkpoints])
    else:
        rows = ([one.step, {True: "ok", False: "FAILS", None: ""}[one.ok], one.detail] for one in checkpoints)
        print_table(["Step", "", "Detail"], rows)
    if failed := next((one for one in checkpoints if one.ok is False), None):
        raise Refused(failed.detail)


@hook.command()
@click.argument("sign", metavar="ID")
@click.option("--session", required=True, help="The session's id, as the guard's notice gives it.")
def lift(sign: str, session: str) -> None:
    """Lift a sign's guard for one session that it has stopped."""
    lifts.lift(session, sign)
    say(f"Lifted the guard of {sign} for that session and its subagents. Reviewers see that it was lifted.")


def _token(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline()
    if sys.stdin.isatty() and not os.environ.get("SIGNBOOK_TOKEN"):
        return str(click.prompt("Agent token", hide_input=True))
    if token := os.environ.get("SIGNBOOK_TOKEN"):
        return token
    raise Refused(
        "There is no terminal to ask for the token. Give it with --token-stdin or SIGNBOOK_TOKEN. "
        "For a token of your own, run `signbook login URL` instead."
    )


def _save_token(url: str, token: str) -> Client:
    client, caller = check_token(Address(url, token))
    with ending_login() as was_signed_in:
        save_address(Address(client.url, client.token))
    if was_signed_in:
        warn(f"This replaces your login. To report as yourself again, run `signbook login {client.url}`.")
    say(f"Saved {client.url} and {caller} in {folder.path()}.")
    if not caller.endswith("(agent)"):
        warn("Agents on this machine can read that token, and it can approve signs. Prefer an agent token.")
    return client


def _warn_unless_connected(client: Client, project: Path) -> None:
    try:
        find_repository(client, project)
    except Refused as refusal:
        warn(f"The hook will do nothing here yet. {refusal}")
