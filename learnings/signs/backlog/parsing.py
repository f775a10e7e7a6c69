"""From a backlog's bytes to its outline, by the first way that works."""

from collections.abc import Iterator, Sequence

from core.text import limits
from core.text.decoding import Decoded, NotText, decode
from core.text.problems import Problem
from learnings.signs.backlog.conflicts import Conflicts
from learnings.signs.backlog.nodes import NotYaml, PastLimit
from learnings.signs.backlog.outline import Outline, outline_of_yaml
from learnings.signs.backlog.recovery import recover
from learnings.signs.backlog.source import UNPRINTABLE, Source

TAB_WIDTHS = (2, 4, 8)


class Unreadable(ValueError):
    def __init__(self, line: int | None, message: str) -> None:
        super().__init__(message)
        self.problem = Problem(line, message, unread=True)


def parse(data: bytes) -> Outline:
    if len(data) > limits.MAX_FILE_BYTES:
        raise Unreadable(None, limits.too_large(len(data)))
    try:
        outline = _outline_with_conflicts(Source(decode(data)))
    except NotText as error:
        raise Unreadable(None, str(error)) from error
    except PastLimit as error:
        raise Unreadable(error.line, f"{error} The file was not read.") from error
    outline.faults += _character_faults(outline.source)
    return outline


def is_yaml_encoding(decoded: Decoded) -> bool:
    return decoded.encoding == "utf-8" or (decoded.encoding.startswith("utf-16") and bool(decoded.bom))


def _outline_with_conflicts(source: Source) -> Outline:
    conflicts = Conflicts.find(source.lines)
    if not conflicts.markers:
        return _outline(source)
    sides = [_outline(Source(source.decoded, conflicts.side(kind))) for kind in "<="]
    order = conflicts.unfolded(lines for side in sides for lines in _lines_of_entries(side))
    outline = _outline(Source(source.decoded, order))
    message = "A merge conflict was left in the file. The entries of both sides were read."
    outline.faults += [Problem(number + 1, message) for number in conflicts.starts]
    return outline


def _lines_of_entries(outline: Outline) -> Iterator[range]:
    line_at = outline.source.line_at
    return (range(line_at(item.start) - 1, line_at(item.node.end)) for item in outline.items)


def _outline(source: Source) -> Outline:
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
    source = Source(decoded, origins, width)
    try:
        return outline_of_yaml(source)
    except NotYaml:
        return recover(source)


def _character_faults(source: Source) -> Iterator[Problem]:
    if not is_yaml_encoding(source.decoded):
        name = source.decoded.encoding.upper().replace("CP", "Windows-")
        yield Problem(None, f"The file is saved as {name}. It was read, but other tools expect UTF-8.")
    for offset in source.pairs_at:
        yield Problem(source.line_at(offset), "YAML rejects JSON's two-part `\\u` escapes. They were read.")
    if UNPRINTABLE.search(source.decoded.text):
        line = next(n for n, (text, _) in enumerate(source.file_lines, 1) if UNPRINTABLE.search(text))
        yield Problem(
            line, "YAML forbids a control character or stray byte on this line. It was read as text."
        )
