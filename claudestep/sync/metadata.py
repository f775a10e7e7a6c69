"""Reads projects, tasks, pull requests and operations from ClaudeStep's metadata branch."""

import re
from pathlib import PurePosixPath

from django.db.models import Q
from django.utils import timezone

from claudestep.formats.metadata import ListedPullRequest, Metadata, PullRequestEntry, read_metadata
from claudestep.formats.names import METADATA_BRANCH, parse_branch, task_hash
from claudestep.models import ProjectFile, PullRequest
from claudestep.sync.project_update import ProjectUpdate
from claudestep.sync.renames import MOVABLE, adopt_from_former_name, drop_what_moved_earlier
from claudestep.sync.tasks import ListedTask
from core.repos.models import Repository
from core.repos.sources import Changes, FileReport, Source
from core.text.problems import Problem

PATH = re.compile(r"projects/[^/]{1,255}\.json")

Parsed = tuple[Metadata | None, list[Problem]]


def is_metadata_file(path: str) -> bool:
    return PATH.fullmatch(path) is not None


def read_metadata_branch(changes: Changes[Parsed]) -> dict[str, FileReport]:
    for path in changes.gone:
        _mark_gone(changes.repository, path)
    # Looking for moved pull requests file by file would take a tenth of a first sync, where none can be.
    names = [PurePosixPath(path).stem for path in changes.changed]
    movable = PullRequest.objects.filter(
        MOVABLE | Q(project__name__in=names), project__repository=changes.repository
    )
    may_adopt = movable.exists()
    return {
        path: _read_file(changes.repository, path, parsed, may_adopt)
        for path, parsed in changes.changed.items()
    }


def _mark_gone(repository: Repository, path: str) -> None:
    if not repository.projects.filter(files__path=path).exists():
        return  # It could never be read.
    update = ProjectUpdate(repository, PurePosixPath(path).stem)
    update.file(ProjectFile.Kind.METADATA, METADATA_BRANCH, path).gone = True
    _mark_unlisted(update, [])
    update.save()
    drop_what_moved_earlier(update)


def _read_file(repository: Repository, path: str, parsed: Parsed, may_adopt: bool) -> FileReport:
    metadata, problems = parsed
    if metadata is None:
        return FileReport("", problems)
    name = PurePosixPath(path).stem
    if metadata.project.project not in ("", name):
        problems.append(
            Problem(None, f"It calls its project {metadata.project.project}. The file's name was used.")
        )
    # What could not be read is not gone, so a damaged file loses no task or pull request.
    whole = not any(problem.unread for problem in problems)
    update = ProjectUpdate(repository, name)
    if may_adopt:
        adopt_from_former_name(update, metadata)
    _store_tasks(update.file(ProjectFile.Kind.METADATA, METADATA_BRANCH, path), metadata, whole)
    for listed in metadata.pull_requests:
        opened = listed.entry.created_at or metadata.project.last_updated or timezone.now()
        pull = update.pull(listed.entry.pr_number, opened)
        _update_pull(pull, listed.entry)
        update.costs.record_metadata(pull, listed)
    if whole:
        _mark_unlisted(update, metadata.pull_requests)
    update.save()
    drop_what_moved_earlier(update)
    return FileReport(metadata.summary, problems)


def _store_tasks(file: ProjectFile, metadata: Metadata, whole: bool) -> None:
    tasks = {} if whole else {stored[0]: stored for stored in file.content.get("tasks", [])}
    for task in metadata.tasks:
        words = task.description or f"Task {task.index}"
        tasks[task.index] = ListedTask(
            task.index, words, task_hash(words), False, task.unknown_fields or None
        )
    updated = metadata.project.last_updated
    file.gone = False
    file.content = {
        "tasks": [tasks[index] for index in sorted(tasks)],
        "last_updated": updated and updated.isoformat(),
        "unknown_fields": metadata.project.unknown_fields,
    }


def _update_pull(pull: PullRequest, entry: PullRequestEntry) -> None:
    if entry.task_index not in (None, pull.task_index):
        pull.task_index, pull.task_id = entry.task_index, None
    pull.gone, pull.unknown_fields = False, entry.unknown_fields or None
    if pull.from_github:
        # The file is never told of a close, and often not of a merge.
        pull.reviewer = pull.reviewer or entry.reviewer
        return
    pull.title, pull.branch, pull.reviewer = entry.title, entry.branch_name, entry.reviewer
    pull.state, pull.created_at = entry.pr_state or pull.state, entry.created_at or pull.created_at
    pull.merged_at, pull.closed_at = entry.merged_at, entry.closed_at or entry.merged_at
    if pull.task_index is None and (branch := parse_branch(pull.branch)):
        pull.task_index, pull.task_hash = branch.task_index, branch.task_hash


def _mark_unlisted(update: ProjectUpdate, listed: list[ListedPullRequest]) -> None:
    numbers = {found.entry.pr_number for found in listed}
    for pull in update.pulls:
        if pull.number not in numbers:
            pull.gone = not pull.from_github
            update.costs.mark_gone(pull)


SOURCE = Source(
    "metadata",
    is_metadata_file,
    read_metadata_branch,
    lambda _: [METADATA_BRANCH],
    files_at_once=10,
    version=2,
    parse=lambda path, data: read_metadata(data),
)
