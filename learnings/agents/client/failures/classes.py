"""Sorts a result that is flagged as an error into one of the four classes."""

import re
from functools import lru_cache
from typing import Any

from learnings.agents.client.failures import excerpts
from learnings.agents.client.failures.causes import Cause, diagnose
from learnings.agents.client.failures.findings import findings
from learnings.agents.client.failures.signals import STOPPED_BY_GUARD, is_red, was_stopped_by_guard
from learnings.agents.protocol import FailureReport, Kind
from learnings.privacy import shell
from learnings.privacy.lines import Scrubber
from learnings.privacy.output import plain, shows_other_text

# Each reason stands instead of the text, which can quote the person or another command.
INTERRUPTIONS = {
    "The person declined the call.": r"The user doesn't want to|User rejected|The user (?:declined|rejected)",
    "The call was interrupted.": (
        r"(?:Exit code \d+\s+)?\[?(?:Request interrupted|Interrupted by user|(?:Command|The operation) was "
        r"aborted|Tool (?:execution|use|call) (?:was )?(?:interrupted|cancell?ed))"
    ),
    "Cancelled because a parallel call failed.": r"Sibling tool call errored|Cancelled: parallel tool call",
}
NOTHING_FOUND = "A probe found nothing."
REFUSAL = re.compile(
    r"requires? (?:\w+ )?approval|requested permissions|contains multiple operations|was blocked\b|^blocked\b"
    r"|permission (?:to use|for this) .{0,2000}denied|denied by (?:your|the|a) |blocked by .{0,40}hook"
    r"|^\w+ToolUse:\S+ hook|^hook \S+ (?:denied|blocked)|cannot be statically analyzed|can hide arguments"
    r"|^(?:command )?contains |tool permission request failed|\bmay not (?:access|read|write|edit|run|use)\b",
    re.I | re.S,
)
COMMIT_CHECK = re.compile(r"pre-(?:commit|push)\b|husky|lint-staged|lefthook|hook id:|commit-msg", re.I)
CHECK_WORD = re.compile(
    r"(?:^|[-_:./#])(?:tests?|specs?|lint|build|check|checks|typecheck|verify|validate|compile|fmt|format|vet"
    r"|quality|ci|e2e|coverage|precommit|clippy|credo|dialyzer|analyze|audit)(?:$|[-_:.])"
    r"|(?:^|/)(?:pytest|unittest|tox|nox|jest|vitest|mocha|playwright|cypress|rspec|phpunit|phpstan|ctest|bats"
    r"|tsc|vue-tsc|mypy|pyright|ruff|flake8|pylint|black|eslint|prettier|biome|rubocop|shellcheck|swiftlint"
    r"|make|ninja|gcc|g\+\+|clang|rustc|javac|mvnw?|gradlew?|xcodebuild|pre-commit|py_compile)$"
)
PROBES = frozenset("grep egrep rg which type command test [ [[ diff cmp pgrep pkill lsof".split())  # noqa: SIM905
# With these the check never started, so the fault is in how it was called.
NEVER_RAN = frozenset(Cause) - {Cause.MISSING_PATH, Cause.MISSING_MODULE}


def describe(key: str, tool: str, arguments: dict[str, Any], output: str, root: str) -> FailureReport:
    """A failed call, classed and cut down to what may be sent. `root` is the session's folder."""
    if was_stopped_by_guard(output):  # It never ran, so nothing of it is sent.
        return FailureReport(key, Kind.IGNORED, tool, "", STOPPED_BY_GUARD)
    command = excerpts.call_excerpt(tool, arguments, root)
    text = plain(output).strip()
    for reason, wording in INTERRUPTIONS.items():
        if re.match(wording, text):
            return FailureReport(key, Kind.IGNORED, tool, command, reason)
    if not text.startswith("Exit code") and REFUSAL.search(text[:2500].partition("\n\n")[0]):
        return FailureReport(
            key, Kind.BLOCKED, tool, command, excerpts.refusal_excerpt(tool, arguments, text, root)
        )
    error = excerpts.error_excerpt(tool, arguments, output, root)
    kind = _shell_kind(command, error, text) if tool in excerpts.SHELL_TOOLS else Kind.REAL
    failure = FailureReport(key, kind, tool, command, NOTHING_FOUND if kind is Kind.IGNORED else error)
    if kind is Kind.CHECK and not shows_other_text(typed := str(arguments.get("command") or "")):
        failure.findings = findings(text, Scrubber(typed, command, root))
    return failure


def runs_a_check(command: str) -> bool:
    return any(map(is_check, shell.work(command)))


def _shell_kind(command: str, error: str, output: str) -> Kind:
    if _is_probe(command, error, output):
        return Kind.IGNORED
    ends = output[:2000] + "\n" + output[-2000:]
    found = diagnose(error)
    may_be_check = found.cause is None or (runs_a_check(command) and found.cause is not Cause.NOT_BUILT)
    if is_red(ends) and may_be_check and not all(step.only_looks for step in shell.work(command)):
        return Kind.CHECK
    if found.cause in NEVER_RAN or (found.subject and found.subject in command):
        return Kind.REAL
    if re.search(r"\bgit .*\b(?:commit|push)\b", command) and COMMIT_CHECK.search(ends):
        return Kind.CHECK
    return Kind.CHECK if runs_a_check(command) else Kind.REAL


def _is_probe(command: str, error: str, output: str) -> bool:
    """Whether the command asked a question, and its exit code is the answer "no"."""
    steps = [step for step in shell.steps(command) if step.program != "echo" and not step.is_setup]
    if not steps or not re.match(r"Exit code [12]\b|Error$|$", output):
        return False
    cause = diagnose(error).cause
    if (
        all(step.program in ("ls", "stat") or step.program in PROBES for step in steps)
        and cause is Cause.MISSING_PATH
    ):
        return any(step.program in ("ls", "stat") for step in steps)
    if cause is not None:
        return False
    silent = "\n" not in output
    if all(step.only_looks or step.program in PROBES for step in steps):
        answered = any(step.program in PROBES for step in steps) and not output.startswith("Exit code 2")
        return answered or silent or "2>/dev/null" in command
    return silent and steps[-1].program in PROBES


@lru_cache(maxsize=1024)
def is_check(step: shell.Step) -> bool:
    if step.only_looks or step.program in shell.HOUSEKEEPING or {"install", "add"} & set(step.call[:3]):
        return False
    words = [word for word in step.call if not word.startswith(("-", '"', "'", "/tmp/"))][:4]
    return step.name != "npm ci" and any(CHECK_WORD.search(word) for word in words)
