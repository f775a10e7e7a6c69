"""`signbook login`, `logout` and `whoami`, which tie this machine to a member."""

import platform
import sys
import time
from typing import Any

import click

from core.errors import NotFound, Refused, Unavailable
from core.terminal import json_option, print_json, say, spinner, warn
from core.text.wording import count
from learnings.agents.client.address import (
    Address,
    find_address,
    forget_address,
    require_address,
    save_address,
    saved_address,
)
from learnings.agents.client.homes import codex_home, has_managed_plugin, usual_folders
from learnings.agents.client.hook.commands import install_in
from learnings.agents.client.hook.settings_file import SettingsFile
from learnings.agents.client.importer.command import import_transcripts
from learnings.agents.client.importer.destinations import Server
from learnings.agents.client.importer.importer import Importer, Options
from learnings.agents.client.importer.preview import Preview
from learnings.agents.client.revoking import ending_login
from learnings.agents.client.server import Client
from learnings.agents.protocol import Agent

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
SLOW_DOWN_SECONDS = 5
TIMEOUT_SECONDS = 20
NEXT_STEPS = """Next:
  signbook hook install --user    lets each session of a connected repository report itself
                                  (for Codex, add --agent codex)
  signbook import --preview       shows what would be sent of your earlier sessions
  signbook import                 sends it"""


@click.command()
@click.argument("url")
@click.option(
    "--name", default=platform.node, help="What the server calls this machine. [default: its host name]"
)
@click.option("--yes", is_flag=True, help="Then install the hook and import your sessions, without asking.")
def login(url: str, name: str, yes: bool) -> None:
    """Sign this machine in to the server at URL, by confirming a code in your browser."""
    client = Client.of(Address(url, ""), timeout=TIMEOUT_SECONDS)
    if client.url.startswith("http://") and not Address(client.url, "").is_on_this_machine:
        warn(f"{client.url} is not HTTPS, so others on the network could read this machine's token.")
    address = Address(client.url, _confirmed_token(client, name))
    with ending_login():
        save_address(address, personal=True)
    say(f"Signed in to {_described(address, _caller(address))}.")
    if find_address() != address:
        warn("SIGNBOOK_URL or SIGNBOOK_TOKEN is set, and comes before this login. Unset it.")
    elif yes or sys.stdin.isatty():
        _offer_hook(yes)
        _offer_import(address, yes)
    else:
        say(NEXT_STEPS)


@click.command()
def logout() -> None:
    """Sign this machine out: revoke its token, and forget the server."""
    if (saved := saved_address()) is None:
        say("This machine is not signed in.")
        return
    with ending_login():
        forget_address()
    say(f"Signed out of {saved.url}.")
    if address := find_address():
        warn(f"SIGNBOOK_URL is set, so the hook still reports to {address.url}.")


@click.command()
@json_option
def whoami(as_json: bool) -> None:
    """Show which server this machine reports to, and as whom."""
    address = require_address()
    caller = _caller(address)
    if as_json:
        print_json({"url": address.url, "machine": None} | caller)
    else:
        say(_described(address, caller))


def _confirmed_token(client: Client, machine: str) -> str:
    """The machine's side of RFC 8628."""
    try:
        codes = client.submit("/login/code", machine=machine)
    except NotFound as refusal:
        raise Refused(
            f"{client.url} has no login. Give the address of the overview, of Signbook 0.2.0 or later."
        ) from refusal
    say(f"Open {codes['verification_uri_complete']}\nand confirm the code {codes['user_code']}")
    interval, deadline = codes["interval"], time.monotonic() + codes["expires_in"]
    with spinner("Waiting for you to confirm"):
        while time.monotonic() < deadline:
            time.sleep(interval)
            try:
                reply = client.submit(
                    "/login/token", grant_type=DEVICE_GRANT, device_code=codes["device_code"]
                )
            except Unavailable:
                reply = {"error": "slow_down"}
            match reply.get("error"):
                case None:
                    return str(reply["access_token"])
                case "slow_down":
                    interval += SLOW_DOWN_SECONDS
                case "authorization_pending":
                    pass
                case _:
                    raise Refused(
                        f"{reply['error_description']} Run `signbook login {client.url}` to try again."
                    )
    raise Refused(f"The code has expired. Run `signbook login {client.url}` to try again.")


def _caller(address: Address) -> dict[str, Any]:
    return dict(Client.of(address, timeout=TIMEOUT_SECONDS).call("GET", "/me"))


def _described(address: Address, caller: dict[str, Any]) -> str:
    how = f"from {caller['machine']['name']}" if "machine" in caller else f"with the role {caller['role']}"
    return f"{address.url} as {caller['name']}, {how}"


def _offer_hook(yes: bool) -> None:
    is_wanted = {Agent.CLAUDE: not has_managed_plugin(), Agent.CODEX: codex_home().is_dir()}
    files = (SettingsFile.of_user(agent) for agent in is_wanted if is_wanted[agent])
    lacking = [file for file in files if file.missing_events and not file.enables_plugin]
    if lacking:
        say("\nThe hook gives agents the team's fixes, and reports sessions of connected repositories only.")
    for file in lacking:
        if yes or click.confirm(f"Install it for all your projects, in {file.path}?", default=True):
            install_in(file)


def _offer_import(address: Address, yes: bool) -> None:
    preview = Preview()
    importer = Importer(Server(Client.of(address)), Options(), instead_of_sending=preview.add)
    with spinner("Reading your earlier sessions"):
        summary = importer.run(usual_folders())
    if elsewhere := sum(map(len, summary.left_over.values())):
        say(f"\nOf {count(elsewhere, 'session')} in projects that are not connected, nothing is sent.")
    if not preview.repositories:
        return
    say("\nThis would be sent of your earlier sessions. It holds no prompt, reply or file's contents.\n")
    preview.show(with_failures=False)
    while not yes and (answer := _ask_to_send()) != "yes":
        if answer == "no":
            say("Nothing was sent. `signbook import` does it later.")
            return
        preview.show()
    click.get_current_context().invoke(import_transcripts)


def _ask_to_send() -> str:
    answers = click.Choice(["yes", "no", "show"], case_sensitive=False)
    return str(click.prompt("Send it, or first show each failure's text?", type=answers, default="yes"))
