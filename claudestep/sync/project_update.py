"""Collects one sync's changes to one project, whether from files or from GitHub, and saves them together."""

from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from claudestep.formats.names import PROJECT_FOLDERS
from claudestep.formats.project_files import Configuration
from claudestep.models import Project, ProjectFile, PullRequest
from claudestep.signals import project_renamed, project_saved
from claudestep.sync.costs import Costs
from claudestep.sync.tasks import ListedTask, TaskList
from claudestep.sync.tracking import TrackedRows
from core.inserting import columns_of, create, update
from core.prepared import Prepared
from core.repos.models import DEFAULT_BRANCH, Repository

Kind = ProjectFile.Kind


@Prepared
def _project_named(repository: int, name: str) -> QuerySet[Project]:
    return Project.objects.filter(repository=repository, name=name)


class ProjectUpdate:
    """Use it inside a transaction, and end with `save`."""

    def __init__(self, repository: Repository, name: str) -> None:
        found = _project_named.objects(repository.pk, name)
        self.is_new = not found
        self.project = found[0] if found else Project(repository=repository, name=name)
        if self.is_new:
            create([self.project])
        self.files = TrackedRows(self.project.files.all(), known_empty=self.is_new)
        self._costs: Costs | None = None
        self._has_adopted = False

    @cached_property
    def pulls(self) -> TrackedRows[PullRequest]:
        return TrackedRows(
            self.project.pull_requests.all(), known_empty=self.is_new and not self._has_adopted
        )

    @property
    def costs(self) -> Costs:
        if self._costs is None:
            self._costs = Costs(self.pulls)
        return self._costs

    def file(self, kind: str, branch: str, path: str) -> ProjectFile:
        stored = next((file for file in self.files if (file.branch, file.path) == (branch, path)), None)
        return stored or self.files.add(project_id=self.project.pk, kind=kind, branch=branch, path=path)

    def pull(self, number: int, created_at: datetime) -> PullRequest:
        if number not in self._by_number:
            self._by_number[number] = self.pulls.add(
                project_id=self.project.pk, number=number, created_at=created_at
            )
        return self._by_number[number]

    def adopt(self, pulls: Iterable[PullRequest]) -> None:
        """Moves another project's pull requests to this one. Call it before `pulls` is used."""
        PullRequest.objects.filter(pk__in=[pull.pk for pull in pulls]).update(project=self.project, task=None)
        self._has_adopted = True

    def suggest_base_branch(self, branch: str) -> None:
        """Where to look for the spec of a project that the default branch does not have."""
        if not self._is_on_default_branch:
            self.project.base_branch = self.project.base_branch or branch

    def save(self) -> None:
        self._configure()
        spec, metadata = self._current(Kind.SPEC), self._current(Kind.METADATA)
        self.project.gone = spec is None and metadata is None
        if self.project.moving_to and metadata is None:
            project_renamed.send(ProjectUpdate, former=self.project, project=self.project.moving_to)
            self.project.moving_to = None
        if self.project.gone:
            spec, metadata = (
                self._current(Kind.SPEC, or_gone=True),
                self._current(Kind.METADATA, or_gone=True),
            )
        tasks = TrackedRows(self.project.tasks.all(), known_empty=self.is_new)
        TaskList(self.project, tasks, _tasks(spec), _tasks(metadata)).save_with(self.pulls)
        pulls, operations = self.pulls.touched(), self._costs.touched() if self._costs else []
        self.pulls.save(unique_by=["number"])
        if self._costs:
            self._costs.save()
        self.files.save()
        self.project.synced_at = timezone.now()
        update([self.project], [field.name for field in columns_of(Project)])
        project_saved.send(ProjectUpdate, project=self.project, pulls=pulls, operations=operations)

    @cached_property
    def _by_number(self) -> dict[int, PullRequest]:
        return {pull.number: pull for pull in self.pulls}

    @property
    def _is_on_default_branch(self) -> bool:
        return any(file.kind != Kind.METADATA and file.branch == DEFAULT_BRANCH for file in self.files)

    def _configure(self) -> None:
        # The default branch's file says which branch is the base, so it is the one that counts.
        file = self._current(Kind.CONFIGURATION, prefer=DEFAULT_BRANCH)
        settings, project = Configuration(**file.content) if file else Configuration(), self.project
        project.assignee, project.reviewers = settings.assignee, settings.reviewers
        project.stale_days, project.max_open = settings.stale_days, settings.max_open
        if settings.base_branch or self._is_on_default_branch:
            project.base_branch = settings.base_branch
        elif not project.base_branch:
            project.base_branch = next((file.branch for file in self.files if file.kind == Kind.SPEC), "")

    def _current(self, kind: str, *, prefer: str | None = None, or_gone: bool = False) -> ProjectFile | None:
        """The file of this kind that counts. Copies on another project's base branch are stale and do not."""
        base = self.project.base_branch
        files = [
            file
            for file in self.files
            if file.kind == kind
            and (or_gone or not file.gone)
            and (
                kind == Kind.METADATA
                or file.branch in (base, DEFAULT_BRANCH)
                or not self._is_on_default_branch
            )
        ]
        preferred = base if prefer is None else prefer
        return min(
            files,
            key=lambda file: (file.branch != preferred, not file.path.startswith(PROJECT_FOLDERS[0])),
            default=None,
        )


def _tasks(file: ProjectFile | None) -> list[ListedTask]:
    stored: list[list[Any]] = file.content.get("tasks", []) if file else []
    return [ListedTask(*fields) for fields in stored]
