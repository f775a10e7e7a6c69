"""Pauses a session at the end of a batch of calls, and uploads its transcript as a turn ends."""

from pathlib import Path

from learnings.agents.client.address import Address
from learnings.agents.client.hook import spool
from learnings.agents.client.hook.events import HookEvent


def ask_for_pause(event: HookEvent, reason: str) -> None:
    event.notes.write(_note(event), reason)


def pause_if_due(event: HookEvent) -> dict[str, object] | None:
    reason = event.notes.take(_note(event))
    return {"continue": False, "stopReason": reason} if reason else None


def drop_pause(event: HookEvent) -> None:
    """The turn has ended anyway, and the next one must not be stopped for it."""
    event.notes.take(_note(event))


def _note(event: HookEvent) -> str:
    """Subagents run side by side, and only the one that is failing should stop."""
    return f"pause {event.text('agent_id')}"


def upload_session(event: HookEvent, address: Address) -> None:
    drop_pause(event)
    upload(event, address, event.text("transcript_path"))


def upload_subagent(event: HookEvent, address: Address) -> None:
    upload(event, address, event.text("agent_transcript_path"))


def upload(event: HookEvent, address: Address, transcript: str) -> None:
    if transcript:
        file = str(Path(transcript).expanduser().absolute())
        spool.add(event, address, "transcript", file, replacing=file)
    if spool.waiting():
        spool.send_in_background()
