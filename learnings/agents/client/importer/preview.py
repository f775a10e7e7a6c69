"""What an import would send, laid out for a person to read."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from core.terminal import say
from core.text.wording import count
from learnings.agents.protocol import FailureReport, Upload


@dataclass
class RepositoryPreview:
    """What would be sent to one repository."""

    sessions: set[str] = field(default_factory=set)
    messages: int = 0
    checksums: int = 0
    models: set[str] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)
    titles: set[str] = field(default_factory=set)
    failures: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each one's lines, by its tool call."""

    def add(self, upload: Upload) -> None:
        for session in upload.sessions:
            self.sessions.add(session.key)
            self.messages += len(session.messages)
            self.checksums += len(session.successes)
            self.models.update(message.model for message in session.messages)
            self.branches.update([session.branch], (message.branch for message in session.messages))
            self.titles.update(filter(None, [session.title]))
            self.failures |= {failure.key: tuple(_lines(failure)) for failure in session.failures}

    def show(self, repository: str) -> None:
        say(f"{repository}: {count(len(self.sessions), 'session')}")
        say(f"  Usage:     the ids, times and token counts of {count(self.messages, 'message')}")
        say(f"  Models:    {', '.join(sorted(self.models)) or 'none'}")
        say(f"  Branches:  {', '.join(sorted(filter(None, self.branches))) or 'none'}")
        for title in sorted(self.titles):
            say(f"  Title:     {title}")
        say(f"  Worked:    {count(self.checksums, 'checksum')} of programs, subcommands and option names")
        say(f"  Failures:  {len(self.failures):,}")

    def show_failures(self) -> None:
        for (first, *rest), times in Counter(self.failures.values()).most_common():
            say("")
            say(f"  {first}" + (f"  ({times:,} times)" if times > 1 else ""))
            for line in rest:
                say(f"      {line}")


class Preview:
    def __init__(self) -> None:
        self.repositories: defaultdict[str, RepositoryPreview] = defaultdict(RepositoryPreview)

    def add(self, repository: str, upload: Upload) -> None:
        self.repositories[repository].add(upload)

    def show(self, *, with_failures: bool = True) -> None:
        for name, repository in sorted(self.repositories.items()):
            repository.show(name)
            if with_failures:
                repository.show_failures()
            say("")


def _lines(failure: FailureReport) -> Iterator[str]:
    yield f"{failure.tool or 'Unknown tool'}: {failure.command}".removesuffix(": ")
    if failure.folder:
        yield f"in {failure.folder}"
    yield from failure.error.splitlines()
    yield from (f"rule {found.rule}: {found.message}".removesuffix(": ") for found in failure.findings)
    if fix := failure.fix:
        yield from (f"-> then: {step}" for step in fix.between)
        yield f"-> worked: {'the same call' if fix.command == failure.command else fix.command}"
