"""Hands one source the files that changed on one branch, and stores its report on each."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from django.db import transaction
from django.utils import timezone

from core.batching import batched
from core.repos.git.tree import Tree
from core.repos.models import Reading, Repository, SourceFile
from core.repos.sources import Changes, FileReport, Source
from core.text import limits
from core.text.problems import Problem
from core.text.redaction import redact

MOST_PROBLEMS = 200
UNFINISHED = "unfinished"
"""Stored as a reading's commit between batches. It matches no head, so an interrupted sync goes on later."""


def read_branch(source: Source[Any], reading: Reading, tree: Tree | None) -> None:
    """`tree` is None if the branch is gone."""
    files = SourceFile.objects.filter(
        repository=reading.repository, source=source.name, branch=reading.branch
    )
    known = dict(files.filter(gone_at=None).values_list("path", "blob"))
    wanted = {path: blob for path, blob in tree.files.items() if source.wants(path)} if tree else {}
    outdated = reading.version != source.version
    different = [path for path, blob in wanted.items() if outdated or known.get(path) != blob]
    contents, too_large = tree.read_many(different) if tree else ({}, {})
    changes = Changes[Any](
        repository=reading.repository,
        branch=reading.branch,
        changed={},
        gone=[path for path in known if path not in wanted],
        paths=tree.files if tree else (),
        links=tree.links if tree and source.needs_links else None,
        submodules=tree.submodules if tree else (),
    )
    reports = {
        path: FileReport("", [Problem(None, limits.too_large(size), unread=True)])
        for path, size in too_large.items()
    }
    batches = list(batched(contents.items(), source.files_at_once or len(contents))) or [[]]
    for number, batch in enumerate(batches, 1):
        parsed = {path: source.parse(path, data) for path, data in batch}
        part = replace(changes, changed=parsed, gone=changes.gone if number == 1 else [])
        with transaction.atomic():
            # Removing the repository now waits for this transaction.
            Repository.objects.select_for_update(no_key=True).get(pk=reading.repository_id)
            reports |= dict.fromkeys(part.changed, FileReport("")) | dict(source.read(part))
            files.filter(path__in=part.gone).update(gone_at=timezone.now(), problems=[], problem_count=0)
            _store_reports(reading, reports, wanted)
            is_last = number == len(batches)
            reading.commit = UNFINISHED if not is_last else tree.commit if tree else ""
            reading.version = source.version if is_last or not known else reading.version
            reading.save()
        reports = {}


def _store_reports(reading: Reading, reports: Mapping[str, FileReport], blobs: Mapping[str, str]) -> None:
    SourceFile.objects.bulk_create(
        (
            SourceFile(
                repository=reading.repository,
                source=reading.source,
                branch=reading.branch,
                path=path,
                blob=blobs.get(path, ""),
                summary=redact(report.summary)[:200],
                problems=[
                    asdict(p) | {"message": redact(p.message)} for p in report.problems[:MOST_PROBLEMS]
                ],
                problem_count=len(report.problems),
            )
            for path, report in reports.items()
        ),
        update_conflicts=True,
        unique_fields=["repository", "source", "branch", "path"],
        update_fields=["blob", "summary", "problems", "problem_count", "read_at", "gone_at"],
    )
