"""The guards of each checkout, as the server last gave them. Its sessions share one copy."""

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from core.errors import Refused
from learnings.agents.client.address import Address
from learnings.agents.client.hook import folder
from learnings.agents.client.hook.events import HookEvent, file_name

if TYPE_CHECKING:
    from learnings.agents.client.server import Client

COPIES = "guards"


def read(event: HookEvent, address: Address) -> dict[str, Any] | None:
    """The answer of `/hook/guards`. None if the checkout has no guard."""
    copy: dict[str, Any] | None = json.loads(folder.read(_file(address.url, _place(event))) or "null")
    return copy


def fetch(event: HookEvent, address: Address) -> None:
    """Refreshes the copy while the agent waits. If the server is away, the last copy stands."""
    from learnings.agents.client.hook.asking import ask_server  # Deciding must not wait for this import.

    try:
        ask_server(event, address, lambda client, repository: refresh(client, repository, _place(event)))
    except Refused as refusal:
        folder.note_problem(refusal)


def refresh(client: "Client", repository: str, place: str) -> None:
    """`place` is SIGNBOOK_REPO, or else the session's folder. `repository` is empty if none is connected."""
    from learnings.agents.client.server import route

    file = _file(client.url, place)
    if repository and (copy := client.call("GET", route(repository, "/hook/guards")))["guards"]:
        folder.write(file, json.dumps(copy))
    else:
        file.unlink(missing_ok=True)


def _place(event: HookEvent) -> str:
    return os.environ.get("SIGNBOOK_REPO", "").strip() or event.root


def _file(url: str, place: str) -> Path:
    return folder.path(COPIES, f"{file_name(f'{place} {url}')}.json")
