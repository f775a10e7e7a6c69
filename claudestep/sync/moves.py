"""A renamed project lists the same pull requests, which must move rather than cost twice."""

from django.db.models import Exists, OuterRef, Q

from claudestep.formats.metadata import Metadata
from claudestep.models import Operation, Project, PullRequest
from claudestep.signals import ledger_saved
from claudestep.sync.ledger import Ledger

MOVABLE = Q(gone=True) | Q(from_github=True)


def adopt_from_former_name(ledger: Ledger, metadata: Metadata) -> None:
    """Call it before the ledger loads its pull requests."""
    project = ledger.project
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
    PullRequest.objects.filter(pk__in=[pull.pk for pull in same.values()]).update(project=project, task=None)
    ledger.has_adopted = bool(same)
    for former in {pull.project for pull in same.values()}:
        _note_loss(former, [pull for pull in same.values() if pull.project == former], [])


def drop_what_moved_earlier(ledger: Ledger) -> None:
    """The new name's file may be read while the former one still lists them, and so get copies."""
    project = ledger.project
    if not any(pull.gone for pull in ledger.pulls):
        return
    listed_elsewhere = PullRequest.objects.filter(
        project__repository=project.repository_id,
        gone=False,
        **{name: OuterRef(name) for name in ("number", "branch", "created_at")},
    )
    left_behind = project.pull_requests.filter(Exists(listed_elsewhere), gone=True)
    if pulls := list(left_behind):
        operations = list(Operation.objects.filter(pull_request__in=left_behind))
        left_behind.delete()
        _note_loss(project, pulls, operations)


def _note_loss(project: Project, pulls: list[PullRequest], operations: list[Operation]) -> None:
    Ledger(project.repository, project.name).save()  # Its tasks' statuses followed from them.
    ledger_saved.send(Ledger, project=project, pulls=pulls, operations=operations)
