"""Finds the failure in a shell call that ended well, as `missing-tool 2>&1 | tail` does.

A file, a log or a search can show any error. So a line counts only if it is about this very command.
"""

import re
from typing import Any

from learnings.agents.client.failures import blame, changes, classes, excerpts, likeness
from learnings.agents.client.failures.causes import Cause, diagnose
from learnings.agents.client.failures.signals import (
    CAUSE_WORDS,
    build_failed,
    ends_in_error,
    ends_of,
    is_red,
    looks_red,
    may_hide_failure,
    shows_crash,
)
from learnings.agents.protocol import FailureReport, Kind
from learnings.privacy import shell
from learnings.privacy.output import SHELL_SIGNATURE, plain, shows_other_text

LONGEST_LINE = 400
MOST_LINES = 6
CUTTERS = ("tail", "head", "tee", "cat")
UNSIGNED = re.compile(r"(?i)(?:error|fatal|npm (?:error|err!)|unknown|flag provided)\b|make(?:\[\d\])?: ")


def find(key: str, tool: str, arguments: dict[str, Any], output: str, root: str) -> FailureReport | None:
    command = str(arguments.get("command") or "")
    if tool not in excerpts.SHELL_TOOLS or not may_hide_failure(command, output):
        return None
    if not shell.hides_exit_code(command):
        return None
    text = plain(ends_of(output))
    own = next((line for line in _suspects(text) if _is_about(command, line[:LONGEST_LINE])), None)
    if own:
        # Lines that follow it give the usage or a suggestion. In a file's company they may be the file's.
        said = "\n".join(text[text.index(own) :].splitlines()[:MOST_LINES])
        failure = classes.describe(key, tool, arguments, f"Exit code 1\n{said}", root)
    elif shows_other_text(command):
        return None
    elif classes.runs_a_check(command):
        has_given_up = _has_given_up(command, text)
        if not (has_given_up or looks_red(text)):
            return None
        failure = classes.describe(key, tool, arguments, f"Exit code 1\n{output}", root)
        if not (has_given_up or failure.findings or is_red(text) or build_failed(text)):
            return None
    elif shows_crash(text) or _has_given_up(command, text):
        failure = classes.describe(key, tool, arguments, f"Exit code 1\n{text}", root)
    else:
        return None
    # It was classed as its flagged twin would be, but its exit code is not known.
    failure.error, failure.flagged = failure.error.removeprefix("Exit code 1").strip(), False
    return failure if failure.kind in (Kind.REAL, Kind.CHECK) and failure.error else None


def _has_given_up(command: str, text: str) -> bool:
    """Whether a command whose output is only cut short, as by `| tail`, ends with an error."""
    if not ends_in_error(text):
        return False
    is_only_cut = all(step.program in CUTTERS for step in shell.steps(command) if step.joint == "|")
    works = not any(
        step.only_looks or step.joint in ("||", "&") or "<<" in str(step) for step in shell.work(command)
    )
    return is_only_cut and works


def _suspects(text: str) -> list[str]:
    """The lines that may name a cause."""
    lower = text.lower()
    present = [word for word in CAUSE_WORDS if word in lower]
    lines = text.splitlines() if present else []
    return [line for line in lines if any(word in line[:LONGEST_LINE].lower() for word in present)]


def _starts(step: shell.Step, program: str) -> bool:
    """Also through a runner, or under a name with a version, as `python3` starts `python3.13`."""
    called = step.call[: 3 if changes.RUNNER.match(" ".join(step.call)) else 1]
    return likeness.without_version(program) in map(likeness.without_version, called)


def _is_about(command: str, line: str) -> bool:
    """Whether the shell or one of the command's programs says here that the command is wrong."""
    found, steps = diagnose(line), shell.steps(command)
    by_shell = SHELL_SIGNATURE.match(line) is not None
    if found.cause is Cause.MISSING_FOLDER:
        return by_shell and any(step.program == "cd" and found.subject in str(step) for step in steps)
    if found.cause in (Cause.MISSING_COMMAND, Cause.NOT_EXECUTABLE, Cause.UNQUOTED_GLOB):
        return by_shell and any(blame.blames(found, step) for step in steps)
    signer = re.match(r"(?:\S*/)?([\w.+-]+):? ", line)
    signed = [step for step in steps if signer and _starts(step, signer[1])]
    if found.cause is Cause.WRONG_FOLDER:
        return bool(signed or UNSIGNED.match(line)) and not shows_other_text(command)
    if found.cause in (None, Cause.TIMEOUT, Cause.TOO_LARGE, Cause.QUOTING):
        return False
    if not signed and UNSIGNED.match(line):
        # A search for an error finds a line that names the search's own words.
        signed = [step for step in steps if found.cause is Cause.UNKNOWN_OPTION or not step.only_looks]
    return any(blame.blames(found, step) for step in signed)
