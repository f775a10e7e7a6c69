"""Errors of an agent's own tools, for which the usual masks keep too little or too much.

Each title here is recognised in turn, so that masking it again changes nothing.
"""

import re

from learnings.recorder.fingerprint.masking import mask_path

MISSING, TOO_LARGE = "File does not exist", "File is too large to read at once"
NOT_STARTED = "The search tool could not be started"
PROTOCOL_ERRORS = (
    "File has not been read yet",
    "File has been modified since read",
    "File has been unexpectedly modified",
    "String to replace not found in file",
    "Found <n> matches of the string to replace",
    "No changes to make: old_string",
    "InputValidationError",
    NOT_STARTED,
)
"""How the masked errors start that say a tool was used wrongly, and nothing about the repository."""

FILE_READERS = (
    "cat|head|tail|less|more|nl|wc|sed|awk|cut|sort|uniq|diff|stat|file|ls|tree|du|find|[ef]?grep|rg|bat"
)
FILE_ERRORS = tuple(
    (title, re.compile(expression))
    for title, expression in (
        (
            MISSING,
            r"(?:File|Path|Directory) does not exist(?:: (?P<path>.+?))?(?:\.? (?:Note:|Did you) .*|\.)?",
        ),
        (
            MISSING,
            rf"(?:\S*/)?(?:{FILE_READERS}): (?:can(?:not|'t) (?:access|open|read|statx?) )?(?P<path>.+?)"
            r"(?: for reading|: open|: stat|: IO error .*)?: No such file or directory(?: \(os error 2\))?",
        ),
        (TOO_LARGE, rf"File content \(.{{1,30}}\) exceeds maximum allowed .*|{TOO_LARGE}(?:: (?P<path>.+))?"),
    )
)
QUOTES = "'\"`\u2018\u2019"
SPAWN_ERROR = re.compile(r"(?=.*\bE[A-Z]{4,}\b).*spawn '?\S*(?:\bclaude|ripgrep)\b")
RED_CHECK = re.compile(r"(?:Error: )?(The code breaks the linter's rule \S+|The code is not formatted)")


def file_error(line: str, given: str = "") -> tuple[str, str] | None:
    """A title and the path, if a file was missing or too large. `given` counts if the line names none."""
    for title, expression in FILE_ERRORS:
        if found := expression.fullmatch(line):
            path = mask_path((found["path"] or given).strip(QUOTES))
            return f"{title}: {path}" if path else title, path
    return None


def fixed_title(line: str) -> str:
    """The title of a red check or of a tool that did not start. Empty for any other error."""
    if check := RED_CHECK.fullmatch(line):
        return check[1]
    return NOT_STARTED if SPAWN_ERROR.match(line) else ""
