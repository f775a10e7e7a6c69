"""Revokes this machine's personal token, when a command forgets it or saves another in its place."""

from collections.abc import Iterator
from contextlib import contextmanager

from core.errors import Refused
from core.terminal import warn
from learnings.agents.client.address import saved_address
from learnings.agents.client.server import Client, TokenRefused

TIMEOUT_SECONDS = 20


@contextmanager
def ending_login() -> Iterator[bool]:
    """Yields whether there is a login, and revokes its token once the block has replaced it."""
    earlier = saved_address(only_personal=True)
    yield earlier is not None
    if earlier is None or saved_address() == earlier:
        return
    try:
        client = Client.of(earlier, timeout=TIMEOUT_SECONDS)
        client.call("DELETE", f"/machines/{client.call('GET', '/me')['machine']['id']}")
    except TokenRefused:
        pass  # It has been revoked already.
    except Refused as refusal:
        warn(f"The old token could not be revoked. Do that at {earlier.url}/machines/. {refusal}")
