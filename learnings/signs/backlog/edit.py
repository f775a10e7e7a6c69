"""Changes a backlog by position. Every result is read again, and refused unless just the edit happened."""

from collections.abc import Mapping, Sequence
from typing import Any

from core.text.decoding import decode, storable
from core.text.problems import describe
from learnings.signs.backlog.entries import (
    BACKLOG_PATH,
    FIELDS,
    TEXT_FIELDS,
    BacklogContent,
    BacklogEntry,
    EditError,
    Key,
    generate_id,
    keyword,
)
from learnings.signs.backlog.outline import LIST_KEY, Node, Outline
from learnings.signs.backlog.parsing import Unreadable, parse
from learnings.signs.backlog.read import backlog_of, read_backlog
from learnings.signs.backlog.splices import INDENT, Splicer, YamlWriter
from learnings.signs.backlog.text import Splice

NEW_BACKLOG = f"version: 1\n{LIST_KEY}: []\n"
WAY_OUT = "Nothing was written. Repair the file, or change the entry by hand."

Values = Mapping[str, str | None]
"""None takes the key out."""
Changes = Mapping[Key, Values]


def edit_backlog(
    data: bytes | None,
    changes: Changes,
    additions: Sequence[Mapping[str, Any]] = (),
    header: Mapping[str, str] | None = None,
) -> bytes:
    """Sets fields of entries, appends entries and sets top-level keys. With no `data` it starts a file."""
    if header and additions:  # Both may need the same spot in a bare file.
        return edit_backlog(edit_backlog(data, changes, additions), {}, header=header)
    outline, before = open_backlog(data or b"")
    if not outline.source.lines:
        outline, before = open_backlog(outline.source.decoded.encode(NEW_BACKLOG))
    changes = _with_ids_pinned(changes, before)
    additions = _with_ids(additions, before)
    header = header or {}
    result = outline.source.spliced(_splices(outline, before, changes, additions, header))
    after = read_backlog(result)
    if fault := _first_fault(before, after, changes, additions, header):
        raise _error_of_failing_change(
            data, fault, changes, alone=len(changes) == 1 and not additions and not header
        )
    return result


def preview_entry(entry_text: str, fields: Values) -> str:
    """An entry's lines as an edit would leave them. Pass `id` too if the entry has a generated one."""
    in_brackets = entry_text.startswith("{")
    above, below = (f"{LIST_KEY}: [\n", "]\n") if in_brackets else (f"{LIST_KEY}:\n", "")
    data = (above + entry_text + below).encode()
    entries = read_backlog(data).entries
    if len(entries) != 1:
        raise EditError("This entry cannot be read apart from its file.")
    edited = decode(edit_backlog(data, {entries[0].key: fields})).text
    return edited.removeprefix(above).removesuffix(below)


def render_entry(fields: Mapping[str, Any]) -> str:
    """The lines that an addition makes in a list with the usual indentation."""
    (entry,) = _with_ids([fields], BacklogContent())
    return "".join(line + "\n" for line in YamlWriter().entry(entry, INDENT))


def open_backlog(data: bytes) -> tuple[Outline, BacklogContent]:
    """Parses a backlog that is to be changed. Raises EditError if it cannot be read as a whole."""
    try:
        outline = parse(data)
        backlog = backlog_of(outline)
    except Unreadable as error:
        raise EditError(describe(BACKLOG_PATH, error.problem.line, error.problem.message)) from error
    if not backlog.readable:
        raise EditError(
            describe(BACKLOG_PATH, backlog.fragments[0].line, "No entry can be read. Mend it by hand.")
        )
    return outline, backlog


def _with_ids_pinned(changes: Changes, backlog: BacklogContent) -> Changes:
    """Adds its generated id to each changed entry that has none, so that a new title keeps the id."""
    entries = {entry.key: entry for entry in backlog.entries}
    for key in changes:
        if key not in entries:
            raise EditError(f"The backlog has no entry `{key[0]}`.", key)
    return {
        key: {"id": key[0], **fields} if entries[key].id_generated else fields
        for key, fields in changes.items()
    }


def _with_ids(additions: Sequence[Mapping[str, Any]], backlog: BacklogContent) -> list[dict[str, Any]]:
    """New entries, each with an id of its own and its fields in the format's order."""
    taken = {entry.id for entry in backlog.entries}
    entries = []
    for fields in additions:
        name = fields.get("id") or generate_id(fields.get("title", ""), taken)
        if name in taken:
            raise EditError(f"The backlog already has an entry `{name}`.", (name, 1))
        taken.add(name)
        entry = {key: fields[key] for key in FIELDS if key in fields} | dict(fields)
        if not entry.get("source"):
            entry.pop("source", None)
        entries.append({"id": name, "status": "pending"} | entry | {"id": name})
    return entries


def _splices(
    outline: Outline,
    backlog: BacklogContent,
    changes: Changes,
    additions: Sequence[Mapping[str, Any]],
    header: Mapping[str, str],
) -> list[Splice]:
    splicer = Splicer(outline)
    splices = []
    for item, entry in zip(outline.items, backlog.entries, strict=True):
        if fields := changes.get(entry.key):
            replaced, new = _set_values(splicer, item.node.children, fields, flow=item.node.flow)
            splices += [*replaced, splicer.add_keys(item.node, new)] if new else replaced
    replaced, new = _set_values(
        splicer, outline.header, header, flow=bool(outline.root and outline.root.flow)
    )
    splices += [*replaced, splicer.add_header(new)] if new else replaced
    return splices + (splicer.add_entries(additions) if additions else [])


def _set_values(
    splicer: Splicer, members: Sequence[Node], fields: Values, *, flow: bool
) -> tuple[list[Splice], dict[str, str]]:
    """The splices for keys that are there, and the fields that are not."""
    winners = {node.key: node for node in members}
    splices = []
    for key, text in fields.items():
        if text is None:
            splices += [splicer.remove_key(node, members, flow=flow) for node in members if node.key == key]
        elif key in winners and winners[key].value != _as_read(text):
            splices += splicer.set_value(winners[key], text, flow=flow)
    return splices, {key: text for key, text in fields.items() if key not in winners and text is not None}


def _first_fault(
    before: BacklogContent,
    after: BacklogContent,
    changes: Changes,
    additions: Sequence[Mapping[str, Any]],
    header: Mapping[str, str],
) -> EditError | None:
    """Compares the file before and after an edit. Returns an error if more or less than the edit happened."""
    if not after.readable:
        return EditError(f"The backlog could not be read after this change: {after.problems[0].message}")
    if len(after.entries) != len(before.entries) + len(additions):
        return EditError(f"This change would merge or split entries of the backlog. {WAY_OUT}")
    for old, new in zip(before.entries, after.entries, strict=False):
        fields = changes.get(old.key)
        if new.content != _expected(old, fields or {}) or (fields is None and new.text != old.text):
            return EditError(f"This change would not leave the entry at line {old.line} as meant. {WAY_OUT}")
    for added, new in zip(additions, after.entries[len(before.entries) :], strict=True):
        if new.content != _expected(new, added):
            return EditError(f"The new entry `{new.id}` would not read back as written.", (added["id"], 1))
    same_header = {"version": "1"} | after.header == {"version": "1"} | before.header | _as_read(header)
    same_fragments = [part.text for part in after.fragments] == [part.text for part in before.fragments]
    if not same_header or not same_fragments or (after.repairable and not before.repairable):
        return EditError(f"This change would disturb other lines of the backlog. {WAY_OUT}")
    return None


def _error_of_failing_change(
    data: bytes | None, fault: EditError, changes: Changes, *, alone: bool
) -> EditError:
    """Finds the one change that fails, by halving, so that the caller can go ahead with the others."""
    if alone:
        (key,) = changes
        return EditError(f"`{key[0]}` cannot be edited in place. {fault}", key)
    keys = list(changes)
    for half in (keys[: len(keys) // 2], keys[len(keys) // 2 :]):
        try:
            if half:
                edit_backlog(data, {key: changes[key] for key in half})
        except EditError as error:
            return error
    return fault


def _expected(entry: BacklogEntry, fields: Mapping[str, Any]) -> dict[str, Any]:
    content = entry.content | {"extra": dict(entry.extra)}
    for key, value in _as_read(fields).items():
        if key not in FIELDS and fields.get(key, "") is None:
            content["extra"].pop(key, None)
        elif key in ("status", "confidence"):
            content[key] = keyword(value)
        elif key in TEXT_FIELDS or (key == "source" and isinstance(value, dict)):
            content[key] = value
        else:
            content["extra"][key] = value
    return content


def _as_read(value: Any) -> Any:
    """A value as the reader gives it back."""
    if isinstance(value, Mapping):
        return {_as_read(key): _as_read(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_read(item) for item in value]
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else storable(str(value)).strip()
