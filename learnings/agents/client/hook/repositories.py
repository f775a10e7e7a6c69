"""Finds the connected repository that a checkout belongs to."""

import os
from pathlib import Path

from core.errors import Refused
from learnings.agents.client.hook.events import Event
from learnings.agents.client.server import Client

NONE = "/"
"""Noted for a session whose checkout is not connected. No repository can have this name."""


def repository_of_folder(client: Client, folder: str) -> str:
    """Empty if there is none. Remotes are compared here, so the server learns of no other project."""
    from learnings.agents.client.importer.destinations import Server
    from learnings.agents.client.repositories import identity, repository_of

    connected = {identity(url): name for name, url in Server(client).repositories().items()}
    return repository_of(folder, "", connected) or ""


def repository_of_session(client: Client, event: Event) -> str:
    """The sender has usually noted it by the time of the first failure."""
    name = os.environ.get("SIGNBOOK_REPO", "").strip() or event.notes.read("repository")
    if not name:
        name = repository_of_folder(client, event.root)
        event.notes.write("repository", name or NONE)
    return "" if name == NONE else name


def find_repository(client: Client, project: Path) -> str:
    if name := os.environ.get("SIGNBOOK_REPO", "").strip() or repository_of_folder(client, str(project)):
        return name
    raise Refused(
        f"No git remote of {project} is a repository that this token sees. Connect it, or set SIGNBOOK_REPO."
    )
