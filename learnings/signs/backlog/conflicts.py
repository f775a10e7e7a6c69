"""Merge conflicts. Git cuts through entries, so each side is read with the lines that both sides share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

MARKER = re.compile(r"(?:<{7}|\|{7}|>{7})(?: |$)|={7}[ \t]*$")


@dataclass
class Conflicts:
    """Lines are counted from 0."""

    line_count: int
    markers: list[int] = field(default_factory=list)
    hunks: list[range] = field(default_factory=list)
    sides: dict[int, str] = field(default_factory=dict)
    """The marker character that each line of a hunk stands under: `<` ours, `|` the base, `=` theirs."""

    @classmethod
    def find(cls, lines: list[str]) -> "Conflicts":
        conflicts = cls(len(lines), [number for number, line in enumerate(lines) if MARKER.match(line)])
        conflicts.sides = dict.fromkeys(conflicts.markers, "")
        kinds = "".join(lines[number][0] for number in conflicts.markers)
        for hunk in re.finditer(r"<\|?=>", kinds):
            markers = conflicts.markers[hunk.start() : hunk.end()]
            conflicts.hunks.append(range(markers[0], markers[-1] + 1))
            for kind, above, below in zip(hunk[0], markers, markers[1:], strict=False):
                conflicts.sides |= dict.fromkeys(range(above + 1, below), kind)
        return conflicts

    @property
    def starts(self) -> list[int]:
        """The first line of each conflict, and each marker that was left behind alone."""
        inner = {number for hunk in self.hunks for number in hunk[1:]}
        return [number for number in self.markers if number not in inner]

    def side(self, kind: str, lines: Iterable[int] | None = None) -> list[int]:
        lines = range(self.line_count) if lines is None else lines
        return [number for number in lines if self.sides.get(number, kind) == kind]

    def unfolded(self, entries: Iterable[range]) -> list[int]:
        """The lines in an order that gives our whole entries, then theirs. `entries` are those of both."""
        order: list[int] = []
        for stretch in _merged([*self.hunks, *entries, *(range(n, n + 1) for n in range(self.line_count))]):
            ours, theirs = self.side("<", stretch), self.side("=", stretch)
            order += ours if ours == theirs else ours + theirs
        return order


def _merged(ranges: list[range]) -> list[range]:
    merged: list[range] = []
    for lines in sorted(ranges, key=lambda lines: lines.start):
        if merged and lines.start < merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, lines.stop))
        else:
            merged.append(lines)
    return merged
