"""Tells the lines of one reply from the next reply, even behind a gateway that gives them all one id."""

from msgspec import Struct
from msgspec.structs import replace

from learnings.agents.reports import REPEATED, MessageReport


class Reply(Struct, gc=False):
    id: str
    first_line: str
    """The id of its first line, which copies of the reply keep."""
    request: str | None
    has_repeated_id: bool = False
    is_answered: bool = False
    parts: list[MessageReport] = []
    """As its latest line gave them: the message, then what is billed beside it."""

    @property
    def key(self) -> str:
        return f"{self.id[:100]}{REPEATED}{self.first_line[-60:]}" if self.has_repeated_id else self.id

    def reports(self) -> list[MessageReport]:
        if not self.has_repeated_id:
            return self.parts
        return [replace(part, key=self.key + part.key.removeprefix(self.id)) for part in self.parts]

    def is_followed_by(self, message: MessageReport, request: str | None) -> bool:
        """Whether a line with the same id starts another reply. Each reply reads more than the last."""
        last = self.parts[0]
        is_over = (self.is_answered or last.finished) and (request is None or request != self.request)
        return is_over and 0 != last.read != message.read != 0
