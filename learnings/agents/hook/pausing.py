"""A pause waits for the end of the batch of tool calls, the one place where a hook can stop the agent."""

from learnings.agents.hook.address import Address
from learnings.agents.hook.events import Event


def ask_for_pause(event: Event, reason: str) -> None:
    event.notes.write(_note(event), reason)


def pause_if_due(event: Event, address: Address) -> dict[str, object] | None:
    reason = event.notes.take(_note(event))
    return {"continue": False, "stopReason": reason} if reason else None


def drop_pause(event: Event) -> None:
    """The turn has ended anyway, and the next one must not be stopped for it."""
    event.notes.take(_note(event))


def _note(event: Event) -> str:
    """Subagents run side by side, and only the one that is failing should stop."""
    return f"pause {event.text('agent_id')}"
