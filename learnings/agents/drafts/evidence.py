"""What lessons are drawn from: a repository's failures across sessions, and what else is known of it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from learnings.agents.client.failures import blame, changes, excerpts, successes
from learnings.agents.client.failures.causes import Cause, Diagnosis, diagnose
from learnings.agents.client.failures.changes import Change
from learnings.agents.protocol import FailureReport, Kind
from learnings.privacy import shell
from learnings.privacy.shell import GAP, Step

Key = TypeVar("Key", bound=Hashable)
OUTSIDE_THE_PROJECT = re.compile(r"[/~$]|[A-Za-z]:|\.\.")
COMMIT_RULE = re.compile(r"^✖ +(.+) \[((?:type|scope|subject|header|body|footer)-[a-z-]+)\]$", re.M)
LOCK_FILES = {
    "npm": "package-lock.json",
    "pnpm": "pnpm-lock.yaml",
    "yarn": "yarn.lock",
    "bun": "bun.lock",
    "uv": "uv.lock",
}


def may_teach(failure: FailureReport) -> bool:
    """Whether any lesson could rest on it. The others are never read again."""
    if failure.kind == Kind.CHECK:
        return bool(failure.findings or COMMIT_RULE.search(failure.error)) or (
            failure.fix is not None and failure.fix.how in ("changed", "prepared")
        )
    was_mended = failure.tool in excerpts.SHELL_TOOLS and failure.fix is not None
    return failure.kind == Kind.REAL and (was_mended or diagnose(failure.error).cause is not None)


@dataclass(eq=False)
class Mistake:
    """A stored failure, with what can be told from it."""

    failure: FailureReport
    session: str
    at: int
    pattern: int | None = None

    @cached_property
    def found(self) -> Diagnosis:
        return diagnose(self.failure.error)

    @property
    def cause(self) -> Cause | None:
        return self.found.cause if self.failure.kind == Kind.REAL else None

    @property
    def is_shell(self) -> bool:
        return self.failure.tool in excerpts.SHELL_TOOLS

    @cached_property
    def step(self) -> Step:
        """The step that failed. It has no words if that is not known."""
        failure = self.failure
        return (blame.failed_step(failure.command, failure.error) if self.is_shell else None) or Step(())

    @cached_property
    def change(self) -> Change | None:
        """Worked out again here, since an older hook matched its fixes less strictly."""
        failure, fix = self.failure, self.failure.fix
        if not (self.is_shell and fix and fix.how == "changed"):
            return None
        return changes.compare(failure.command, failure.error, fix.command)

    @cached_property
    def folder(self) -> str:
        """Where the step ran. Empty for the project's root, and if it is not known."""
        moves = (
            step.call[1]
            for step in shell.steps(self.failure.command)
            if step.call[:1] == ("cd",) and step.call[1:]
        )
        return project_path(next(moves, self.failure.folder))


class Mistakes(list[Mistake]):
    """Failures that have something in common, the oldest first."""

    @property
    def sessions(self) -> set[str]:
        return {mistake.session for mistake in self}

    @property
    def recurs(self) -> bool:
        return len(self.sessions) > 1

    def by(self, key: Callable[[Mistake], Key | None]) -> Iterator[tuple[Key, "Mistakes"]]:
        """Groups by `key`, those with the most sessions first. A mistake with an empty key is left out."""
        groups: defaultdict[Key, Mistakes] = defaultdict(Mistakes)
        for mistake in self:
            if (value := key(mistake)) and GAP not in str(value):
                groups[value].append(mistake)
        return iter(sorted(groups.items(), key=lambda item: -len(item[1].sessions)))

    def commonest(self, key: Callable[[Mistake], Key | None]) -> "tuple[Key | None, Mistakes]":
        """The value of `key` that the most sessions agree on, and their mistakes."""
        return next(self.by(key), (None, Mistakes()))

    def caused_by(self, *causes: Cause | None) -> "Mistakes":
        return Mistakes(mistake for mistake in self if mistake.cause in causes)


class RuleLine(NamedTuple):
    """A line of an instruction file that no sign put there."""

    path: str
    line: int
    text: str


@dataclass
class Project:
    files: Collection[str] = ()
    """On the default branch. Empty if the repository has not been read."""
    default_branch: str = ""
    rules: Sequence[RuleLine] = ()
    successes: Mapping[str, Collection[int]] = field(default_factory=dict)
    """The checksums of what worked, by session."""
    sessions: int = 0
    scripts: Collection[tuple[str, str]] = ()
    """The folder and name of each script or target on the default branch."""

    def has(self, path: str) -> bool:
        return path in self._paths

    def ending_in(self, path: str) -> list[str]:
        """The files and folders that `path` would mean from some folder."""
        found = self._by_name.get(posixpath.basename(path), ())
        return [known for known in found if known == path or known.endswith(f"/{path}")]

    def prefers(self, manager: str, rival: str) -> bool:
        """Whether it has the lock file of one package manager, and not that of its rival."""
        ours, theirs = (name in LOCK_FILES and self.ending_in(LOCK_FILES[name]) for name in (manager, rival))
        return any({manager, rival} <= some for some in changes.RIVALS) and bool(ours) and not theirs

    def sessions_where_it_worked(self, *words: str) -> set[str]:
        mark = successes.checksum(*words)
        return {session for session, marks in self.successes.items() if mark in marks}

    def rules_naming(self, text: str) -> list[RuleLine]:
        naming = re.compile(rf"(?<![\w.-]){re.escape(text)}(?![\w:-]|\.\w)")
        return [rule for rule in self.rules if text in rule.text and naming.search(rule.text)]

    @cached_property
    def _paths(self) -> set[str]:
        paths = set(self.files)
        for path in self.files:
            while (path := posixpath.dirname(path)) and path not in paths:
                paths.add(path)
        return paths

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        named = defaultdict(list)
        for path in sorted(self._paths):
            named[posixpath.basename(path)].append(path)
        return named


def project_path(word: str) -> str:
    """A path in its plain form. Empty for the root itself, and for what is outside the project."""
    path = posixpath.normpath(word.strip("\"'").replace("\\", "/").removeprefix("<project>/"))
    return "" if path == "." or OUTSIDE_THE_PROJECT.match(path) else path


def oldest_first(mistakes: Iterable[Mistake]) -> Mistakes:
    return Mistakes(sorted(mistakes, key=lambda mistake: (mistake.at, mistake.failure.key)))
