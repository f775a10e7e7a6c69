"""Finds the step of a shell command that failed."""

import re
from functools import lru_cache

from learnings.agents.client.failures.causes import Cause, Diagnosis, diagnose
from learnings.privacy import shell
from learnings.privacy.shell import Step


@lru_cache(maxsize=64)  # A failure is compared with each of the calls after it.
def failed_step(command: str, error: str) -> Step | None:
    """The step that the error blames or is signed by, or the only one that does work. None if in doubt."""
    found, work = diagnose(error), shell.work(command)
    steps = [step for step in shell.steps(command) if not step.is_setup and step.program != "echo"]
    if found.cause is Cause.MISSING_FOLDER:
        return next(iter(work), None)
    signed = [step for step in steps if has_signed(step, error)]
    blamed = [step for step in steps if blames(found, step)]
    suspects = [step for step in blamed if step in signed] or blamed or signed
    return suspects[0] if suspects else work[0] if len(work) == 1 else None


def blames(found: Diagnosis, step: Step) -> bool:
    """Whether the step holds the word that the error names, in a place where it could be the cause."""
    if found.cause in (Cause.MISSING_COMMAND, Cause.NOT_EXECUTABLE):
        return found.subject in step.call[: 1 if step.only_looks else 3]
    return any(names(found.subject, word) for word in step.call[1:])


def names(subject: str, word: str) -> bool:
    """Whether `word` is, or holds, what an error calls `subject`."""
    word = word.strip("\"'")
    if letter := re.fullmatch(r"-?([A-Za-z])", subject):
        return re.fullmatch(rf"-\w*{letter[1]}\w*", word) is not None
    bare = subject.partition("=")[0].lstrip("-")
    is_part = bool(bare) and bare in re.split(r"[=,]", word.lstrip("-"))
    return is_part or subject == word or subject.endswith(f"/{word.removeprefix('./')}")


def has_signed(step: Step, error: str) -> bool:
    program = step.program.rpartition("/")[2]
    signature = rf"(?mi)^(?:usage: +|\S*/)?{re.escape(program)}[: ]"
    return program.lower() in error.lower() and re.search(signature, error) is not None
