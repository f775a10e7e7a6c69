"""Reads each project's spec.md and configuration.yml, on the default branch and on its base branch."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache, partial

from django.db.models import Q

from claudestep.formats.configuration import read_configuration
from claudestep.formats.names import PROJECT_FOLDERS
from claudestep.formats.spec import read_spec
from claudestep.models import ProjectFile
from claudestep.sync.ledger import Ledger
from claudestep.sync.tasks import Wording
from core.repos.models import Repository
from core.repos.sources import Changes, FileReport, Source, register_source
from core.text.wording import count

PATH = re.compile(rf"(?:{'|'.join(PROJECT_FOLDERS)})/([^/]{{1,255}})/(spec\.md|configuration\.yml)")


def is_project_file(path: str) -> bool:
    return PATH.fullmatch(path) is not None


def base_branches(repository: Repository) -> Iterable[str]:
    # A project with no files yet is known from its pull requests, whose base is where to look.
    projects = repository.projects.filter(Q(gone=False) | Q(files=None))
    elsewhere = projects.exclude(base_branch__in=["", repository.default_branch])
    return elsewhere.order_by("base_branch").values_list("base_branch", flat=True).distinct()


def read_project_files(changes: Changes) -> dict[str, FileReport]:
    ledger_of = cache(partial(Ledger, changes.repository))
    ledgers, reports = set(), {}
    for path in (*changes.gone, *changes.changed):
        _, name, filename = path.split("/")
        kind = ProjectFile.Kind.SPEC if filename == "spec.md" else ProjectFile.Kind.CONFIGURATION
        ledgers.add(ledger := ledger_of(name))
        file = ledger.file(kind, changes.branch, path)
        file.gone = path not in changes.changed
        if not file.gone:
            store = _store_spec if kind == ProjectFile.Kind.SPEC else _store_configuration
            reports[path] = store(file, changes.changed[path])
    for ledger in ledgers:
        ledger.save()
    return reports


def _store_spec(file: ProjectFile, data: bytes) -> FileReport:
    tasks, problems = read_spec(data)
    if tasks is None:
        return FileReport("", problems)
    file.content = {
        "tasks": [Wording(task.index, task.description, task.hash, task.ticked) for task in tasks]
    }
    return FileReport(f"{count(len(tasks), 'task')}, {sum(task.ticked for task in tasks)} ticked", problems)


def _store_configuration(file: ProjectFile, data: bytes) -> FileReport:
    configuration, problems = read_configuration(data)
    if configuration is None:
        return FileReport("", problems)
    file.content = asdict(configuration)
    return FileReport("project settings", problems)


register_source(Source("projects", is_project_file, read_project_files))
register_source(Source("projects on base branches", is_project_file, read_project_files, base_branches))
