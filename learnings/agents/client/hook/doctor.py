"""Follows the hook's way from the settings file to the server, a step at a time."""

import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from core.errors import Refused
from core.text.wording import count
from learnings.agents.client.address import Address, require_address
from learnings.agents.client.homes import has_managed_plugin
from learnings.agents.client.hook import folder, spool
from learnings.agents.client.hook.asking import PATIENCE_SECONDS
from learnings.agents.client.hook.sender import send_spool
from learnings.agents.client.hook.settings_file import SettingsFile
from learnings.agents.client.repositories import find_repository
from learnings.agents.client.server import Client, route
from learnings.agents.protocol import Agent

TIMEOUT_SECONDS = 10
NOT_ON_PATH = "`signbook` is not on the PATH, so no agent can run it. Install it with pipx or uv tool."
NOT_INSTALLED = "Neither this project's settings nor yours have the hook. Unless managed settings bring it"
TRUST = (
    "Codex skips a hook without a word until you trust it: start `codex`, type /hooks, and trust Signbook's. "
    "A project's hook also needs the project to be trusted."
)


@dataclass(frozen=True)
class Checkpoint:
    step: str
    ok: bool | None
    """None for a remark."""
    detail: str


def examine(project: Path, agent: Agent | None) -> list[Checkpoint]:
    checkpoints = [*_installation(project, agent), _program()]
    try:
        checkpoints.extend(_way_to_server(project))
    except Refused as refusal:
        checkpoints.append(Checkpoint("server", False, str(refusal)))
    if problem := folder.read(folder.path(folder.LAST_PROBLEM)):
        checkpoints.append(Checkpoint("last problem", None, problem))
    return checkpoints


def check_token(address: Address) -> tuple[Client, str]:
    """Refuses a token that cannot record. Returns a client, and the token's name and role."""
    client = Client.of(address, timeout=TIMEOUT_SECONDS, pauses=())
    caller = client.call("GET", "/me")
    if caller["role"] == "viewer":
        raise Refused(f"{caller['name']} has the role viewer, and cannot record. Use an agent token.")
    return client, f"{caller['name']} ({caller['role']})"


def _installation(project: Path, agent: Agent | None) -> Iterator[Checkpoint]:
    """Unless an agent is named, each that has the hook is checked."""
    try:
        files = {
            one: [*SettingsFile.of_project(project, one), SettingsFile.of_user(one)]
            for one in ([agent] if agent else Agent)
        }
    except Refused as refusal:
        yield Checkpoint("settings", False, str(refusal))
        return
    in_use = [one for one in files if any(file.events or file.enables_plugin for file in files[one])]
    for one in in_use or [agent or Agent.CLAUDE]:
        yield _settings(files[one])
    if Agent.CODEX in in_use:
        ran = folder.read(folder.path(folder.RUN_BY_CODEX))
        yield Checkpoint("trust", True if ran else None, f"Codex last ran it at {ran}." if ran else TRUST)


def _settings(files: list[SettingsFile]) -> Checkpoint:
    """`files` are one agent's: the project's, and last the user's."""
    if any(file.settings.get("disableAllHooks") for file in files):
        return Checkpoint("settings", False, "`disableAllHooks` is set, so Claude Code runs no hook.")
    if enabling := next((file for file in files if file.enables_plugin), None):
        return Checkpoint("settings", True, f"The plugin, enabled in {enabling.path}")
    if files[0].agent is Agent.CLAUDE and has_managed_plugin():
        return Checkpoint("settings", True, "The plugin, installed by managed settings")
    best = min(files, key=lambda file: len(file.missing_events))
    install = "signbook hook install" + " --agent codex" * (best.agent is Agent.CODEX)
    if not best.events:
        return Checkpoint("settings", False, f"{NOT_INSTALLED}, run `{install} --user`.")
    if missing := best.missing_events:
        option = " --user" if best is files[-1] else "" if best is files[0] else " --local"
        return Checkpoint(
            "settings", False, f"{best.path} lacks {', '.join(missing)}. Run `{install}{option}`."
        )
    return Checkpoint("settings", True, str(best.path))


def _program() -> Checkpoint:
    found = shutil.which("signbook")
    return Checkpoint("program", bool(found), found or NOT_ON_PATH)


def _way_to_server(project: Path) -> Iterator[Checkpoint]:
    address = require_address()
    client, caller = check_token(address)
    yield Checkpoint("server", True, f"{address.url} as {caller}")
    yield _speed(client)
    yield _repository(client, project)
    yield _spool(address)


def _speed(client: Client) -> Checkpoint:
    start = time.monotonic()
    client.call("GET", "/me")
    seconds = time.monotonic() - start
    detail = f"It answered in {seconds * 1000:,.0f} ms. The hook waits {PATIENCE_SECONDS} s."
    return Checkpoint("speed", seconds < PATIENCE_SECONDS, detail)


def _repository(client: Client, project: Path) -> Checkpoint:
    try:
        name = find_repository(client, project)
        settings = client.call("GET", route(name, "/recorder"))
    except Refused as refusal:
        return Checkpoint("repository", False, str(refusal))
    action = "nothing" if settings["action"] == "off" else settings["hook_action"]
    return Checkpoint("repository", True, f"{name}; on a cascade: {action}")


def _spool(address: Address) -> Checkpoint:
    before = len(spool.waiting())
    send_spool(address)
    if left := len(spool.waiting()):
        return Checkpoint("spool", False, f"{count(left, 'parcel')} could not be sent.")
    return Checkpoint("spool", True, f"Sent {count(before, 'parcel')}." if before else "Nothing waits.")
