"""Reads what each run cost from its artifact and from its comment. `Costs` counts the better of the two."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from claudestep.formats.artifact import MAX_BYTES, NAME_PREFIX, read_artifact
from claudestep.formats.cost_comment import UnreadableCost, has_cost, read_cost_comment
from claudestep.formats.entries import OperationEntry
from claudestep.formats.metadata import keyed
from claudestep.models import CostSource, Project, PullRequest
from claudestep.signals import ledger_saved
from claudestep.sync.costs import Costs
from claudestep.sync.github_pulls import find_pull, first_opened, known_pulls
from core.repos.github.readers import Visit, github_reader
from core.repos.github.rest import errors, payloads
from core.repos.github.rest.feeds import ARTIFACTS, COMMENTS
from core.text.redaction import redact

MOST_NOTES = 10


@github_reader("cost artifacts")
def read_artifacts(visit: Visit) -> None:
    if since := first_opened(visit):
        for page in visit.new_in(ARTIFACTS, not_before=since):
            seen = known_pulls(visit).filter(artifact_id__in=[artifact.id for artifact in page])
            skipped = set(seen.values_list("artifact_id", flat=True))
            for artifact in page:
                # A fork's workflow is its author's own code, and can upload anything.
                usable = not (artifact.expired or artifact.from_fork or artifact.id in skipped)
                if usable and artifact.name.startswith(NAME_PREFIX):
                    _read_artifact(visit, artifact)


@github_reader("cost comments")
def read_comments(visit: Visit) -> None:
    if since := first_opened(visit):
        for page in visit.new_in(COMMENTS, not_before=since):
            for comment in page:
                if has_cost(comment.body or "") and (pull := find_pull(visit, comment.issue_number)):
                    _read_comment(visit, pull, comment)


def _read_artifact(visit: Visit, artifact: payloads.Artifact) -> None:
    subject = f"Artifact {artifact.id}"
    try:
        archive = visit.client.download(f"{visit.link.path}/actions/artifacts/{artifact.id}/zip", MAX_BYTES)
    except errors.NotFound:
        return  # It expired since it was listed. The comment has the same cost, rounded.
    except errors.TooLarge as error:
        _note(_pull_named_by(visit, artifact), subject, str(error))
        return
    read, problems = read_artifact(archive)
    pull = find_pull(visit, read.pr_number) if read else _pull_named_by(visit, artifact)
    if pull and read:
        run = read.run_id or (artifact.workflow_run.id if artifact.workflow_run else 0)
        _record(pull, CostSource.ARTIFACT, run, _in_run(read.operations, run, artifact.created_at))
        PullRequest.objects.filter(pk=pull.pk).update(artifact_id=artifact.id)
    _note(pull, subject, " ".join(problem.message for problem in problems if problem.unread)[:500])


def _pull_named_by(visit: Visit, artifact: payloads.Artifact) -> PullRequest | None:
    """For an artifact that cannot be read: its name ends as the branch of its pull request does."""
    pulls = known_pulls(visit).filter(branch__endswith=f"-{artifact.name.removeprefix(NAME_PREFIX)}")
    return (pulls.filter(created_at__lte=artifact.created_at) if artifact.created_at else pulls).first()


def _read_comment(visit: Visit, pull: PullRequest, comment: payloads.Comment) -> None:
    subject, author = f"Comment {comment.id}", comment.user.login if comment.user else "a deleted account"
    if author != pull.author and not visit.link.connection.trusts(author):
        _note(
            pull, subject, f"Its cost was ignored: {author} is not a trusted author of the GitHub connection."
        )
        return
    try:
        read = read_cost_comment(comment.body or "")
    except UnreadableCost as error:
        _note(pull, subject, str(error))
    else:
        _record(
            pull, CostSource.COMMENT, read.run_id, _in_run(read.operations, read.run_id, comment.created_at)
        )
        _note(pull, subject, "")


def _in_run(operations: list[OperationEntry], run: int, written: datetime | None) -> list[OperationEntry]:
    return [
        operation.model_copy(update={"workflow_run_id": run, "created_at": operation.created_at or written})
        for operation in operations
    ]


@transaction.atomic
def _record(pull: PullRequest, source: str, run: int, operations: list[OperationEntry]) -> None:
    costs = Costs([pull])
    costs.record_run(pull, source, run, keyed(operations))
    touched = costs.touched()
    costs.save()
    Project.objects.filter(pk=pull.project_id).update(synced_at=timezone.now())
    ledger_saved.send(Costs, project=pull.project, pulls=[pull], operations=touched)


def _note(pull: PullRequest | None, subject: str, message: str) -> None:
    """Says on the pull request's page why a cost was not taken. An empty message withdraws the note."""
    if pull is None:
        return
    notes = (pull.cost_notes or {}) | {subject: redact(message)}
    kept = dict([note for note in notes.items() if note[1]][-MOST_NOTES:]) or None
    if kept != pull.cost_notes:
        PullRequest.objects.filter(pk=pull.pk).update(cost_notes=kept)
