"""Which server to talk to: the environment's, or the one that `login` or `hook install --url` saved."""

import json
import os
import re
from typing import NamedTuple

from core.errors import Refused
from learnings.agents.client.hook import folder

SAVED = "server.json"
NOT_SET = "No server is set. Run `signbook login URL`, or set SIGNBOOK_URL and SIGNBOOK_TOKEN."


class Address(NamedTuple):
    url: str
    token: str

    def __repr__(self) -> str:
        return self.url

    @property
    def is_on_this_machine(self) -> bool:
        return re.match(r"https?://(localhost|127(\.\d+){3}|\[::1\])([:/]|$)", self.url) is not None


def find_address(*, only_personal: bool = False) -> Address | None:
    """A project's settings can set SIGNBOOK_URL, so the saved token goes to the saved server and no other."""
    url = os.environ.get("SIGNBOOK_URL", "").strip()
    token = os.environ.get("SIGNBOOK_TOKEN", "").strip()
    saved = saved_address(only_personal=only_personal)
    if saved and url.rstrip("/") in ("", saved.url):
        return Address(saved.url, token or saved.token)
    return Address(url.rstrip("/"), token) if url else None


def require_address() -> Address:
    if address := find_address():
        return address
    raise Refused(NOT_SET)


def address_for_import() -> Address | None:
    """The server of SIGNBOOK_URL or of `signbook login`. None means this machine's database."""
    return find_address(only_personal=True)


def saved_address(*, only_personal: bool = False) -> Address | None:
    try:
        saved = json.loads(folder.read(folder.path(SAVED)))
        address = Address(str(saved["url"]), str(saved["token"]))
    except (ValueError, LookupError, TypeError):
        return None
    return address if saved.get("personal") or not only_personal else None


def save_address(address: Address, *, personal: bool = False) -> None:
    folder.write(folder.path(SAVED), json.dumps({**address._asdict(), "personal": personal}))


def forget_address() -> None:
    folder.path(SAVED).unlink(missing_ok=True)
