"""Differences between two versions of a text, for people to read."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from core.text.decoding import lines_of

CONTEXT = 3


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["hunk", "same", "added", "removed"]
    text: str
    number: int | None = None

    @property
    def prefix(self) -> str:
        return {"hunk": "", "same": " ", "added": "+", "removed": "-"}[self.kind]


@dataclass(frozen=True)
class Diff:
    path: str
    lines: list[DiffLine]
    is_new: bool

    @classmethod
    def between(cls, path: str, before: str | None, after: str, *, first_line: int | None = 1) -> "Diff":
        """`first_line` is where both texts start in the file, if they are a part of it; None if unknown."""
        lines = _compare(lines_of(before or ""), lines_of(after), first_line or 1)
        if first_line is None:
            lines = (DiffLine(line.kind, line.text) for line in lines if line.kind != "hunk")
        return cls(path, list(lines), before is None)

    @property
    def added(self) -> list[str]:
        return [line.text for line in self.lines if line.kind == "added"]

    def __str__(self) -> str:
        heading = [f"--- {'/dev/null' if self.is_new else 'a/' + self.path}", f"+++ b/{self.path}"]
        return "\n".join(heading + [line.prefix + line.text for line in self.lines])


def _compare(old: list[str], new: list[str], first_line: int) -> Iterator[DiffLine]:
    # Most edits are small, and matching the unchanged start of a long file is the slow part.
    common = next(
        (i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new))
    )
    skipped = max(0, common - CONTEXT)
    old, new, start = old[skipped:], new[skipped:], first_line + skipped
    for hunk in SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT):
        (_, old_from, _, new_from, _), (_, _, old_to, _, new_to) = hunk[0], hunk[-1]
        old_span = f"{start + old_from - (old_to == old_from)},{old_to - old_from}"
        yield DiffLine("hunk", f"@@ -{old_span} +{start + new_from},{new_to - new_from} @@")
        for tag, i1, i2, j1, j2 in hunk:
            if tag != "equal":
                yield from (DiffLine("removed", old[i].rstrip("\r\n"), start + i) for i in range(i1, i2))
            for j in range(j1, j2):
                yield DiffLine("same" if tag == "equal" else "added", new[j].rstrip("\r\n"), start + j)
