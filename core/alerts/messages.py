"""What an alert says, whichever way it travels."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.text.hidden import one_line
from core.text.redaction import redact
from core.text.wording import shortened

LONGEST_LINE = 500
MOST_LINES = 40


@dataclass(frozen=True)
class Message:
    """Plain text only, since names and errors in it come from repositories and agents."""

    title: str
    lines: Sequence[str] = ()
    path: str = "/"
    """The page that says more."""
    repository: str = ""
    """Empty if it is about several."""

    def tidied(self) -> "Message":
        lines = [_tidy(line) for line in self.lines if line.strip()]
        if len(lines) > MOST_LINES:
            lines[MOST_LINES - 1 :] = [f"And {len(lines) - MOST_LINES + 1} more lines."]
        return Message(_tidy(self.title), lines, self.path, self.repository)


def _tidy(text: str) -> str:
    return shortened(one_line(redact(text)), LONGEST_LINE)
