"""Asks the server something while the agent waits, and gives up after a moment."""

import os
import threading
from collections.abc import Callable
from typing import Any

from core.errors import Unavailable
from core.text.limits import limit
from learnings.agents.client.address import Address
from learnings.agents.client.hook.events import NOT_CONNECTED, HookEvent
from learnings.agents.client.server import Client

PATIENCE_SECONDS = limit("SIGNBOOK_HOOK_WAIT_SECONDS", 1)


def ask_server(event: HookEvent, address: Address, ask: Callable[[Client, str], Any]) -> Any:
    """Calls `ask` with a client and the repository's name, which is empty if the checkout is not connected.

    It runs in a thread, as a socket's timeout covers neither a name lookup nor a reply that trickles in.
    """
    outcomes: list[Any] = []

    def attempt() -> None:
        try:
            client = Client.of(address, timeout=PATIENCE_SECONDS, pauses=())
            outcomes.append(ask(client, _repository(client, event)))
        except Exception as error:
            outcomes.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
    if not outcomes:
        raise Unavailable(f"The server did not answer within {PATIENCE_SECONDS} s.")
    (outcome,) = outcomes
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _repository(client: Client, event: HookEvent) -> str:
    name = os.environ.get("SIGNBOOK_REPO", "").strip() or event.notes.read("repository")
    if not name:
        from learnings.agents.client.repositories import repository_of_folder  # Slow to import.

        name = repository_of_folder(client, event.root)
        event.notes.write("repository", name or NOT_CONNECTED)
    return "" if name == NOT_CONNECTED else name
