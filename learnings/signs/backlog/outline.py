"""Parses YAML into nodes that know their place in the text, and finds the entries among them."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from core.text import limits
from core.text.problems import Problem
from learnings.signs.backlog.entries import FIELDS
from learnings.signs.backlog.text import BacklogText, join_pairs

LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
PLAIN, MAPPING, SEQUENCE, ALIAS = "", "mapping", "sequence", "alias"
BLOCK_STYLES = ("|", ">")
QUOTES = ("'", '"')
NULLS = ("", "~", "null", "Null", "NULL")
MERGE_KEY = "<<"
CHARACTERS_PER_NODE = 200  # An alias of a long text weighs as much as many nodes.
INDENTED_FIELD = re.compile(rf"\n( +)(?:{'|'.join(FIELDS)}):\s")


class NotYaml(ValueError):
    """The text is not YAML, or YAML would read it as something that was not meant."""


class PastLimit(ValueError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(slots=True, eq=False)
class Node:
    """A value at `BacklogText.text[start:end]`. A member of a mapping also carries its key."""

    style: str
    start: int
    end: int
    value: Any
    children: Sequence["Node"] = ()
    flow: bool = False
    key: str = ""
    key_start: int = -1
    key_end: int = -1
    size: int = 1
    height: int = 0
    damaged: bool = False
    """Recovered from lines that are not YAML."""
    displaced: range | None = None
    """Rows of this value that an inserted key has parted from it."""


@dataclass
class _Open:
    """A collection whose end has not come yet."""

    node: Node
    anchor: str | None
    children: list[Node] = field(default_factory=list)
    key: Node | None = None


class Composer:
    """Parses a file whole or in parts. Anchors and the alias budget carry over from part to part."""

    def __init__(self, source: BacklogText) -> None:
        self.source = source
        self._anchors: dict[str, Node] = {}
        self._expanded = 0

    def documents(self, text: str, offset: int = 0) -> list[Node]:
        """Parses `text`, which starts at `offset` in the backlog's text."""
        expanded = self._expanded
        try:
            return self._compose(text, offset)
        except (yaml.YAMLError, UnicodeError, OverflowError, NotYaml) as error:
            if isinstance(error, yaml.scanner.ScannerError) and "nesting depth" in str(error):
                # The C scanner looks ahead, and can meet a limit of its own before ours is reached.
                self.check_depth(limits.MAX_NESTING + 1, offset + getattr(error.problem_mark, "index", 0))
            self._expanded = expanded
            raise NotYaml(str(error)) from error

    def _compose(self, text: str, offset: int) -> list[Node]:
        stack = [_Open(Node(SEQUENCE, 0, 0, None), None)]
        for event in iter(LOADER(text).get_event, None):
            kind = type(event)
            if kind is yaml.ScalarEvent:
                node = self._scalar(event, offset, stack[-1].node)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                stack.append(self._open(event, offset, len(stack)))
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                node = self._close(stack.pop(), offset + event.end_mark.index)
            elif kind is yaml.AliasEvent:
                node = self._alias(event, offset, len(stack))
            else:
                continue
            self._attach(node, stack[-1])
        return stack[0].children

    def _scalar(self, event: Any, offset: int, parent: Node) -> Node:
        start, end = offset + event.start_mark.index, offset + event.end_mark.index
        style = event.style or PLAIN
        if event.tag:
            _check_tag(event.tag)
        if style in BLOCK_STYLES:
            text = self.source.text
            end = text.index("\n", start + len(text[start:end].rstrip(" \n")))
        elif style and not parent.flow and swallows_fields(self.source, start, end):
            raise NotYaml("A quote is not closed.")
        value = join_pairs(event.value) if style == '"' else event.value
        if value != event.value:
            self.source.pairs_at.add(start)
        node = Node(
            style, start, end, "" if not style and value in NULLS else self.source.restore(value).strip()
        )
        node.size += len(event.value) // CHARACTERS_PER_NODE
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _open(self, event: Any, offset: int, depth: int) -> _Open:
        start = offset + event.start_mark.index
        self.check_depth(depth, start)
        if event.tag:
            _check_tag(event.tag)
        style = MAPPING if type(event) is yaml.MappingStartEvent else SEQUENCE
        return _Open(Node(style, start, start, None, flow=bool(event.flow_style)), event.anchor)

    def _close(self, finished: _Open, end: int) -> Node:
        node, children = finished.node, finished.children
        node.children = children
        node.end = end if node.flow else children[-1].end
        node.value = mapping_value(children) if node.style == MAPPING else [child.value for child in children]
        node.size += sum(child.size for child in children)
        node.height = 1 + max((child.height for child in children), default=0)
        if finished.anchor:
            self._anchors[finished.anchor] = node
        return node

    def _alias(self, event: Any, offset: int, depth: int) -> Node:
        start, end = offset + event.start_mark.index, offset + event.end_mark.index
        target = self._anchors.get(event.anchor)
        if target is None:
            raise NotYaml("An alias has no anchor.")
        self.check_depth(depth + target.height - 1, start)
        self._expanded += target.size
        if self._expanded > limits.MAX_YAML_NODES:
            raise PastLimit(
                self.source.line_at(start),
                f"Aliases expand to more than {limits.MAX_YAML_NODES:,} values (SIGNBOOK_MAX_YAML_NODES).",
            )
        return Node(ALIAS, start, end, target.value, size=target.size, height=target.height)

    def _attach(self, node: Node, parent: _Open) -> None:
        key = parent.key
        if key is not None:
            if not isinstance(key.value, str):
                raise NotYaml("A key is not text.")
            node.key = key.value or self.source.restore(self.source.text[key.start : key.end])
            node.key_start, node.key_end, parent.key = key.start, key.end, None
        elif parent.node.style == MAPPING:
            parent.key = node
            return
        parent.children.append(node)

    def check_depth(self, depth: int, offset: int) -> None:
        if depth > limits.MAX_NESTING:
            raise PastLimit(self.source.line_at(offset), limits.too_deep())


def mapping_value(members: Sequence[Node]) -> dict[str, Any]:
    """The last of a repeated key wins, and any key wins over what `<<` merges in."""
    own = {member.key: member.value for member in members}
    merged = own.get(MERGE_KEY)
    parents = merged if isinstance(merged, list) else [merged]
    if not all(isinstance(parent, dict) for parent in parents):
        return own
    del own[MERGE_KEY]
    return {key: value for parent in reversed(parents) for key, value in parent.items()} | own


def swallows_fields(source: BacklogText, start: int, end: int) -> bool:
    """Whether quoted text runs over an entry's fields: its quote was left open and met a later one."""
    if source.text.find("\n", start, end) < 0:
        return False
    line = source.lines[source.row_at(start)]
    key_column = len(line) - len(line.lstrip(" -"))
    return any(len(found[1]) <= key_column for found in INDENTED_FIELD.finditer(source.text, start, end))


def _check_tag(tag: str) -> None:
    if not tag.startswith("tag:yaml.org,2002:") or "python" in tag:
        raise NotYaml("Text that starts with ! is no tag.")


LIST_KEY = "learnings"
PROSE_FIELDS = ("title", "problem", "solution")
OPENING_KEYS = ("id", "status", "title")
DASH = re.compile(r"[ \t]*-(?:[ \t]|$)")
LONGEST_ENTRY = 16  # In keys: how far to look for the rest of an entry that has lost its dash.


@dataclass
class EntryPlace:
    """An entry's place. `start` is its dash, or where the entry begins if it has none."""

    node: Node
    start: int
    in_brackets: bool = False


@dataclass
class Outline:
    """Where a backlog's entries, lists and header keys are in its text."""

    source: BacklogText
    items: list[EntryPlace] = field(default_factory=list)
    lists: list[Node] = field(default_factory=list)
    """The value of each `learnings:` key."""
    header: list[Node] = field(default_factory=list)
    fragments: list[tuple[int, int]] = field(default_factory=list)
    faults: list[Problem] = field(default_factory=list)
    """What keeps a YAML parser from reading the file as Signbook does."""
    root: Node | None = None
    """The last document, if the file is YAML."""

    def fault(self, offset: int, message: str) -> None:
        self.faults.append(Problem(self.source.line_at(offset), message))

    def add_list(self, node: Node) -> None:
        self.lists.append(node)
        if node.style == SEQUENCE:
            self.add_items(node)
        elif node.value:
            self.fragments.append((node.start, node.end))

    def add_items(self, sequence: Node) -> None:
        for node in sequence.children:
            start = node.start if sequence.flow else self._dash_before(node.start)
            self.add_item(EntryPlace(node, start, sequence.flow))

    def add_item(self, item: EntryPlace) -> None:
        if is_entry(item.node):
            self.items.append(item)
        else:
            self.fragments.append((item.start, item.node.end))

    def _dash_before(self, offset: int) -> int:
        row = self.source.row_at(offset)
        while row and not DASH.match(self.source.lines[row]):
            row -= 1
        return self.source.starts[row] + max(0, self.source.lines[row].find("-"))


def outline_of_yaml(source: BacklogText) -> Outline:
    """Outlines a file that is valid YAML. Raises NotYaml if it has to be recovered line by line."""
    outline = Outline(source)
    for number, root in enumerate(Composer(source).documents(source.text)):
        if number:
            outline.fault(root.start, "Another YAML document starts here. All were read.")
        if root.style == MAPPING:
            _add_top_level(outline, root)
        elif root.style == SEQUENCE:
            outline.add_items(root)
        elif root.value:
            raise NotYaml("The document is one piece of text.")
        outline.root = root
    if any(is_misread(item.node, source) for item in outline.items):
        raise NotYaml("An entry is valid YAML only by accident.")
    return outline


def _add_top_level(outline: Outline, root: Node) -> None:
    for member in root.children:
        if member.key != LIST_KEY:
            outline.header.append(member)
        elif not member.flow and member.style == MAPPING and is_entry(member):
            raise NotYaml("The entries have no dashes.")
        else:
            outline.add_list(member)


def is_entry(node: Node) -> bool:
    return isinstance(node.value, dict) and any(name in node.value for name in FIELDS)


def is_misread(entry: Node, source: BacklogText) -> bool:
    """Whether an entry parses, but with text under the wrong key or with the next entry run into it."""
    if entry.flow:
        return False
    after_empty = False
    for member in entry.children:
        if member.style == SEQUENCE and _holds_next_entry(member):
            return True
        if member.value == "" and (member.style in BLOCK_STYLES or member.key in PROSE_FIELDS):
            after_empty = True
        elif member.key in PROSE_FIELDS:
            after_empty = False
        elif after_empty and member.style == PLAIN and "\n" in source.text[member.start : member.end]:
            return True
    keys = [member.key for member in entry.children]
    return len(keys) > len(entry.value) and bool(lost_dashes(keys))


def _holds_next_entry(sequence: Node) -> bool:
    """Whether a nested list has taken in the next entry. One of only entries, as `merged-from`, has not."""
    whole = [isinstance(value, dict) and is_complete_entry(value) for value in sequence.value]
    return not sequence.flow and any(whole) and (sequence.key == "source" or not whole[0])


def lost_dashes(keys: list[str]) -> list[int]:
    """Where, in a run of keys, a whole entry follows another with no dash between them."""
    places: list[int] = []
    seen: set[str] = set()
    for place, key in enumerate(keys):
        restarts = key in seen and key in OPENING_KEYS
        if (
            restarts
            and is_complete_entry(seen)
            and is_complete_entry(_until_repeat(keys[place : place + LONGEST_ENTRY]))
        ):
            places.append(place)
            seen = set()
        seen.add(key)
    return places


def _until_repeat(keys: list[str]) -> list[str]:
    return keys[: keys.index(keys[0], 1)] if keys[0] in keys[1:] else keys


def is_complete_entry(keys: Container[str | None]) -> bool:
    """Whether these keys are enough for an entry: a title, and a problem or a solution."""
    return "title" in keys and ("problem" in keys or "solution" in keys)
