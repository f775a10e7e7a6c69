"""Reads the backlog and the instruction files whenever the default branch moves, and stores what they say."""

import hashlib
import uuid
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from django.utils import timezone

from core.inserting import columns_of, insert_values, update
from core.repos.models import Repository
from core.repos.sources import Changes, FileReport, Source
from core.text.decoding import storable, text_of
from core.text.diffs import Diff
from core.text.problems import Problem
from core.text.redaction import redact, redact_all
from core.text.wording import count
from learnings.signs.backlog.entries import BACKLOG_PATH, BacklogContent, BacklogEntry, EditError, generate_id
from learnings.signs.backlog.read import read_backlog
from learnings.signs.backlog.repair import repair_backlog
from learnings.signs.instructions.paths import TreePaths
from learnings.signs.instructions.read import Instructions, estimate_tokens, read_instructions
from learnings.signs.instructions.targets import Layout, is_instruction_file, resolve_links
from learnings.signs.models import Backlog, InstructionFile, Sign, Tree
from learnings.signs.review.fields import unused_ref, update_path
from learnings.signs.sync.blocks import BlockIndex, adopt_lookalikes, follow_block, locate, retire_replaced
from learnings.signs.sync.merge import (
    fill_from_entry,
    mark_gone,
    match_entries,
    merge_entry,
    name_of,
    without_secrets,
)


@dataclass(frozen=True)
class ParsedInstructions:
    read: Instructions
    columns: dict[str, Any]
    """The redacted values for its InstructionFile row."""


@dataclass(frozen=True)
class ParsedBacklog:
    read: BacklogContent
    columns: dict[str, Any]
    """The redacted values for its Backlog row."""
    redacted_entries: list[BacklogEntry]


def parse_instructions(data: bytes) -> ParsedInstructions:
    read = read_instructions(data)
    columns = {
        "text": read.text,
        "line_count": read.line_count,
        "tokens": estimate_tokens(read.text),
        "blocks": [asdict(block) for block in read.blocks],
        "lookalikes": [asdict(block) for block in read.lookalikes],
        "rules": [asdict(rule) for rule in read.rules],
        "mentioned_paths": read.mentioned_paths,
    }
    return ParsedInstructions(read, {name: redact_all(value) for name, value in columns.items()})


def parse_backlog(data: bytes) -> ParsedBacklog:
    read = read_backlog(data)
    columns = {
        "digest": hashlib.sha256(data).hexdigest(),
        "header": redact_all(read.header),
        "fragments": redact_all([asdict(fragment) for fragment in read.fragments]),
        "repair_diff": _repair_diff(data) if read.repairable else [],
    }
    return ParsedBacklog(read, columns, [without_secrets(entry) for entry in read.entries])


def _store_instructions(repository: Repository, path: str, parsed: ParsedInstructions) -> None:
    InstructionFile.objects.update_or_create(
        repository=repository, path=path, defaults=parsed.columns | {"gone_at": None}
    )


def _with_imports_and_generators(
    layout: Layout, before: Layout, changed: Mapping[str, ParsedInstructions]
) -> Layout:
    """Adds what each file imports, and whether it is generated. For an unchanged file, `before` has that."""
    imports = before.imports | {path: redact_all(one.read.imports) for path, one in changed.items()}
    lines = before.generator_lines | {path: one.read.generator_line for path, one in changed.items()}
    present = layout.files - layout.links.keys()
    return replace(
        layout,
        imports={path: found for path, found in imports.items() if found and path in present},
        generator_lines={path: line for path, line in lines.items() if line and path in present},
    )


def _find_dead_paths(files: Iterable[InstructionFile], paths: Iterable[str], layout: Layout) -> None:
    tree = TreePaths(list(paths), layout)
    for file in files:
        dead = [list(mention) for mention in tree.dead(file.mentioned_paths, file.path)]
        if dead != file.dead_paths:
            file.dead_paths = dead
            file.save(update_fields=["dead_paths"])


def _update_backlog(backlog: Backlog, parsed: ParsedBacklog) -> None:
    """Copies what was parsed to the row. Callers save it."""
    for name, value in parsed.columns.items():
        setattr(backlog, name, value)
    if parsed.read.readable and not parsed.read.repairable:
        backlog.repair_requested = False


def _repair_diff(data: bytes) -> list[dict[str, Any]]:
    """The diff that a repair would make. Only a sync has the unredacted text that this needs."""
    try:
        before, after = (redact(text_of(version)) for version in (data, repair_backlog(data)))
    except EditError:
        return []
    return [asdict(line) for line in Diff.between("", before, after).lines]


NAME = "signs"
COLUMNS = columns_of(Sign)
NO_BACKLOG = parse_backlog(b"")

Parsed = ParsedBacklog | ParsedInstructions


def is_signs_file(path: str) -> bool:
    """Whether this app reads the file, and may write it."""
    return path == BACKLOG_PATH or is_instruction_file(path)


def parse(path: str, data: bytes) -> Parsed:
    return parse_backlog(data) if path == BACKLOG_PATH else parse_instructions(data)


def read_signs(changes: Changes[Parsed]) -> dict[str, FileReport]:
    """Stores the changed files, and brings every sign of the repository up to date."""
    repository = changes.repository
    backlog = Backlog.lock(repository)
    if changes.changed or changes.gone:
        backlog.text_stamp = uuid.uuid4()

    reports = {path: FileReport("not read", one.read.problems) for path, one in changes.changed.items()}
    readable = {
        path: one
        for path, one in changes.changed.items()
        if isinstance(one, ParsedInstructions) and one.read.readable
    }
    tree = Layout.of(changes.paths, changes.links or {}, changes.submodules)
    layout = _with_imports_and_generators(tree, Layout.from_json(backlog.layout_json), readable)
    backlog.layout_json = layout.to_json()
    paths = storable("\n".join(sorted(changes.paths)))
    Tree.objects.update_or_create(repository=repository, defaults={"paths": paths})
    for path, parsed in readable.items():
        _store_instructions(repository, path, parsed)
    repository.instruction_files.filter(path__in=changes.gone).update(gone_at=timezone.now())
    instruction_files = list(repository.instruction_files.filter(gone_at=None).defer("text", "rules"))
    _find_dead_paths(instruction_files, changes.paths, layout)

    parsed_backlog = _read_backlog(changes, backlog, layout, reports)
    backlog.save()
    signs = _update_signs(backlog, parsed_backlog, layout, BlockIndex(instruction_files))
    adopt_lookalikes(instruction_files, signs)
    for file in instruction_files:
        if file.path in readable:
            summary = f"{count(file.line_count, 'line')}, {count(len(file.blocks), 'sign')}"
            reports[file.path] = replace(reports[file.path], summary=summary)
    return reports


def _read_backlog(
    changes: Changes[Parsed], backlog: Backlog, layout: Layout, reports: dict[str, FileReport]
) -> ParsedBacklog | None:
    """The backlog to merge. None if it is unchanged, or cannot be read and so keeps its last good data."""
    if resolve_links(BACKLOG_PATH, layout.links) != BACKLOG_PATH:
        problem = Problem(
            None, "This path goes through a symbolic link. Put the backlog itself here.", unread=True
        )
        reports[BACKLOG_PATH] = FileReport("not read", [problem])
        return None
    parsed = NO_BACKLOG if BACKLOG_PATH in changes.gone else changes.changed.get(BACKLOG_PATH)
    if not isinstance(parsed, ParsedBacklog):
        return None
    _update_backlog(backlog, parsed)
    if not parsed.read.readable:
        return None
    if BACKLOG_PATH in changes.changed:
        reports[BACKLOG_PATH] = FileReport(count(len(parsed.read.entries), "sign"), parsed.read.problems)
    return parsed


def _update_signs(
    backlog: Backlog, parsed: ParsedBacklog | None, layout: Layout, blocks: BlockIndex
) -> list[Sign]:
    signs = {sign.pk: sign for sign in backlog.repository.signs.select_for_update()}
    for sign in signs.values():
        if sign.merged_into_id:  # Undoing a merge changes that sign too, so there must be one copy of it.
            sign.merged_into = signs[sign.merged_into_id]
    before = {pk: _snapshot(sign) for pk, sign in signs.items()}
    # First, so that rewording in the commit that applies a sign does not revoke its approval.
    for sign in signs.values():
        update_path(sign, layout)
        locate(sign, blocks)
    new = [] if parsed is None else _merge_entries(backlog, parsed, list(signs.values()))
    for sign in (*signs.values(), *new):
        update_path(sign, layout)
        locate(sign, blocks)
        sign.path_warning = layout.warning_about(sign.found_in or sign.path)
    insert_values(Sign, map(_values, new))
    # New signs that are in an instruction file may get history below, which needs their primary keys.
    for sign in backlog.repository.signs.filter(pk__gt=max(signs, default=0)).exclude(found_in=""):
        signs[sign.pk], before[sign.pk] = sign, _snapshot(sign)
    for sign in signs.values():
        follow_block(sign, blocks)
    retire_replaced(signs)
    changed = [sign for pk, sign in signs.items() if _values(sign) != before[pk]]
    update(changed, [field.name for field in COLUMNS])
    return list(signs.values())


def _merge_entries(backlog: Backlog, parsed: ParsedBacklog, signs: list[Sign]) -> list[Sign]:
    """Returns the signs that are new, not saved yet."""
    new, unmatched, refs = [], set(signs), {sign.ref for sign in signs}
    entries = parsed.read.entries
    for (entry, sign), redacted in zip(match_entries(entries, signs), parsed.redacted_entries, strict=True):
        if sign:
            unmatched.remove(sign)
            merge_entry(sign, entry, redacted)
        else:
            sign = Sign(repository=backlog.repository, ref=unused_ref(name_of(entry), refs))
            fill_from_entry(sign, entry, redacted)
            refs.add(sign.ref)
            new.append(sign)
    in_file = {name_of(entry) for entry in entries}
    for sign in unmatched:
        mark_gone(sign)
        if not sign.base and sign.name in in_file:
            # Somebody used the id before this sign was published. Its ref stays, as people may have noted it.
            sign.name = generate_id(sign.title, in_file | {other.name for other in signs})
    return new


def _values(sign: Sign) -> list[object]:
    return [getattr(sign, field.attname) for field in COLUMNS]


def _snapshot(sign: Sign) -> list[object]:
    """The merge changes dicts such as `edits` in place, so those are copied."""
    return [dict(value) if isinstance(value, dict) else value for value in _values(sign)]


SOURCE = Source(NAME, wants=is_signs_file, parse=parse, read=read_signs, needs_links=True, version=4)
