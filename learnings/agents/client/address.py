"""Which server to talk to: the environment's, or the one that `signbook hook install` saved."""

import json
import os
from typing import NamedTuple

from learnings.agents.client.hook import folder

SAVED = "server.json"
NOT_SET = "No server is set. Run `signbook hook install --url URL`, or set SIGNBOOK_URL and SIGNBOOK_TOKEN."


class Address(NamedTuple):
    url: str
    token: str

    def __repr__(self) -> str:
        return self.url


def find_address() -> Address | None:
    """A project's settings can set SIGNBOOK_URL, so the saved token goes to the saved server and no other."""
    url = os.environ.get("SIGNBOOK_URL", "").strip().rstrip("/")
    token = os.environ.get("SIGNBOOK_TOKEN", "").strip()
    saved = saved_address()
    if saved and url in ("", saved.url):
        return Address(saved.url, token or saved.token)
    return Address(url, token) if url else None


def saved_address() -> Address | None:
    try:
        saved = json.loads(folder.read(folder.path(SAVED)))
        return Address(str(saved["url"]), str(saved["token"]))
    except (ValueError, LookupError, TypeError):
        return None


def save_address(address: Address) -> None:
    folder.write(folder.path(SAVED), json.dumps(address._asdict()))


def forget_address() -> None:
    folder.path(SAVED).unlink(missing_ok=True)
