"""Moves a renamed project's pull requests to its new name, so that their cost is not counted twice."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, Subquery

from claudestep.formats.metadata import Metadata
from claudestep.models import Operation, Project, ProjectFile, PullRequest
from claudestep.signals import project_saved
from claudestep.sync.project_update import ProjectUpdate

MOVABLE = Q(gone=True) | Q(from_github=True)


def adopt_from_former_name(update: ProjectUpdate, metadata: Metadata) -> None:
    """Takes over listed pull requests that another project holds. Call it before `update.pulls` is used."""
    project = update.project
    entries = {listed.entry.pr_number: listed.entry for listed in metadata.pull_requests}
    elsewhere = PullRequest.objects.filter(
        MOVABLE, project__repository=project.repository_id, number__in=entries
    ).exclude(number__in=project.pull_requests.values("number"))
    same = {
        pull.number: pull
        for pull in elsewhere.select_related("project__repository")
        if pull.branch == entries[pull.number].branch_name
        or pull.created_at == entries[pull.number].created_at
    }
    update.adopt(same.values())
    for former in {pull.project for pull in same.values()}:
        _update_former_project(
            former, project.pk, [pull for pull in same.values() if pull.project == former], []
        )


def drop_what_moved_earlier(update: ProjectUpdate) -> None:
    """Deletes pull requests that this project lost and another has copies of, as its file was read first."""
    project = update.project
    if not any(pull.gone for pull in update.pulls):
        return
    listed_elsewhere = PullRequest.objects.filter(
        project__repository=project.repository_id,
        gone=False,
        **{name: OuterRef(name) for name in ("number", "branch", "created_at")},
    )
    left_behind = project.pull_requests.filter(Exists(listed_elsewhere), gone=True)
    if pulls := list(left_behind.annotate(moved_to=Subquery(listed_elsewhere.values("project")[:1]))):
        operations = list(Operation.objects.filter(pull_request__in=left_behind))
        left_behind.delete()
        _update_former_project(project, pulls[0].moved_to, [*pulls], operations)


def follow_moved_specs(updates: Collection[ProjectUpdate]) -> None:
    """A project that is gone was renamed if exactly one new project has its tasks, ticked alike.

    The updates are those that one change to a branch touched, after they were saved.
    """
    arrivals = [update for update in updates if update.is_new and not update.project.gone]
    for former in (update for update in updates if update.project.gone):
        tasks = _spec_tasks(former)
        successors = [new.project for new in arrivals if tasks and _spec_tasks(new) == tasks]
        if len(successors) == 1 and not successors[0].pull_requests.exists():
            (successor,), pulls = successors, list(former.project.pull_requests.all())
            former.project.pull_requests.update(project=successor, task=None)
            ProjectUpdate(successor.repository, successor.name).save()
            _update_former_project(former.project, successor.pk, pulls, [])


def _spec_tasks(update: ProjectUpdate) -> list[list[object]]:
    specs = (file for file in update.files if file.kind == ProjectFile.Kind.SPEC)
    return next(([list(task) for task in spec.content.get("tasks", [])] for spec in specs), [])


def _update_former_project(
    project: Project, successor_id: int, pulls: list[PullRequest], operations: list[Operation]
) -> None:
    update = ProjectUpdate(project.repository, project.name)
    if len(pulls) >= len(list(update.pulls)):
        update.project.moving_to_id = successor_id
    update.save()  # Its tasks' statuses depended on the pull requests that moved.
    project_saved.send(ProjectUpdate, project=project, pulls=pulls, operations=operations)
