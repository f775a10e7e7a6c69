"""The values that reading a backlog gives, and how ids are made from titles."""

import hashlib
import re
import unicodedata
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from core.text.problems import Problem

BACKLOG_PATH = ".claude/learnings/backlog.yaml"
STATUSES = ("pending", "approved", "rejected", "applied")
TEXT_FIELDS = ("id", "status", "title", "problem", "solution", "target", "confidence")
FIELDS = (*TEXT_FIELDS, "source")
CORRECTION_KEYS = {"old_text": "old-text", "new_text": "new-text"}
"""A correction's fields, with their keys. To the format, and to other tools, they are extra keys."""
MAX_ID_LENGTH = 50

Key = tuple[str, int]


@dataclass(frozen=True)
class BacklogEntry:
    """One item of the `learnings:` list. Its text is as typed, but trimmed. It is not redacted."""

    id: str
    id_generated: bool
    occurrence: int
    """Counts from 1 among the entries that share this id."""
    status: str
    title: str
    problem: str
    solution: str
    target: str
    confidence: str
    source: dict[str, Any]
    extra: dict[str, Any]
    """Every other key. Here, in `source` and in the header, scalars are text and null is empty text."""
    line: int
    text: str
    """The entry's own lines."""

    @property
    def key(self) -> Key:
        return self.id, self.occurrence

    @property
    def old_text(self) -> str:
        return str(self.extra.get("old-text", ""))

    @property
    def new_text(self) -> str:
        return str(self.extra.get("new-text", ""))

    @property
    def content(self) -> dict[str, Any]:
        """What the entry says, wherever and however it is written."""
        return {name: getattr(self, name) for name in FIELDS} | {"extra": self.extra}


@dataclass(frozen=True)
class Fragment:
    """Lines that could not be recovered, raw."""

    line: int
    text: str


@dataclass(frozen=True)
class BacklogContent:
    entries: list[BacklogEntry] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    fragments: list[Fragment] = field(default_factory=list)
    header: dict[str, Any] = field(default_factory=dict)
    repairable: bool = False
    """Whether a repair would change something."""
    readable: bool = True
    """False if the file as a whole could not be read, so its lack of entries means nothing."""


class EditError(ValueError):
    """A change was refused because it could not be made safely. `key` is the entry at fault, if one is."""

    def __init__(self, message: str, key: Key | None = None) -> None:
        super().__init__(message)
        self.key = key


def keyword(text: str) -> str:
    """A status or a confidence in its normal form: lower case, and without final punctuation."""
    return unicodedata.normalize("NFKC", text).lower().rstrip(".,;")


def generate_id(title: str, taken: Container[str]) -> str:
    return next(name for name in candidate_ids(slug(title)) if name not in taken)


def candidate_ids(stem: str) -> Iterator[str]:
    yield stem
    yield from (f"{stem}-{number}" for number in count(2))


def slug(title: str) -> str:
    """Letters of any script are kept; a title that has none is named by its hash."""
    letters = re.sub("[\u2010-\u2015]", "-", unicodedata.normalize("NFKD", title).lower())
    letters = unicodedata.normalize("NFC", re.sub("(?<=[a-z])[\u0300-\u036f]+", "", letters))
    kept = "".join(char for char in letters if char.isspace() or char == "-" or _is_word_part(char))
    stem = "-".join(kept.replace("-", " ").split())[:MAX_ID_LENGTH].rstrip("-")
    if any(char.isalnum() for char in stem):
        return stem
    return "sign-" + hashlib.sha256(title.encode(errors="replace")).hexdigest()[:8]


def _is_word_part(char: str) -> bool:
    # Vowel signs of Indic scripts and Thai are marks, not letters. So are emoji selectors, further up.
    return char.isalnum() or (char < "\u2000" and unicodedata.category(char).startswith("M"))
