"""Quick tests for output that may hide a failure. The hook runs them often, so they import only `re`."""

import re

SHELL_TOOLS = frozenset({"Bash", "PowerShell"})
ENDS = 2500
"""Characters looked at, at each end of the output."""
TROUBLE = (
    *("error", "fatal", "fail", "panic", "usage:", "not found", "no such", "denied", "no matches", "no rule"),
    *("unknown ", "unrecogni", " option", "cannot ", "could not", " issue", "format", "problem", "offense"),
    *("no module", ": *** ", "exception", "err_", "** (", "×", "✖"),  # noqa: RUF001
)
CAUSE_WORDS = (
    *("not found", "no such", "denied", "no matches", "no rule", "unknown ", "unrecogni", " option"),
    *("unexpected arg", "missing script", "cannot find", "could not", "no module", "is not a", "not defined"),
    *("ignored by", "ambiguous arg", "did not match", "no task"),
)
# These are compiled on first use, which most runs of the hook never get to.
CRASH = r"(?m)^(?:fatal: |panic: |npm (?:error|ERR!) |Traceback \(most recent call last\):$)"
FAILED_BUILD = (
    r"(?m)^(?:(?:\*\* )?BUILD FAILED|Build FAILED|\[ERROR\] Failed to execute goal|error: could not compile"
    r"|make: \*\*\* |│ Error: )"
)
ERROR_LINE = (
    r"(?m)^ {0,2}(?:(?:\w+ ?: |\S+:\d+: )?(?i:error|fatal)\b ?(?:[:\[•]|- |[A-Z]+\d+:)|FAILED: |\*\* \(\w"
    r"|[\w.:]*(?:Error|Exception)(?::| \[)|! \[(?:remote )?rejected|[×✖] |ERR_PNPM|ELIFECYCLE)"  # noqa: RUF001
)
WENT_WELL = (
    r"(?i)\b(?:pass(?:ed|ing)?|succe\w+|ok|built|done|finished|ready)\b|[✓✔]"
    r"|\b0 (?:errors|fail\w*+)(?!, 1 error)"
)
LAST_LINES = 15
RED = (
    r"\n(?:--- FAIL|FAIL(?:ED)?\b|ERROR \S+\.py\b)",
    r"[1-9](?<!\w.)\d* (?:fail|failed|failing|failures?)\b",
    r"error TS\d",
)
"""Each starts with a fixed character or a digit, which makes the search several times faster."""
RED_CUES = ("fail", "FAIL", "error TS", "ERROR ")
"""Whatever RED matches holds one of these, which are quicker still to look for."""
BUILD_CUES = (" FAILED", "[ERROR]", "not compile", ": *** ", "│ Error")
COUNT_OF_FAULTS = r"[1-9](?<!\w.)\d* (?:errors?|issues?|problems?|offenses?)\b"
COMPLAINTS = ("Would", "would", "Diff in", "style issues", "ERROR")
COLOUR = r"\x1b\[[\d;?]*[A-Za-z]"
STOPPED_BY_GUARD = "A Signbook guard stopped this command"


def was_stopped_by_guard(output: str) -> bool:
    """Each agent puts a few words of its own, about a hook, before the guard's."""
    before, found, _ = output[:300].partition(STOPPED_BY_GUARD)
    return bool(found) and "\n" not in before and "hook" in before


def may_hide_failure(command: str, output: str) -> bool:
    if not has_several_steps(command) or was_stopped_by_guard(output):
        return False
    ends = re.sub(COLOUR, "", ends_of(output))
    lower = ends.lower()
    if not any(word in lower for word in TROUBLE):
        return False
    # Source code and passing tests speak of errors too, but seldom in these forms.
    names_a_cause = any(word in lower for word in CAUSE_WORDS)
    return names_a_cause or looks_red(ends) or shows_crash(ends) or ends_in_error(ends)


def shows_crash(output: str) -> bool:
    return bool(re.search(CRASH, output))


def ends_in_error(output: str) -> bool:
    """Whether its last lines report an error. A run that logs one and passes says that too."""
    last = "\n".join(output.strip().splitlines()[-LAST_LINES:])
    return bool(re.search(ERROR_LINE, last)) and not re.search(WENT_WELL, last)


def looks_red(output: str) -> bool:
    """Whether it may be that of a check which did not pass."""
    return (
        is_red(output)
        or build_failed(output)
        or bool(re.search(COUNT_OF_FAULTS, output))
        or any(word in output for word in COMPLAINTS)
    )


def build_failed(output: str) -> bool:
    """Whether a build tool gave that as its verdict."""
    return any(cue in output for cue in BUILD_CUES) and bool(re.search(FAILED_BUILD, output))


def is_red(output: str) -> bool:
    """Whether it says that tests failed, or that the code does not compile."""
    return any(cue in output for cue in RED_CUES) and any(re.search(red, f"\n{output}") for red in RED)


def has_several_steps(command: str) -> bool:
    """Whether it may have steps whose exit codes are lost. Those before an `&&` lose none."""
    return "|" in command or ";" in command or "\n" in command


def ends_of(output: str) -> str:
    return output if len(output) <= 2 * ENDS else f"{output[:ENDS]}\n{output[-ENDS:]}"
