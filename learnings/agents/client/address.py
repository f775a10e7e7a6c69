"""Which server to talk to: the environment's, or the one that `signbook hook install` saved."""

import json
import os
from typing import NamedTuple

from core.errors import Refused
from learnings.agents.client.hook import folder

SAVED = "server.json"
NOT_SET = "No server is set. Run `signbook hook install --url URL`, or set SIGNBOOK_URL and SIGNBOOK_TOKEN."


class Address(NamedTuple):
    url: str
    token: str

    def __repr__(self) -> str:
        return self.url


def find_address(*, use_saved: bool = True) -> Address | None:
    """A project's settings can set SIGNBOOK_URL, so the saved token goes to the saved server and no other."""
    url = os.environ.get("SIGNBOOK_URL", "").strip()
    token = os.environ.get("SIGNBOOK_TOKEN", "").strip()
    saved = _saved_address() if use_saved else None
    if saved and url.rstrip("/") in ("", saved.url):
        return Address(saved.url, token or saved.token)
    return Address(url.rstrip("/"), token) if url else None


def require_address() -> Address:
    if address := find_address():
        return address
    raise Refused(NOT_SET)


def address_for_import() -> Address | None:
    """An import goes to a server only if SIGNBOOK_URL names one, and else to this machine's database."""
    return find_address(use_saved=False)


def _saved_address() -> Address | None:
    try:
        saved = json.loads(folder.read(folder.path(SAVED)))
        return Address(str(saved["url"]), str(saved["token"]))
    except (ValueError, LookupError, TypeError):
        return None


def save_address(address: Address) -> None:
    folder.write(folder.path(SAVED), json.dumps(address._asdict()))


def forget_address() -> None:
    folder.path(SAVED).unlink(missing_ok=True)
