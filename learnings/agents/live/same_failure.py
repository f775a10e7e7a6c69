"""Some errors read the same for unrelated calls, so sharing a fingerprint does not make them one failure."""

import re

from learnings.agents.client.failures.causes import Cause, diagnose
from learnings.privacy import shell


def subject_of(command: str, error: str, *, vague: bool = False) -> str | None:
    """What else must agree: the missing file's name, or the program. None if the error is enough."""
    found = diagnose(error)
    if found.cause is Cause.MISSING_PATH:
        return re.split(r"[/\\]", (found.subject or command).rstrip("/\\"))[-1]
    if vague or found.cause is Cause.TIMEOUT:
        return next((step.name for step in shell.work(command)), "")
    return None
