"""Reads from GitHub the state of ClaudeStep's pull requests, and the cost of each run."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from claudestep.formats.entries import OperationEntry
from claudestep.formats.metadata import keyed
from claudestep.formats.names import LABELS, Branch, parse_branch
from claudestep.formats.run_costs import (
    ARTIFACT_PREFIX,
    MAX_ARTIFACT_BYTES,
    UnreadableCost,
    has_cost,
    read_artifact,
    read_cost_comment,
)
from claudestep.models import CostSource, Project, PullRequest
from claudestep.signals import project_saved
from claudestep.sync.costs import Costs
from claudestep.sync.project_update import ProjectUpdate
from core.repos.github.readers import Visit
from core.repos.github.rest import errors, payloads
from core.repos.github.rest.feeds import ARTIFACTS, COMMENTS
from core.repos.models import Repository
from core.text.redaction import redact

INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


def known_pulls(visit: Visit) -> QuerySet[PullRequest]:
    return PullRequest.objects.filter(project__repository=visit.link.repository, from_github=True)


def first_opened(visit: Visit) -> datetime | None:
    """When the oldest known pull request was opened. No artifact or comment before that can hold a cost."""
    return known_pulls(visit).values_list("created_at", flat=True).last()


def find_pull(visit: Visit, number: int) -> PullRequest | None:
    """Fetches one that was opened after the list was read, as its comment or artifact is seen only once."""
    if known := known_pulls(visit).filter(number=number).first():
        return known
    try:
        reply = visit.client.get(f"{visit.link.path}/pulls/{number}")
    except errors.GitHubNotFound:
        return None
    store_pulls(visit.link.repository, [payloads.parse(payloads.GitHubPullRequest, reply.body)])
    return known_pulls(visit).filter(number=number).first()


@transaction.atomic
def store_pulls(repository: Repository, page: list[payloads.GitHubPullRequest], **_: Any) -> None:
    for name, matches in _by_project(repository, page).items():
        update = ProjectUpdate(repository, name)
        for found, branch in matches:
            _update_pull(update.pull(found.number, found.created_at), found, branch)
            if found.base.ref != repository.default_branch:
                update.suggest_base_branch(found.base.ref)
        update.save()


def _by_project(
    repository: Repository, page: Iterable[payloads.GitHubPullRequest]
) -> dict[str, list[tuple[payloads.GitHubPullRequest, Branch | None]]]:
    # Anybody can give a fork's branch one of ClaudeChain's names.
    own = [found for found in page if not found.from_fork]
    stored = PullRequest.objects.filter(
        project__repository=repository, number__in=[found.number for found in own]
    )
    listed = {
        (number, ref): name for number, ref, name in stored.values_list("number", "branch", "project__name")
    }
    matches = defaultdict(list)
    for found in own:
        branch = parse_branch(found.head.ref, labelled=any(label.name in LABELS for label in found.labels))
        if name := listed.get((found.number, found.head.ref)) or (branch and branch.project):
            matches[name].append((found, branch))
    return matches


def _update_pull(pull: PullRequest, found: payloads.GitHubPullRequest, branch: Branch | None) -> None:
    pull.from_github, pull.gone = True, False
    pull.title, pull.branch = redact(found.title), found.head.ref
    pull.state, pull.draft = found.outcome, found.draft
    pull.created_at, pull.merged_at, pull.closed_at = found.created_at, found.merged_at, found.closed_at
    pull.assignees = [account.login for account in found.assignees or []]
    asked = [account.login for account in found.requested_reviewers or []]
    pull.reviewer = next(iter(pull.assignees + asked), pull.reviewer)
    if found.user and (found.user.type == "Bot" or found.author_association in INSIDERS):
        pull.author = found.user.login
    if branch:
        pull.task_hash = branch.task_hash
        pull.task_index = branch.task_index if pull.task_index is None else pull.task_index


MOST_NOTES = 10


def read_artifacts(visit: Visit) -> None:
    if since := first_opened(visit):
        for page in visit.new_in(ARTIFACTS, not_before=since):
            seen = known_pulls(visit).filter(artifact_id__in=[artifact.id for artifact in page])
            skipped = set(seen.values_list("artifact_id", flat=True))
            for artifact in page:
                # A fork's workflow is its author's own code, and can upload anything.
                usable = not (artifact.expired or artifact.from_fork or artifact.id in skipped)
                if usable and artifact.name.startswith(ARTIFACT_PREFIX):
                    _read_artifact(visit, artifact)


def read_comments(visit: Visit) -> None:
    if since := first_opened(visit):
        for page in visit.new_in(COMMENTS, not_before=since):
            for comment in page:
                if has_cost(comment.body or "") and (pull := find_pull(visit, comment.issue_number)):
                    _read_comment(visit, pull, comment)


def _read_artifact(visit: Visit, artifact: payloads.Artifact) -> None:
    subject = f"Artifact {artifact.id}"
    try:
        archive = visit.client.download(
            f"{visit.link.path}/actions/artifacts/{artifact.id}/zip", MAX_ARTIFACT_BYTES
        )
    except errors.GitHubNotFound:
        return  # It expired since it was listed. The comment has the same cost, rounded.
    except errors.TooLarge as error:
        _set_cost_note(_pull_named_by(visit, artifact), subject, str(error))
        return
    read, problems = read_artifact(archive)
    pull = find_pull(visit, read.pr_number) if read else _pull_named_by(visit, artifact)
    if pull and read:
        run = read.run_id or (artifact.workflow_run.id if artifact.workflow_run else 0)
        _record_run(pull, CostSource.ARTIFACT, run, _in_run(read.operations, run, artifact.created_at))
        PullRequest.objects.filter(pk=pull.pk).update(artifact_id=artifact.id)
    _set_cost_note(pull, subject, " ".join(problem.message for problem in problems if problem.unread)[:500])


def _pull_named_by(visit: Visit, artifact: payloads.Artifact) -> PullRequest | None:
    """Finds an unreadable artifact's pull request, whose branch ends like the artifact's name."""
    pulls = known_pulls(visit).filter(branch__endswith=f"-{artifact.name.removeprefix(ARTIFACT_PREFIX)}")
    return (pulls.filter(created_at__lte=artifact.created_at) if artifact.created_at else pulls).first()


def _read_comment(visit: Visit, pull: PullRequest, comment: payloads.Comment) -> None:
    subject, author = f"Comment {comment.id}", comment.user.login if comment.user else "a deleted account"
    if author != pull.author and not visit.link.connection.trusts(author):
        _set_cost_note(
            pull, subject, f"Its cost was ignored: {author} is not a trusted author of the GitHub connection."
        )
        return
    try:
        read = read_cost_comment(comment.body or "")
    except UnreadableCost as error:
        _set_cost_note(pull, subject, str(error))
    else:
        _record_run(
            pull, CostSource.COMMENT, read.run_id, _in_run(read.operations, read.run_id, comment.created_at)
        )
        _set_cost_note(pull, subject, "")


def _in_run(operations: list[OperationEntry], run: int, written: datetime | None) -> list[OperationEntry]:
    return [
        operation.model_copy(update={"workflow_run_id": run, "created_at": operation.created_at or written})
        for operation in operations
    ]


@transaction.atomic
def _record_run(pull: PullRequest, source: str, run: int, operations: list[OperationEntry]) -> None:
    costs = Costs([pull])
    costs.record_run(pull, source, run, keyed(operations))
    touched = costs.touched()
    costs.save()
    Project.objects.filter(pk=pull.project_id).update(synced_at=timezone.now())
    project_saved.send(Costs, project=pull.project, pulls=[pull], operations=touched)


def _set_cost_note(pull: PullRequest | None, subject: str, message: str) -> None:
    """Says on the pull request's page why a cost was not taken. An empty message withdraws the note."""
    if pull is None:
        return
    notes = (pull.cost_notes or {}) | {subject: redact(message)}
    kept = dict([note for note in notes.items() if note[1]][-MOST_NOTES:]) or None
    if kept != pull.cost_notes:
        PullRequest.objects.filter(pk=pull.pk).update(cost_notes=kept)
