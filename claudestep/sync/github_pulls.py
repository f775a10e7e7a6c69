"""Reads the true state of ClaudeStep's and ClaudeChain's pull requests from GitHub."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet

from claudestep.formats.names import LABELS, Branch, parse_branch
from claudestep.models import PullRequest
from claudestep.sync.ledger import Ledger
from core.repos.github.readers import Visit, github_reader
from core.repos.github.rest import errors, payloads
from core.repos.github.rest.feeds import PULL_REQUESTS
from core.repos.models import Repository
from core.text.redaction import redact

INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")


@github_reader("pull requests")
def read_pull_requests(visit: Visit) -> None:
    for page in visit.new_in(PULL_REQUESTS):
        _store(visit.link.repository, page)


def known_pulls(visit: Visit) -> QuerySet[PullRequest]:
    return PullRequest.objects.filter(project__repository=visit.link.repository, from_github=True)


def first_opened(visit: Visit) -> datetime | None:
    """Nothing older can hold a cost."""
    return known_pulls(visit).values_list("created_at", flat=True).last()


def find_pull(visit: Visit, number: int) -> PullRequest | None:
    """One that was opened after the list was read is fetched, or its cost would be passed by for good."""
    if known := known_pulls(visit).filter(number=number).first():
        return known
    try:
        reply = visit.client.get(f"{visit.link.path}/pulls/{number}")
    except errors.NotFound:
        return None
    _store(visit.link.repository, [payloads.parse(payloads.PullRequest, reply.body)])
    return known_pulls(visit).filter(number=number).first()


@transaction.atomic
def _store(repository: Repository, page: list[payloads.PullRequest]) -> None:
    for name, matches in _by_project(repository, page).items():
        ledger = Ledger(repository, name)
        for found, branch in matches:
            _update(ledger.pull(found.number, found.created_at), found, branch)
            if found.base.ref != repository.default_branch:
                ledger.suggest_base_branch(found.base.ref)
        ledger.save()


def _by_project(
    repository: Repository, page: Iterable[payloads.PullRequest]
) -> dict[str, list[tuple[payloads.PullRequest, Branch | None]]]:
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


def _update(pull: PullRequest, found: payloads.PullRequest, branch: Branch | None) -> None:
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
