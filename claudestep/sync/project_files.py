"""Reads each project's spec.md and configuration.yml, on the default branch and on its base branch."""

import re
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cache, partial
from typing import Any

from django.db.models import Q

from claudestep.formats.names import PROJECT_FOLDERS
from claudestep.formats.project_files import read_configuration, read_spec
from claudestep.models import ProjectFile
from claudestep.sync.project_update import ProjectUpdate
from claudestep.sync.renames import follow_moved_specs
from claudestep.sync.tasks import ListedTask
from core.repos.models import Repository
from core.repos.sources import Changes, FileReport, Source
from core.text.wording import count

PATH = re.compile(rf"(?:{'|'.join(PROJECT_FOLDERS)})/([^/]{{1,255}})/(spec\.md|configuration\.yml)")

Parsed = tuple[dict[str, Any] | None, FileReport]
"""What to store as the file's content, or None if it cannot be read, and its report."""


def is_project_file(path: str) -> bool:
    return PATH.fullmatch(path) is not None


def base_branches(repository: Repository) -> Iterable[str]:
    # A project with no files yet is known from its pull requests, whose base is where to look.
    projects = repository.projects.filter(Q(gone=False) | Q(files=None))
    elsewhere = projects.exclude(base_branch__in=["", repository.default_branch])
    return elsewhere.order_by("base_branch").values_list("base_branch", flat=True).distinct()


def read_project_files(changes: Changes[Parsed]) -> dict[str, FileReport]:
    update_of = cache(partial(ProjectUpdate, changes.repository))
    updates, reports = set(), {}
    for path in (*changes.gone, *changes.changed):
        _, name, filename = path.split("/")
        kind = ProjectFile.Kind.SPEC if filename == "spec.md" else ProjectFile.Kind.CONFIGURATION
        updates.add(update := update_of(name))
        file = update.file(kind, changes.branch, path)
        file.gone = path not in changes.changed
        if not file.gone:
            content, reports[path] = changes.changed[path]
            file.content = file.content if content is None else content
    for update in updates:
        update.save()
    follow_moved_specs(updates)
    return reports


def parse_project_file(path: str, data: bytes) -> Parsed:
    return _parse_spec(data) if path.endswith("/spec.md") else _parse_configuration(data)


def _parse_spec(data: bytes) -> Parsed:
    tasks, problems = read_spec(data)
    if tasks is None:
        return None, FileReport("", problems)
    listed_tasks = [ListedTask(task.index, task.description, task.hash, task.ticked) for task in tasks]
    summary = f"{count(len(tasks), 'task')}, {sum(task.ticked for task in tasks)} ticked"
    return {"tasks": listed_tasks}, FileReport(summary, problems)


def _parse_configuration(data: bytes) -> Parsed:
    configuration, problems = read_configuration(data)
    if configuration is None:
        return None, FileReport("", problems)
    return asdict(configuration), FileReport("project settings", problems)


ON_DEFAULT_BRANCH = Source("projects", is_project_file, read_project_files, parse=parse_project_file)
ON_BASE_BRANCHES = replace(ON_DEFAULT_BRANCH, name="projects on base branches", branches=base_branches)
