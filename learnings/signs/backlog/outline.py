"""Where a backlog's entries, lists and header keys stand in its text."""

import re
from collections.abc import Container
from dataclasses import dataclass, field

from core.text.problems import Problem
from learnings.signs.backlog.entries import FIELDS
from learnings.signs.backlog.nodes import BLOCK_STYLES, MAPPING, PLAIN, SEQUENCE, Composer, Node, NotYaml
from learnings.signs.backlog.source import Source

LIST_KEY = "learnings"
PROSE_FIELDS = ("title", "problem", "solution")
OPENING_KEYS = ("id", "status", "title")
DASH = re.compile(r"[ \t]*-(?:[ \t]|$)")
LONGEST_ENTRY = 16  # In keys: how far to look for the rest of an entry that has lost its dash.


@dataclass
class Item:
    """An entry's place. `start` is its dash, or where the entry begins if it has none."""

    node: Node
    start: int
    in_brackets: bool = False


@dataclass
class Outline:
    source: Source
    items: list[Item] = field(default_factory=list)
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
            self.add_item(Item(node, start, sequence.flow))

    def add_item(self, item: Item) -> None:
        if is_entry(item.node):
            self.items.append(item)
        else:
            self.fragments.append((item.start, item.node.end))

    def _dash_before(self, offset: int) -> int:
        row = self.source.row_at(offset)
        while row and not DASH.match(self.source.lines[row]):
            row -= 1
        return self.source.starts[row] + max(0, self.source.lines[row].find("-"))


def outline_of_yaml(source: Source) -> Outline:
    """Raises NotYaml if the file has to be recovered line by line."""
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


def is_misread(entry: Node, source: Source) -> bool:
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
    """A list that is whole entries from the start, such as `merged-from`, is meant as it stands."""
    whole = [isinstance(value, dict) and is_whole(value) for value in sequence.value]
    return not sequence.flow and any(whole) and (sequence.key == "source" or not whole[0])


def lost_dashes(keys: list[str]) -> list[int]:
    """Where, in a run of keys, a whole entry follows another with no dash between them."""
    places: list[int] = []
    seen: set[str] = set()
    for place, key in enumerate(keys):
        restarts = key in seen and key in OPENING_KEYS
        if restarts and is_whole(seen) and is_whole(_until_repeat(keys[place : place + LONGEST_ENTRY])):
            places.append(place)
            seen = set()
        seen.add(key)
    return places


def _until_repeat(keys: list[str]) -> list[str]:
    return keys[: keys.index(keys[0], 1)] if keys[0] in keys[1:] else keys


def is_whole(keys: Container[str | None]) -> bool:
    return "title" in keys and ("problem" in keys or "solution" in keys)
