"""Parses and stores what the backlog and the instruction files say, apart from the signs themselves."""

import hashlib
import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from django.utils import timezone

from core.repos.models import Repository
from core.text.decoding import decode, storable
from core.text.diffs import Diff
from core.text.redaction import redact, redact_all
from learnings.signs.backlog import entries
from learnings.signs.backlog.read import read_backlog
from learnings.signs.backlog.repair import repair_backlog
from learnings.signs.instructions.read import Instructions, estimate_tokens, read_instructions
from learnings.signs.models import Backlog, InstructionFile
from learnings.signs.sync.merge import without_secrets
from learnings.signs.targets import Layout, resolve_links


@dataclass(frozen=True)
class ParsedInstructions:
    read: Instructions
    columns: dict[str, Any]
    """For its InstructionFile, redacted."""


@dataclass(frozen=True)
class ParsedBacklog:
    read: entries.Backlog
    columns: dict[str, Any]
    """For its Backlog, redacted."""
    redacted_entries: list[entries.Entry]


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


def store_instructions(repository: Repository, path: str, parsed: ParsedInstructions) -> None:
    InstructionFile.objects.update_or_create(
        repository=repository, path=path, defaults=parsed.columns | {"gone_at": None}
    )


def with_contents(layout: Layout, before: Layout, changed: Mapping[str, ParsedInstructions]) -> Layout:
    """Adds what each file imports, and whether it is generated. For an unchanged file, `before` has that."""
    imports = before.imports | {path: redact_all(one.read.imports) for path, one in changed.items()}
    lines = before.generator_lines | {path: one.read.generator_line for path, one in changed.items()}
    present = layout.files - layout.links.keys()
    return replace(
        layout,
        imports={path: found for path, found in imports.items() if found and path in present},
        generator_lines={path: line for path, line in lines.items() if line and path in present},
    )


def mark_instructions_gone(repository: Repository, paths: Iterable[str]) -> None:
    repository.instruction_files.filter(path__in=paths).update(gone_at=timezone.now())


def find_dead_paths(files: Iterable[InstructionFile], paths: Iterable[str], layout: Layout) -> None:
    existing = _Existing(paths, layout)
    for file in files:
        folder = posixpath.dirname(file.path)
        dead = [[path, line] for path, line in file.mentioned_paths if not existing.has(path, folder)]
        if dead != file.dead_paths:
            file.dead_paths = dead
            file.save(update_fields=["dead_paths"])


def describe_backlog(backlog: Backlog, parsed: ParsedBacklog) -> None:
    """Callers save the backlog."""
    for name, value in parsed.columns.items():
        setattr(backlog, name, value)
    if parsed.read.readable and not parsed.read.repairable:
        backlog.repair_requested = False


def _repair_diff(data: bytes) -> list[dict[str, Any]]:
    """It is made during a sync, as only then is the raw text at hand."""
    try:
        before, after = (redact(storable(decode(version).text)) for version in (data, repair_backlog(data)))
    except entries.EditError:
        return []
    return [asdict(line) for line in Diff.between("", before, after).lines]


class _Existing:
    def __init__(self, paths: Iterable[str], layout: Layout) -> None:
        self.paths, self.layout = paths, layout

    def has(self, path: str, folder: str) -> bool:
        """Rules often name a path from some folder further down, so any ending of a real path counts."""
        if path in self._endings:
            return True
        resolved = (resolve_links(posixpath.join(start, path), self.layout.links) for start in ("", folder))
        inside = tuple(f"{submodule}/" for submodule in self.layout.submodules)
        return any(real is None or real in self._endings or real.startswith(inside) for real in resolved)

    @cached_property
    def _endings(self) -> set[str]:
        everything = (*self.paths, *self.layout.folders, *self.layout.links, *self.layout.submodules)
        return {path.split("/", cut)[-1] for path in everything for cut in range(path.count("/") + 1)}
