"""Notes which signs a session has. Files are read now, as the checkout may change a moment later."""

from pathlib import Path

from learnings.agents.hook import spool
from learnings.agents.hook.address import Address
from learnings.agents.hook.events import Event
from learnings.agents.hook.markers import Checkout


def note_start(event: Event, address: Address) -> None:
    if not event.notes.read("root"):
        event.notes.write("root", event.text("cwd") or event.root)
    checkout = Checkout(event.root)
    loaded = checkout.describe(checkout.loaded_at_launch())
    spool.add(event, address, "loaded", loaded | {"from_start": True})
    spool.send_in_background()


def note_file(event: Event, address: Address) -> None:
    """It goes along with the upload at the end of the turn."""
    loaded = Checkout(event.root).describe([Path(event.root, event.text("file_path"))])
    if loaded["files"]:
        replacing = f"{event.session} {event.text('file_path')} {loaded}"
        spool.add(event, address, "loaded", loaded, replacing=replacing)
