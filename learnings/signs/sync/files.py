"""Stores what the backlog and the instruction files say, apart from the signs themselves."""

import hashlib
import posixpath
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property

from django.utils import timezone

from core.repos.models import Repository
from core.repos.sources import FileReport
from core.text.decoding import decode, storable
from core.text.diffs import Diff
from core.text.redaction import redact, redact_all
from core.text.wording import count
from learnings.signs.backlog import entries
from learnings.signs.backlog.repair import repair_backlog
from learnings.signs.instructions.read import estimate_tokens, read_instructions
from learnings.signs.models import Backlog, InstructionFile
from learnings.signs.targets import Layout, resolve_links


def file_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def store_instructions(repository: Repository, path: str, data: bytes) -> FileReport:
    read = read_instructions(data)
    if not read.readable:
        return FileReport("not read", read.problems)
    InstructionFile.objects.update_or_create(
        repository=repository,
        path=path,
        defaults={
            "text": redact(read.text),
            "line_count": read.line_count,
            "tokens": estimate_tokens(read.text),
            "blocks": redact_all([asdict(block) for block in read.blocks]),
            "rules": redact_all([asdict(rule) for rule in read.rules]),
            "mentioned_paths": redact_all(read.mentioned_paths),
            "gone_at": None,
        },
    )
    return FileReport(f"{count(read.line_count, 'line')}, {count(len(read.blocks), 'sign')}", read.problems)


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


def describe_backlog(backlog: Backlog, data: bytes, read: entries.Backlog) -> None:
    """The repair's diff is made here, as only here is the raw text at hand. Callers save the backlog."""
    if (digest := file_digest(data)) != backlog.digest:
        backlog.digest, backlog.repair_requested = digest, False
    backlog.header = redact_all(read.header)
    backlog.fragments = redact_all([asdict(fragment) for fragment in read.fragments])
    backlog.repair_diff = []
    if read.repairable:
        try:
            before, after = (
                redact(storable(decode(version).text)) for version in (data, repair_backlog(data))
            )
        except entries.EditError:
            return
        backlog.repair_diff = [asdict(line) for line in Diff.between("", before, after).lines]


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
