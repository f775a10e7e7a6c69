"""spec.md: a project's tasks, numbered as ClaudeChain numbers them."""

import re
from dataclasses import dataclass

from claudestep.formats.names import task_hash
from core.text.decoding import NotText, decode, storable
from core.text.problems import Problem
from core.text.redaction import redact

TASK_LINE = re.compile(r"\s*- \[([ xX])\](.+)")
NEAR_MISS = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*\[[ xX]?\]\s+\S")


@dataclass(frozen=True)
class SpecTask:
    index: int
    description: str
    hash: str
    ticked: bool


def read_spec(data: bytes) -> tuple[list[SpecTask] | None, list[Problem]]:
    """None if the file holds no task. A checkbox in a code fence is a task, since ClaudeChain runs it."""
    try:
        decoded = decode(data)
    except NotText as error:
        return None, [Problem(None, str(error), unread=True)]
    lines = storable(decoded.text).split("\n" if "\n" in decoded.text else "\r")
    tasks: list[SpecTask] = []
    problems: list[Problem] = []
    for number, line in enumerate(lines, start=1):
        if found := TASK_LINE.fullmatch(line):
            description = found[2].strip()
            tasks.append(
                SpecTask(len(tasks) + 1, redact(description), task_hash(description), found[1] != " ")
            )
            if not description:
                problems.append(Problem(number, "This task has no description. It was counted."))
        elif NEAR_MISS.match(line):
            problems.append(
                Problem(number, "This checkbox is not a task: a task starts with exactly `- [ ]`.")
            )
    if decoded.bom and TASK_LINE.fullmatch(lines[0]):
        problems.append(
            Problem(1, "A byte order mark hides this task from ClaudeChain. It was counted here.")
        )
    if not tasks:
        return None, [
            *problems,
            Problem(None, "The file has no task. Write each as `- [ ] Task`.", unread=True),
        ]
    return tasks, problems
