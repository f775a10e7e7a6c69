"""What a reader makes of an agent's files. Failures, cost and drafts know these, and no agent's format."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from learnings.agents.protocol import MessageReport, ResultReport

MAIN_THREAD = ""


class Place(Struct, gc=False):
    """The session, folder, branch and time of the events that follow."""

    session: str
    folder: str = ""
    branch: str = ""
    at: int | None = None
    headless: bool = False
    line: int = 0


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
        value = _decode(self.input)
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


class RunEnded(Struct, gc=False):
    refused_calls: list[str]


class PullRequestLink(Struct, gc=False):
    repository: str
    number: str


Event = Place | MessageReport | ResultReport | Call | CallResult | Turn | RunEnded | PullRequestLink


def text_of(content: Raw) -> str:
    value = _decode(content)
    if isinstance(value, list):
        return "\n".join(str(part.get("text", "") if isinstance(part, dict) else part) for part in value)
    return value if isinstance(value, str) else ""


def _decode(raw: Raw) -> Any:
    try:
        return msgspec.json.decode(raw)
    except UnicodeDecodeError:
        return msgspec.json.decode(bytes(raw).decode("cp1252", "replace"))
    except msgspec.DecodeError:  # A number too large for any type.
        return None
