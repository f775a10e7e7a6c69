"""Follows a failure through the calls after it, to find the one that did the same thing and worked.

Says in a sentence what fixed a failure.
"""

import re
from functools import lru_cache
from typing import Any

from msgspec import Struct

from learnings.agents.client.failures import changes, excerpts, likeness
from learnings.agents.client.failures.causes import Cause, diagnose
from learnings.agents.client.failures.changes import Change, How
from learnings.agents.client.readers.events import Call, CallResult
from learnings.agents.protocol import FORMATTING, TEXT_CHARS, FailureReport, Fix, Kind
from learnings.privacy import shell
from learnings.privacy.output import plain

# How many calls later a success still counts. A red check takes many edits; a slip is mended at once.
PATIENCE = {Kind.REAL: 8, Kind.CHECK: 30}
MAX_BETWEEN = 5
DEFAULT_TIMEOUT_MS = 120_000
TROUBLE = re.compile(
    r"^\W{0,4}(?:error\b|fatal\b|fail|panic|traceback|usage:|npm err|\w+(?:Error|Exception):)"
    r"|\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|\berror(?: TS\d+|\[\w+\])?:",
    re.I | re.M,
)


class Attempt(Struct):
    """A call after a failure."""

    call: Call
    result: CallResult
    root: str
    at: int | None
    failure: FailureReport | None
    """Its own, flagged or not."""
    arguments: dict[str, Any]
    _excerpt: str | None = None

    @property
    def command(self) -> str:
        """Its excerpt, so that it compares with a failure's. Many calls never need one."""
        if self._excerpt is None:
            self._excerpt = excerpts.call_excerpt(self.call.tool, self.arguments, self.root)
        return self._excerpt

    @property
    def is_red_check(self) -> bool:
        return self.failure is not None and self.failure.kind == Kind.CHECK

    @property
    def is_clean(self) -> bool:
        """A pipe hides the exit code, and a command in the background has none yet."""
        output = self.result.text
        if self.arguments.get("run_in_background") or output.startswith("Command running in background"):
            return False
        if self.failure or not shell.hides_exit_code(self.command):
            return self.failure is None
        ends = plain(output[:1500] + "\n" + output[-1500:])
        return not TROUBLE.search(ends) and diagnose(ends).cause is None


class Watch(Struct):
    """A failure whose fix may be yet to come. It holds only excerpts, as it is saved between reads."""

    failure: FailureReport
    session: str
    message: str
    calls: int = 0
    ran: list[str] = []
    edited: list[str] = []

    @property
    def expired(self) -> bool:
        return self.failure.fix is not None or self.calls >= PATIENCE[self.failure.kind]

    def see(self, attempt: Attempt) -> None:
        """Sets the failure's fix if `attempt` is it."""
        if attempt.call.message == self.message or attempt.call.line < self.failure.position:
            return  # It was sent before the agent saw the error.
        tool, worked = attempt.call.tool, attempt.failure is None
        self.calls += worked
        if tool == self.failure.tool and tool in excerpts.SHELL_TOOLS:
            self.failure.fix = self._shell_fix(attempt)
        elif worked and tool in excerpts.FILE_TOOLS and self.failure.tool in excerpts.FILE_TOOLS:
            self.failure.fix = self._file_fix(attempt)
        fix = self.failure.fix
        if fix and fix.how == "changed" and fix.explained and diagnose(self.failure.error).cause:
            self.failure.kind = Kind.REAL  # A check that passes once it is called properly was never red.
        if worked and tool in excerpts.EDITING_TOOLS:
            _note(self.edited, attempt.command)
        elif (
            tool in excerpts.SHELL_TOOLS and (worked or attempt.is_red_check) and len(self.ran) < MAX_BETWEEN
        ):
            _note(self.ran, attempt.command if _changes_something(attempt.command) else "")

    def _shell_fix(self, attempt: Attempt) -> Fix | None:
        change = changes.compare(self.failure.command, self.failure.error, attempt.command)
        if change is None or _is_silenced(change.worked, attempt.command):
            return None
        if change.how is How.UNCHANGED:
            change = self._unseen_change(attempt, change)
        # A check that could not start, and now runs and is red, was called properly.
        has_started = attempt.is_red_check and change.explained and self.failure.kind == Kind.REAL
        if not (has_started or attempt.is_clean):
            return None
        if change.how is How.UNCHANGED or (self.edited and not change.explained):
            return self._unchanged(attempt)
        old, new = change.old[:TEXT_CHARS], change.new[:TEXT_CHARS]
        return Fix("changed", attempt.command, old, new, explained=change.explained, at=attempt.at)

    def _unseen_change(self, attempt: Attempt, same: Change) -> Change:
        """What outlines do not show: a longer timeout, or a path that is now absolute."""
        found, timeout = diagnose(self.failure.error), attempt.arguments.get("timeout")
        if found.cause is Cause.TIMEOUT and isinstance(timeout, int) and timeout > DEFAULT_TIMEOUT_MS:
            return Change(How.ARGUMENTS, same.worked, new=f"timeout: {timeout}", explained=True)
        if found.subject and f"{attempt.root}/{found.subject}" in str(attempt.arguments.get("command")):
            if found.cause is Cause.MISSING_FOLDER:
                return Change(
                    How.FOLDER, same.worked, f"cd {found.subject}", f"cd <project>/{found.subject}", True
                )
            return Change(How.ARGUMENTS, same.worked, found.subject, f"<project>/{found.subject}")
        return same

    def _unchanged(self, attempt: Attempt) -> Fix | None:
        if self.edited and not (self.ran and any(one.rule == FORMATTING for one in self.failure.findings)):
            return Fix("edited", attempt.command, between=tuple(self.edited), at=attempt.at)
        if self.ran:
            named = [command for command in self.ran if _answers(self.failure.error, command)]
            between = tuple(named or self.ran)
            return Fix("prepared", attempt.command, between=between, explained=bool(named), at=attempt.at)
        if shell.GAP in attempt.command:
            return None  # The difference may be in the part that was left out.
        return Fix("repeated", attempt.command, at=attempt.at)

    def _file_fix(self, attempt: Attempt) -> Fix | None:
        path, cause = self.failure.command, diagnose(self.failure.error).cause
        if attempt.command != path or attempt.call.tool != self.failure.tool:
            if (
                cause is Cause.MISSING_PATH
                and path != attempt.command
                and likeness.same_file(path, attempt.command)
            ):
                return Fix("changed", attempt.command, path, attempt.command, explained=True, at=attempt.at)
            return None
        if cause is Cause.TOO_LARGE:
            return Fix("changed", path, new="offset and limit", explained=True, at=attempt.at)
        if attempt.call.tool in excerpts.EDITING_TOOLS:
            return Fix("repeated", path, at=attempt.at)
        return self._unchanged(attempt) if attempt.call.tool == "Read" else None


def _is_silenced(step: shell.Step, command: str) -> bool:
    """Whether the step could have failed again with nothing to show for it."""
    hides_errors = any(word.startswith(("2>/dev", "2> /dev", "&>")) for word in step.tidying)
    return hides_errors and shell.hides_exit_code(command)


@lru_cache(maxsize=512)
def _changes_something(command: str) -> bool:
    return any(not step.only_looks for step in shell.steps(command))


def _answers(error: str, command: str) -> bool:
    """Whether the error asked for `command`, or for what it installs."""
    found = diagnose(error)
    if found.cause in (Cause.MISSING_COMMAND, Cause.MISSING_MODULE):
        return changes.installs(command)
    if found.cause is Cause.NOT_EXECUTABLE:
        return "chmod" in command
    return any(" " in step.name and step.name in error for step in shell.work(command))


def _note(seen: list[str], item: str) -> None:
    if item and item not in seen and len(seen) < MAX_BETWEEN:
        seen.append(item)


def describe_fix(failure: FailureReport) -> str:
    """Markdown, or nothing if no retry was matched."""
    fix = failure.fix
    if fix is None:
        return ""
    between = ", ".join(map(_code, fix.between))
    if fix.how == "edited":
        return f"Edited {between}, and the call then worked."
    if fix.how == "prepared":
        return f"Ran {between}, and the call then worked."
    if fix.how == "repeated":
        is_edit = failure.tool in excerpts.EDITING_TOOLS
        return f"Changed {_code(fix.command)} at a second try." if is_edit else "The same call worked later."
    old, new = (_code(words.removesuffix(" &&")) for words in (fix.old, fix.new))
    change = (
        f"Replaced {old} with {new}"
        if fix.old and fix.new
        else f"Added {new}"
        if fix.new
        else f"Dropped {old}"
    )
    return f"{change}: {_code(fix.command)}" if failure.tool in excerpts.SHELL_TOOLS else f"{change}."


def _code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
