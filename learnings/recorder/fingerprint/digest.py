"""A failure's fingerprint: equal for two occurrences of one cause, and computed from one failure alone.

When in doubt the rules keep failures apart. People can merge two patterns; a wrong merge would
raise false cascades and credit signs with failures that they never addressed.
"""

import hashlib
import re
from dataclasses import dataclass

from learnings.recorder.fingerprint.key_line import INNERMOST, KeyLine, find_key_line
from learnings.recorder.fingerprint.masking import mask, names_status
from learnings.recorder.fingerprint.tool_errors import file_error, fixed_title

VERSION = 3
"""Raise it with any change to the rules that changes a digest. The next start regroups old records."""
DIGEST_PREFIX = "v1:"
"""Names the hash, not the rules: a line that is masked as before matches older servers and their exports."""
ABOUT_A_FILE = "the error about this file, whichever tool met it"

ASSERTION_WORDS = re.compile(
    r"(?i)<n>|\w*assert\w*|\b(?:error|failed|expect(?:ed)?|received|actual|got|want|to|be|tobe|but|was|equal|left|right)\b"
)
PLURAL = re.compile(r"(<n> [a-z]{3,}?)(?:\(s\)|s)(?![\w(])")
LEFT_OUT = re.compile(r"…(?:-…)*")  # Where redaction dropped a value.
COMMAND_NOISE = re.compile(r"^(?:\s*(?:cd\s+\S+\s*(?:&&|;)|\w+=\S*|sudo\b))+")


@dataclass(frozen=True)
class Fingerprint:
    digest: str
    """Such as `v1:5c1f0e0b7a9d4c33`."""
    line: str
    """The key line as it was written."""
    masked: str
    """What the digest is made from."""
    reason: str
    """Finishes the sentence "This line was chosen as …"."""
    vague: bool
    """The text names no cause ("Tests failed"), so a match in another repository means nothing."""
    path: str = ""
    """The file that was missing or too large, if that is the cause."""


def fingerprint(error: str, *, stack_trace: str = "", command: str = "", file: str = "") -> Fingerprint:
    """The trace counts if the error names no cause or wraps one; command and file if it has no words."""
    key_line, traced = find_key_line(error), find_key_line(stack_trace)
    is_wrapper = traced.reason == INNERMOST and key_line.reason != INNERMOST and key_line.line in stack_trace
    if is_wrapper or (key_line.vague and not traced.vague):
        key_line = traced
    line = " ".join((key_line.line, *key_line.details))
    # A sign's source and the hook give a file tool's path as its command.
    if about_a_file := file_error(line, file or ("" if " " in command else command)):
        masked, path = about_a_file
        return Fingerprint(digest_of(masked), line, masked, ABOUT_A_FILE, vague=not path, path=path)
    masked = _masked(line, key_line)
    if key_line.vague and re.fullmatch(r"(?i)|(?:.* with )?exit \w+ -?\d+", masked):
        masked = ": ".join(filter(None, (_program(command) or file, masked or "no error text")))
    return Fingerprint(digest_of(masked), line, masked, key_line.reason, key_line.vague)


def mask_again(masked: str) -> str:
    """What today's rules make of a line that older ones masked, for when its log is not at hand."""
    about_a_file = file_error(masked.replace("<path>", "…"))
    return about_a_file[0] if about_a_file else _masked(masked, KeyLine(masked, ""))


def digest_of(masked: str) -> str:
    key = PLURAL.sub(r"\1", LEFT_OUT.sub("<id>", masked).casefold())
    return DIGEST_PREFIX + hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]


def _masked(line: str, key_line: KeyLine) -> str:
    if title := fixed_title(line):
        return title
    masked = mask(line) or line
    if names_status(masked):
        return masked  # A 401 in two tests has one cause more often than two.
    if key_line.test:
        return f"{masked} (in {mask(key_line.test)})"
    if "<n>" in masked and not re.search(r"\w", ASSERTION_WORDS.sub("", masked)):
        return " ".join(line.split())  # In `assert 3 == 4` the numbers are all there is.
    return masked


def _program(command: str) -> str:
    """`npm run lint` from `cd web && CI=1 npm run lint -- --fix src/`."""
    words = COMMAND_NOISE.sub("", command[:500]).split()[:3]
    count = next((n for n, word in enumerate(words) if n and not re.fullmatch(r"[a-z][a-z:-]*", word)), 3)
    return " ".join(words[:count]).rpartition("/")[2]
