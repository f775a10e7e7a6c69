"""Reads every entry of a backlog that can be read, and reports the rest by line, for `signbook check` too."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import dedent
from typing import Any

from core.text.decoding import NotText, text_of
from core.text.problems import Checked, Problem
from core.text.redaction import holds_secret, redact, redact_all
from core.text.wording import count
from learnings.signs.backlog.entries import (
    CORRECTION_KEYS,
    FIELDS,
    STATUSES,
    TEXT_FIELDS,
    BacklogContent,
    BacklogEntry,
    Fragment,
    candidate_ids,
    keyword,
    slug,
)
from learnings.signs.backlog.outline import (
    NULLS,
    PLAIN,
    PROSE_FIELDS,
    EntryPlace,
    Node,
    Outline,
    is_complete_entry,
    mapping_value,
)
from learnings.signs.backlog.parsing import Unreadable, parse
from learnings.signs.backlog.splices import is_retyped
from learnings.signs.backlog.text import BacklogText
from learnings.signs.confidence import LEVELS, MEDIUM

VERSION_ONE = re.compile(r"v?1(?:\.\d+)*|")
HEADER_KEYS = {"version", "extracted-from", "extracted-at"}
CUT_AT_HASH = re.compile(r" +#[^\s#]")


def read_backlog(data: bytes) -> BacklogContent:
    """Reads a backlog. It never raises: one that cannot be read comes back with `readable` False."""
    try:
        return backlog_of(parse(data))
    except Unreadable as error:
        return BacklogContent(problems=[error.problem], readable=False)


def backlog_of(outline: Outline) -> BacklogContent:
    """Reads the values in an outline. The entries are in the order of `outline.items`."""
    source, header = outline.source, mapping_value(outline.header)
    _check_is_backlog(outline, header)
    entries = _entries(outline)
    fragments = [_fragment(source, start, end) for start, end in sorted(outline.fragments)]
    faults = structure_faults(outline) + [
        Problem(
            source.line_at(node.key_start), f"Other tools will not read this `{node.key}` as text. Quote it."
        )
        for node in mistyped_fields(outline)
    ]
    problems = faults + list(_header_warnings(outline))
    for item, entry in zip(outline.items, entries, strict=True):
        problems += _entry_warnings(source, item, entry)
    problems = sorted(dict.fromkeys(problems), key=lambda problem: problem.line or 0)
    readable = bool(entries) or not fragments
    return BacklogContent(entries, problems, fragments, header, readable and bool(faults), readable)


def structure_faults(outline: Outline) -> list[Problem]:
    """The problems that a repair has to move, drop or rewrite lines for."""
    line_at = outline.source.line_at
    faults = outline.faults + _repeated_keys(outline.source, outline.header)
    for item in outline.items:
        faults += _repeated_keys(outline.source, item.node.children)
    twice = "`learnings:` appears more than once. Every list was read; other tools will see only the last."
    faults += [Problem(line_at(node.key_start), twice) for node in outline.lists[1:]]
    if outline.items and not (outline.lists and outline.lists[0].key_start < outline.items[0].start):
        faults.append(
            Problem(line_at(outline.items[0].start), "`learnings:` is missing above these entries.")
        )
    unread = "This is not an entry or a field of one. It was not read, and stays in the file."
    return faults + [Problem(line_at(start), unread, unread=True) for start, _ in outline.fragments]


def mistyped_fields(outline: Outline) -> Iterator[Node]:
    """Text fields that a YAML 1.1 parser would make a number, a date, a boolean or a list of."""
    text = outline.source.text
    for item in outline.items:
        for node in item.node.children:
            if node.key not in TEXT_FIELDS or node.damaged:
                continue
            typed = field_text(outline.source, node)
            is_bare = node.style == PLAIN and text[node.start] != "!"
            if not isinstance(node.value, str) or (typed and is_bare and is_retyped(typed)):
                yield node


def field_text(source: BacklogText, node: Node) -> str:
    """A text field as it was typed, even where YAML sees a null or a collection."""
    if isinstance(node.value, str) and (node.value or node.key not in PROSE_FIELDS):
        return node.value
    typed = source.text[node.start : node.end]
    if node.value == "":
        return typed if typed in NULLS else ""
    return source.restore(dedent(" " * source.column_at(node.start) + typed)).strip()


def _check_is_backlog(outline: Outline, header: dict[str, Any]) -> None:
    if not (outline.lists or outline.items) and (outline.fragments or header.keys() - HEADER_KEYS):
        raise Unreadable(None, "This is not a backlog: it has no `learnings:` list.")
    version = str(header.get("version", ""))
    if not VERSION_ONE.fullmatch(version):
        lines = [outline.source.line_at(node.key_start) for node in outline.header if node.key == "version"]
        raise Unreadable(
            max(lines, default=None),
            f"The backlog is version {version[:20]}, and Signbook reads only version 1.",
        )


def _entries(outline: Outline) -> list[BacklogEntry]:
    source = outline.source
    texts = [_text_fields(source, item.node) for item in outline.items]
    seen: Counter[str] = Counter()
    entries = []
    for item, fields, name in zip(outline.items, texts, _ids(texts), strict=True):
        seen[name] += 1
        extra = {key: value for key, value in item.node.value.items() if key not in FIELDS}
        origin = item.node.value.get("source") or {}
        if not isinstance(origin, dict):
            extra["source"], origin = origin, {}
        confidence = keyword(fields["confidence"])
        entry = BacklogEntry(
            id=name,
            id_generated=not fields["id"],
            occurrence=seen[name],
            status=keyword(fields["status"]) or "pending",
            title=fields["title"],
            problem=fields["problem"],
            solution=fields["solution"],
            target=fields["target"],
            confidence=confidence if confidence in LEVELS else MEDIUM,
            source=origin,
            extra=extra,
            line=source.line_at(item.start),
            text=_own_text(source, item),
        )
        entries.append(entry)
    return entries


def _text_fields(source: BacklogText, entry: Node) -> dict[str, str]:
    merged_in = {name: str(entry.value.get(name, "")) for name in TEXT_FIELDS}
    return merged_in | {
        node.key: field_text(source, node) for node in entry.children if node.key in merged_in
    }


def _ids(texts: list[dict[str, str]]) -> Iterator[str]:
    taken = {fields["id"] for fields in texts}
    candidates: dict[str, Iterator[str]] = {}
    for fields in texts:
        name = fields["id"]
        if not name:
            stem = slug(fields["title"])
            name = next(
                free for free in candidates.setdefault(stem, candidate_ids(stem)) if free not in taken
            )
            taken.add(name)
        yield name


def _own_text(source: BacklogText, item: EntryPlace) -> str:
    if item.in_brackets:  # It may share its line with every other entry.
        return source.restore(source.text[item.start : item.node.end]) + "\n"
    return source.as_in_file(source.rows_between(item.start, item.node.end))


def _fragment(source: BacklogText, start: int, end: int) -> Fragment:
    line_start = source.starts[source.row_at(start)]
    start = start if source.text[line_start:start].strip() else line_start
    return Fragment(source.line_at(start), source.restore(source.text[start:end]) + "\n")


def _repeated_keys(source: BacklogText, members: Sequence[Node]) -> list[Problem]:
    problems = []
    seen = set()
    for node in members:
        if node.key in seen:
            message = f"`{node.key}` appears more than once. The last value was used."
            problems.append(Problem(source.line_at(node.key_start), message))
        seen.add(node.key)
        if node.key == "source" and isinstance(node.value, dict):
            problems += _repeated_keys(source, node.children)
    return problems


def _header_warnings(outline: Outline) -> Iterator[Problem]:
    for node in outline.header:
        values = node.value if isinstance(node.value, list) else []
        if any(isinstance(value, dict) and is_complete_entry(value) for value in values):
            message = f"The entries under `{node.key}:` are not part of `learnings:`, so they are not listed."
            yield Problem(outline.source.line_at(node.key_start), message)


def _entry_warnings(source: BacklogText, item: EntryPlace, entry: BacklogEntry) -> Iterator[Problem]:
    members = {node.key: node for node in item.node.children}

    def at(key: str, message: str) -> Problem:
        return Problem(source.line_at(members[key].key_start) if key in members else entry.line, message)

    for key in entry.extra:
        if key not in FIELDS and key.lower() in FIELDS:
            yield at(key, f"`{key}` was kept as an extra key. The field is written `{key.lower()}`.")
    if entry.occurrence > 1:
        yield at("id", f"The id `{entry.id}` is used more than once. Each entry was kept.")
    if entry.status not in STATUSES:
        yield at(
            "status", f"`{entry.status}` is not one of {', '.join(STATUSES)}. The sign is never applied."
        )
    confidence = str(item.node.value.get("confidence", ""))
    if confidence and keyword(confidence) not in LEVELS:
        yield at("confidence", f"`{confidence}` is not one of {', '.join(LEVELS)}. It was read as medium.")
    yield from (at(key, message) for key, message in _correction_warnings(entry))
    for name in (*PROSE_FIELDS, "target", *CORRECTION_KEYS.values()):
        node = members.get(name)
        if name in FIELDS and not getattr(entry, name):
            yield at(name, f"The entry `{entry.id}` has no {name}.")
        elif node and node.style == PLAIN and CUT_AT_HASH.match(source.text, node.end):
            yield at(
                name, f"YAML takes the rest of this {name}, from ` #`, for a comment. Quote it to keep it."
            )


def _correction_warnings(entry: BacklogEntry) -> Iterator[tuple[str, str]]:
    if entry.old_text and "new-text" not in entry.extra:
        yield "old-text", "There is no `new-text`, so this correction removes the lines."
    for key in CORRECTION_KEYS.values():
        if not isinstance(entry.extra.get(key, ""), str):
            yield key, f"YAML takes this {key} for a list or a mapping. Quote it."


LIST_KEY_LINE = re.compile(r"""(?:^|[\r\n])[ \t]*["']?learnings["']?[ \t]*:""")


def check_backlog(data: bytes) -> Checked | None:
    """The result for `signbook check`. None if the file is not a backlog."""
    backlog = read_backlog(data)
    if not backlog.readable and not _has_list_key(data):
        return None
    problems = [replace(problem, message=redact(problem.message)) for problem in backlog.problems]
    problems += [
        Problem(
            entry.line, f"{redact(entry.id)} holds a secret. It will not be written until that is edited out."
        )
        for entry in backlog.entries
        if holds_secret("\n".join([entry.title, entry.problem, entry.solution]))
    ]
    problems.sort(key=lambda problem: problem.line or 0)
    return Checked("backlog", count(len(backlog.entries), "sign"), map(_as_json, backlog.entries), problems)


def _has_list_key(data: bytes) -> bool:
    try:
        return LIST_KEY_LINE.search(text_of(data)) is not None
    except NotText:
        return False


def _as_json(entry: BacklogEntry) -> dict[str, object]:
    ref = entry.id if entry.occurrence == 1 else f"{entry.id}~{entry.occurrence}"
    item: dict[str, object] = redact_all(entry.content | {"id": ref})
    return item
