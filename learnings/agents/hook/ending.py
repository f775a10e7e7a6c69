"""Has the transcript uploaded as a turn or a session ends. It never answers: that can restart the agent."""

from pathlib import Path

from learnings.agents.hook import spool
from learnings.agents.hook.address import Address
from learnings.agents.hook.events import Event
from learnings.agents.hook.pausing import drop_pause


def upload_session(event: Event, address: Address) -> None:
    drop_pause(event)
    upload(event, address, event.text("transcript_path"))


def upload_subagent(event: Event, address: Address) -> None:
    upload(event, address, event.text("agent_transcript_path"))


def upload(event: Event, address: Address, transcript: str) -> None:
    if transcript:
        file = str(Path(transcript).expanduser().absolute())
        spool.add(event, address, "transcript", file, replacing=file)
    if spool.waiting():
        spool.send_in_background()
