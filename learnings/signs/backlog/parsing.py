"""Turns a backlog's bytes into its outline, getting past merge conflicts, pasted code fences and tabs."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from core.text import limits
from core.text.decoding import STRAY_BYTE, Decoded, NotText, decode, lines_of
from core.text.problems import Problem
from learnings.signs.backlog.outline import NotYaml, Outline, PastLimit, outline_of_yaml
from learnings.signs.backlog.recovery import recover
from learnings.signs.backlog.text import UNPRINTABLE, BacklogText, is_blank_or_comment

CONFLICT_MARKER = re.compile(r"(?:<{7}|\|{7}|>{7})(?: |$)|={7}[ \t]*$")


@dataclass
class Conflicts:
    """The merge conflicts left in a file. Lines count from 0.

    Git cuts through entries, so each side is read together with the lines that both sides share.
    """

    line_count: int
    markers: list[int] = field(default_factory=list)
    hunks: list[range] = field(default_factory=list)
    sides: dict[int, str] = field(default_factory=dict)
    """The marker character that each line of a hunk stands under: `<` ours, `|` the base, `=` theirs."""

    @classmethod
    def find(cls, lines: list[str]) -> "Conflicts":
        conflicts = cls(
            len(lines), [number for number, line in enumerate(lines) if CONFLICT_MARKER.match(line)]
        )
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


TAB_WIDTHS = (2, 4, 8)
OPENING_FENCE = re.compile(r"(`{3,}|~{3,}) *\w* *")


class Unreadable(ValueError):
    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(line, message, unread=True)


def parse(data: bytes) -> Outline:
    if len(data) > limits.MAX_FILE_BYTES:
        raise Unreadable(None, limits.too_large(len(data)))
    try:
        outline = _outline_with_conflicts(BacklogText(decode(data)))
    except NotText as error:
        raise Unreadable(None, str(error)) from error
    except PastLimit as error:
        raise Unreadable(error.line, f"{error} The file was not read.") from error
    outline.faults += _character_faults(outline.source)
    return outline


def is_yaml_encoding(decoded: Decoded) -> bool:
    return decoded.encoding == "utf-8" or (decoded.encoding.startswith("utf-16") and bool(decoded.bom))


def _outline_with_conflicts(source: BacklogText) -> Outline:
    conflicts = Conflicts.find(source.lines)
    if not conflicts.markers:
        return _outline(source)
    sides = [_outline(BacklogText(source.decoded, conflicts.side(kind))) for kind in "<="]
    order = conflicts.unfolded(lines for side in sides for lines in _lines_of_entries(side))
    outline = _outline(BacklogText(source.decoded, order))
    message = "A merge conflict was left in the file. The entries of both sides were read."
    outline.faults += [Problem(number + 1, message) for number in conflicts.starts]
    return outline


def _lines_of_entries(outline: Outline) -> Iterator[range]:
    line_at = outline.source.line_at
    return (range(line_at(item.start) - 1, line_at(item.node.end)) for item in outline.items)


def _outline(source: BacklogText) -> Outline:
    fence = _fence_rows(source.lines)
    if not fence:
        return _outline_of_text(source)
    inside = [origin for row, origin in enumerate(source.origins) if row not in fence]
    outline = _outline_of_text(BacklogText(source.decoded, inside))
    message = "A Markdown code fence was copied along with the backlog. It was skipped."
    outline.faults.append(Problem(source.origins[fence[0]] + 1, message))
    return outline


def _fence_rows(lines: Sequence[str]) -> list[int]:
    """A fence that opens the file, and the one that closes it. Agents may have appended below that."""
    first = next((row for row, line in enumerate(lines) if not is_blank_or_comment(line)), None)
    if first is None or not (opening := OPENING_FENCE.fullmatch(lines[first])):
        return []
    closing = [row for row in range(first + 1, len(lines)) if lines[row].rstrip() == opening[1]]
    return [first, *closing[-1:]]


def _outline_of_text(source: BacklogText) -> Outline:
    try:
        return outline_of_yaml(source)
    except NotYaml:
        tabbed = next((row for row, line in enumerate(source.lines) if line.startswith("\t")), None)
    if tabbed is None:
        outline = recover(source)
    else:
        attempts = (_with_tabs(source.decoded, source.origins, width) for width in TAB_WIDTHS)
        outline = min(attempts, key=lambda attempt: (len(attempt.fragments), len(attempt.faults)))
        outline.fault(
            outline.source.starts[tabbed], "YAML forbids tabs as indentation. They were read as spaces."
        )
    if not outline.faults and not outline.fragments:
        outline.faults.append(Problem(None, "The file is not valid YAML as a whole. It was read in parts."))
    return outline


def _with_tabs(decoded: Decoded, origins: Sequence[int], width: int) -> Outline:
    source = BacklogText(decoded, origins, width)
    try:
        return outline_of_yaml(source)
    except NotYaml:
        return recover(source)


def _character_faults(source: BacklogText) -> Iterator[Problem]:
    if not is_yaml_encoding(source.decoded):
        name = source.decoded.encoding.upper()
        yield Problem(None, f"The file is saved as {name}. It was read, but other tools expect UTF-8.")
    if STRAY_BYTE.search(source.decoded.text):
        yield Problem(None, "The file is not UTF-8, which other tools expect. It was read as Windows-1252.")
    if source.no_break_row is not None:
        line = source.origins[source.no_break_row] + 1
        yield Problem(line, "YAML does not take a no-break space for a space. Each was read as one.")
    for offset in source.pairs_at:
        yield Problem(source.line_at(offset), "YAML rejects JSON's two-part `\\u` escapes. They were read.")
    text = STRAY_BYTE.sub("?", source.decoded.text)
    if control := UNPRINTABLE.search(text):
        line = len(lines_of(text[: control.end()]))
        yield Problem(line, "YAML forbids a control character on this line. It was read as text.")
