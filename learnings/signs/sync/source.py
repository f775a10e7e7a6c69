"""Reads the backlog and the instruction files whenever the default branch moves."""

import uuid
from dataclasses import replace

from core.inserting import columns_of, insert_values, update
from core.repos.sources import Changes, FileReport, Source, register_source
from core.text.problems import Problem
from core.text.wording import count
from learnings.signs.backlog.entries import BACKLOG_PATH, generate_id
from learnings.signs.fields import aim, free_ref
from learnings.signs.models import Backlog, Sign
from learnings.signs.sync import files, merge, presence
from learnings.signs.sync.matching import match_entries, name_of
from learnings.signs.targets import Layout, is_instruction_file, resolve_links

NAME = "signs"
COLUMNS = columns_of(Sign)
NO_BACKLOG = files.parse_backlog(b"")

Parsed = files.ParsedBacklog | files.ParsedInstructions


def parse(path: str, data: bytes) -> Parsed:
    return files.parse_backlog(data) if path == BACKLOG_PATH else files.parse_instructions(data)


def read_signs(changes: Changes[Parsed]) -> dict[str, FileReport]:
    repository = changes.repository
    backlog = Backlog.lock(repository)
    if changes.changed or changes.gone:
        backlog.text_stamp = uuid.uuid4()

    reports = {path: FileReport("not read", one.read.problems) for path, one in changes.changed.items()}
    readable = {
        path: one
        for path, one in changes.changed.items()
        if isinstance(one, files.ParsedInstructions) and one.read.readable
    }
    tree = Layout.of(changes.paths, changes.links or {}, changes.submodules)
    layout = files.with_contents(tree, Layout.from_json(backlog.layout_json), readable)
    backlog.layout_json = layout.to_json()
    for path, parsed in readable.items():
        files.store_instructions(repository, path, parsed)
    files.mark_instructions_gone(repository, changes.gone)
    instruction_files = list(repository.instruction_files.filter(gone_at=None).defer("text", "rules"))
    files.find_dead_paths(instruction_files, changes.paths, layout)

    parsed_backlog = _read_backlog(changes, backlog, layout, reports)
    backlog.save()
    signs = _update_signs(backlog, parsed_backlog, layout, presence.Blocks(instruction_files))
    presence.adopt_lookalikes(instruction_files, signs)
    for file in instruction_files:
        if file.path in readable:
            summary = f"{count(file.line_count, 'line')}, {count(len(file.blocks), 'sign')}"
            reports[file.path] = replace(reports[file.path], summary=summary)
    return reports


def _read_backlog(
    changes: Changes[Parsed], backlog: Backlog, layout: Layout, reports: dict[str, FileReport]
) -> files.ParsedBacklog | None:
    """None if the file is unchanged, or cannot be read and so keeps its last good data."""
    if resolve_links(BACKLOG_PATH, layout.links) != BACKLOG_PATH:
        problem = Problem(
            None, "This path goes through a symbolic link. Put the backlog itself here.", unread=True
        )
        reports[BACKLOG_PATH] = FileReport("not read", [problem])
        return None
    parsed = NO_BACKLOG if BACKLOG_PATH in changes.gone else changes.changed.get(BACKLOG_PATH)
    if not isinstance(parsed, files.ParsedBacklog):
        return None
    files.describe_backlog(backlog, parsed)
    if not parsed.read.readable:
        return None
    if BACKLOG_PATH in changes.changed:
        reports[BACKLOG_PATH] = FileReport(count(len(parsed.read.entries), "sign"), parsed.read.problems)
    return parsed


def _update_signs(
    backlog: Backlog, parsed: files.ParsedBacklog | None, layout: Layout, blocks: presence.Blocks
) -> list[Sign]:
    signs = {sign.pk: sign for sign in backlog.repository.signs.select_for_update()}
    for sign in signs.values():
        if sign.merged_into_id:  # Undoing a merge changes that sign too, so there must be one copy of it.
            sign.merged_into = signs[sign.merged_into_id]
    before = {pk: _snapshot(sign) for pk, sign in signs.items()}
    # First, so that rewording in the commit that applies a sign does not revoke its approval.
    for sign in signs.values():
        aim(sign, layout)
        presence.locate(sign, blocks)
    new = [] if parsed is None else _merge_entries(backlog, parsed, list(signs.values()))
    for sign in (*signs.values(), *new):
        aim(sign, layout)
        presence.locate(sign, blocks)
        sign.path_warning = layout.warning_about(sign.found_in or sign.path)
    insert_values(Sign, map(_values, new))
    # Of the new signs, only those that stand in a file have more to do, and for that they need their keys.
    for sign in backlog.repository.signs.filter(pk__gt=max(signs, default=0)).exclude(found_in=""):
        signs[sign.pk], before[sign.pk] = sign, _snapshot(sign)
    for sign in signs.values():
        presence.follow_block(sign, blocks)
    presence.retire_replaced(signs)
    changed = [sign for pk, sign in signs.items() if _values(sign) != before[pk]]
    update(changed, [field.name for field in COLUMNS])
    return list(signs.values())


def _merge_entries(backlog: Backlog, parsed: files.ParsedBacklog, signs: list[Sign]) -> list[Sign]:
    """Returns the signs that are new, not saved yet."""
    new, unmatched, refs = [], set(signs), {sign.ref for sign in signs}
    entries = parsed.read.entries
    for (entry, sign), redacted in zip(match_entries(entries, signs), parsed.redacted_entries, strict=True):
        if sign:
            unmatched.remove(sign)
            merge.merge_entry(sign, entry, redacted)
        else:
            sign = Sign(repository=backlog.repository, ref=free_ref(name_of(entry), refs))
            merge.take_first_reading(sign, entry, redacted)
            refs.add(sign.ref)
            new.append(sign)
    in_file = {name_of(entry) for entry in entries}
    for sign in unmatched:
        merge.mark_gone(sign)
        if not sign.base and sign.name in in_file:
            # Somebody used the id before this sign was written. Its ref stays, as people may have noted it.
            sign.name = generate_id(sign.title, in_file | {other.name for other in signs})
    return new


def _values(sign: Sign) -> list[object]:
    return [getattr(sign, field.attname) for field in COLUMNS]


def _snapshot(sign: Sign) -> list[object]:
    """The merge changes dicts such as `edits` in place, so those are copied."""
    return [dict(value) if isinstance(value, dict) else value for value in _values(sign)]


register_source(
    Source(
        NAME,
        wants=lambda path: path == BACKLOG_PATH or is_instruction_file(path),
        parse=parse,
        read=read_signs,
        needs_links=True,
        version=2,
    )
)
