"""What waits to be sent: a file for each parcel, already redacted, and a process that sends them."""

import json
import os
import sys
import time
from pathlib import Path
from typing import Any, Literal, NamedTuple

from core.home import data_folder
from learnings.agents.client.address import Address
from learnings.agents.client.hook import folder
from learnings.agents.client.hook.events import HookEvent, file_name

MOST_PARCELS = 1000
LARGEST_PARCEL = 64 * 1024

Content = Literal["failure", "hit", "loaded", "transcript"]


class Parcel(NamedTuple):
    """One thing to send, kept as one file."""

    url: str
    """It goes to this server only."""
    repository: str
    """Empty if it is still to be found from `root`."""
    root: str
    session: str
    content: Content
    body: Any


def add(event: HookEvent, address: Address, content: Content, body: object, *, replacing: str = "") -> None:
    keep(pack(event, address, content, body), replacing=replacing)


def pack(event: HookEvent, address: Address, content: Content, body: object) -> Parcel:
    repository = os.environ.get("SIGNBOOK_REPO", "").strip()
    return Parcel(address.url, repository, event.root, event.session, content, body)


def keep(parcel: Parcel, *, replacing: str = "") -> None:
    """An earlier parcel with the same `replacing` is dropped. So is the oldest, once the spool is full."""
    text = json.dumps(parcel._asdict())
    if len(text) > LARGEST_PARCEL:
        raise ValueError(f"The {parcel.content} parcel is over {LARGEST_PARCEL:,} bytes, and was not kept.")
    ending = f".{file_name(replacing)}.json" if replacing else ".json"
    earlier = waiting()
    folder.write(folder.path("spool", f"{time.time_ns():020}-{os.getpid()}{ending}"), text)
    replaced = [file for file in earlier if replacing and file.name.endswith(ending)]
    for file in replaced or earlier[: max(0, len(earlier) + 1 - MOST_PARCELS)]:
        file.unlink(missing_ok=True)


def waiting() -> list[Path]:
    """The oldest first."""
    return sorted(folder.path("spool").glob("*.json"), key=lambda file: file.name)


def read(file: Path) -> Parcel | None:
    try:
        return Parcel(**json.loads(folder.read(file)))
    except (ValueError, TypeError):
        return None


def send_in_background() -> None:
    """The sender outlives the hook and the session, and holds none of their pipes."""
    import subprocess

    subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.sender"],
        cwd=folder.path(),  # It must not hold the project's folder open.
        env=os.environ | {"SIGNBOOK_HOME": str(data_folder())},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        # On Windows. With no console at all, each git that it runs would open a window.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
