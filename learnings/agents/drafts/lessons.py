"""A lesson, and how the rules that find lessons word and rate them.

A wrong draft costs more than a missing one. So each lesson states only what its own sessions show.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from learnings.agents.client.failures.causes import diagnose
from learnings.agents.drafts.evidence import Mistake, Mistakes
from learnings.privacy.output import EXIT_CODE
from learnings.privacy.shell import GAP, Step
from learnings.signs.confidence import HIGH, LOW, MEDIUM

LONGEST_EXAMPLE = 80
SHELL_PREFIX = re.compile(
    r"^(?:\(eval\)|\S*sh)(?::(?: line)? ?\d+)?: ?(?:eval: )?|^npm (?:error|ERR!) (?:enoent )?"
)
TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders)/")


@dataclass(frozen=True)
class Lesson:
    key: str
    """The same whenever this mistake is found, however the lesson is worded by then."""
    title: str
    problem: str
    solution: str
    confidence: str
    mistakes: Mistakes
    """Those that show this very lesson."""
    example: Mistake | None = None
    """One that the advice mended."""
    avoid: str = ""
    use: str = ""
    """The command or path that it warns of, and the one that it advises."""
    path: str = ""
    """The file that it is about. A lesson about the shell has none."""
    wrapper: str = ""
    """A program that it says to leave out in front of another."""


def rate(
    mistakes: Mistakes, mended: Mistakes, worked_in: Collection[str] = (), *, lasts: bool = False
) -> str:
    """High takes a retry that the error explains, and no session in which the same call worked.

    `mended` are the mistakes that the advice mended. `lasts` says that one occasion is enough to go by.
    """
    if not (mistakes.recurs or (lasts and mended)) or len(worked_in) > len(mistakes.sessions):
        return LOW
    if worked_in:
        return MEDIUM if mistakes.recurs else LOW
    is_explained = any(one.failure.fix and one.failure.fix.explained for one in mended)
    return HIGH if is_explained and (lasts or mended.recurs) else MEDIUM


def fails_with(mistakes: Mistakes) -> str:
    """Such as "fails with `bash: jq: command not found`", for the error that most of the sessions saw."""
    line, _ = mistakes.commonest(
        lambda mistake: in_general(_error_line(mistake), mistake).replace(GAP, "...")
    )
    return f"fails with `{line}`" if line else "fails"


def as_in(step: Step) -> str:
    """An example to end a sentence with, if the step is short and holds nothing of one occasion."""
    text = str(step)
    is_general = GAP not in text and not re.search(r"[/`]|\b\d+\b|\.\w", text)
    return f", as in `{text}`" if is_general and len(step.words) > 1 and len(text) <= LONGEST_EXAMPLE else ""


def in_general(text: str, mistake: Mistake) -> str:
    """With a placeholder for the session's branch. One named `docs` cannot be told from the word."""
    if re.search(r"[-/_\d]", branch := mistake.failure.branch):
        text = re.sub(rf"(?<![\w-]){re.escape(branch)}(?![\w/-])", "<branch>", text)
    return re.sub(r"(current branch |(?:--set-upstream|-u) origin )[^\s`']+", r"\1<branch>", text)


def listed(items: Collection[str], joint: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {joint} {last}" if first else last


def _error_line(mistake: Mistake) -> str:
    lines = [line for line in mistake.failure.error.splitlines() if not EXIT_CODE.match(line)]
    telling = (line for line in lines if mistake.found.cause and diagnose(line).cause is mistake.found.cause)
    return SHELL_PREFIX.sub("", next(telling, "".join(lines[:1]))).replace("`", "'").rstrip(".")
