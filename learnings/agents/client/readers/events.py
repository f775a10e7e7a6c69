"""What a reader makes of an agent's files. Failures, cost and drafts know these, and no agent's format."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from msgspec import Raw, Struct

from learnings.agents.protocol import MAX_TIME, Agent, MessageReport, ResultReport

MAIN_THREAD = ""
UNKNOWN_MODEL = "unknown"
MODEL_CHARS = 150
NOTHING = Raw(b"null")
INTERRUPTION = "[Request interrupted by user"
"""Starts the turn that stands for the person's pressing Escape."""


class Place(Struct, gc=False):
    """The session, folder, branch and time of the events that follow."""

    session: str
    folder: str = ""
    branch: str = ""
    at: int | None = None
    headless: bool = False
    line: int = 0
    agent: Agent = Agent.CLAUDE
    slug: str = ""
    """The `team/app` of the folder's git remote, if the agent noted it, for when the folder is gone."""


class Call(Struct, gc=False):
    """A tool call. Tools and arguments go by Claude Code's names, such as `Bash` and `command`."""

    key: str
    tool: str
    input: Raw
    """JSON. Inputs and results are most of a transcript, so they stay undecoded until they are needed."""
    message: str
    """The key of the message that made it."""
    line: int
    folder: str = ""
    """Where the shell was."""

    @property
    def arguments(self) -> dict[str, Any]:
        value = decode_raw(self.input)
        return value if isinstance(value, dict) else {}


class CallResult(Struct, gc=False):
    call: str
    content: Raw
    """JSON: a string, or a list of blocks that have a `text`."""
    flagged: bool
    """Whether the agent's program marked it as an error."""
    thread: str = MAIN_THREAD

    @property
    def text(self) -> str:
        return text_of(self.content)


class Turn(Struct, gc=False):
    """What the person typed. It is never part of a session's report."""

    text: str


class Compaction(Struct, gc=False):
    """The thread's context was replaced by a summary."""

    thread: str = MAIN_THREAD


class Title(Struct, gc=False):
    """What the agent calls a session. It comes from a prompt, so it is in no report unless a person asks."""

    session: str
    text: str


class RunEnded(Struct, gc=False):
    refused_calls: list[str]


class PullRequestLink(Struct, gc=False):
    repository: str
    number: str


Event = (
    Place
    | MessageReport
    | ResultReport
    | Call
    | CallResult
    | Turn
    | Compaction
    | Title
    | RunEnded
    | PullRequestLink
)


def text_of(content: Raw) -> str:
    value = decode_raw(content)
    if isinstance(value, list):
        return "\n".join(str(part.get("text", "") if isinstance(part, dict) else part) for part in value)
    return value if isinstance(value, str) else ""


def decode_raw(raw: Raw) -> Any:
    try:
        return msgspec.json.decode(raw)
    except UnicodeDecodeError:
        return msgspec.json.decode(bytes(raw).decode("cp1252", "replace"))
    except msgspec.DecodeError:  # A number too large for any type.
        return None


def seconds(timestamp: str | float) -> int | None:
    if isinstance(timestamp, str):
        try:
            moment = datetime.fromisoformat(timestamp)
        except ValueError:
            return None
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    else:
        seconds = timestamp if timestamp < MAX_TIME else timestamp / 1000
    return int(seconds) if 0 < seconds < MAX_TIME else None
