"""Shows a person what an import would send: its numbers in sum, and each distinct failure in full."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from core.terminal import say
from core.text.wording import count
from learnings.agents.protocol import FailureReport, Upload


@dataclass
class Preview:
    """Of one repository."""

    sessions: set[str] = field(default_factory=set)
    messages: int = 0
    models: set[str] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)
    failures: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each one's lines, by its tool call."""

    def add(self, upload: Upload) -> None:
        for session in upload.sessions:
            self.sessions.add(session.key)
            self.messages += len(session.messages)
            self.models.update(message.model for message in session.messages)
            self.branches.update([session.branch], (message.branch for message in session.messages))
            self.failures |= {failure.key: tuple(_lines(failure)) for failure in session.failures}

    def show(self, repository: str) -> None:
        say(f"{repository}: {count(len(self.sessions), 'session')}")
        say(f"  Usage:     the ids, times and token counts of {count(self.messages, 'message')}")
        say(f"  Models:    {', '.join(sorted(self.models)) or 'none'}")
        say(f"  Branches:  {', '.join(sorted(filter(None, self.branches))) or 'none'}")
        say(f"  Failures:  {len(self.failures):,}")
        for (first, *rest), times in Counter(self.failures.values()).most_common():
            say("")
            say(f"  {first}" + (f"  ({times:,} times)" if times > 1 else ""))
            for line in rest:
                say(f"      {line}")
        say("")


@contextmanager
def printed_preview() -> Iterator[Callable[[str, Upload], None]]:
    """Collects the uploads that it is given, and prints their preview at the end."""
    previews: defaultdict[str, Preview] = defaultdict(Preview)
    yield lambda repository, upload: previews[repository].add(upload)
    for repository, preview in sorted(previews.items()):
        preview.show(repository)


def _lines(failure: FailureReport) -> Iterator[str]:
    yield f"{failure.tool or 'Unknown tool'}: {failure.command}".removesuffix(": ")
    yield from failure.error.splitlines()
    if fix := failure.fix:
        yield from (f"-> then: {step}" for step in fix.between)
        yield f"-> worked: {'the same call' if fix.command == failure.command else fix.command}"
