"""Signbook's one open pull request in a repository, followed to its end."""

from django.db import transaction
from django.utils import timezone

from core.accounts.actors import SIGNBOOK
from core.accounts.audit import audit
from core.errors import Refused
from core.repos.git.failures import BranchMoved
from core.repos.github.access import client_for
from core.repos.github.linking import NEEDS_GITHUB
from core.repos.github.models import Link, OwnPullRequest, link_of
from core.repos.github.rest import payloads, pulls
from core.repos.github.rest.client import Client
from core.repos.models import SIGNBOOK_BRANCH, Repository
from core.repos.publishers import PUBLISHERS, PullRequestEnd

State = OwnPullRequest.State


def find_ended(link: Link, client: Client) -> payloads.PullRequest | None:
    """The open pull request, if it has been merged or closed. Ask before git, so that git sees its merge."""
    own = open_in(link)
    if own is None:
        return None
    reply = client.get(f"{link.path}/pulls/{own.number}", etag=own.etag)
    if reply.unchanged:
        return None
    found = payloads.parse(payloads.PullRequest, reply.body)
    if found.outcome != State.OPEN:
        return found
    link.own_pull_requests.filter(pk=own.pk).update(etag=reply.etag)
    return None


@transaction.atomic
def settle(link: Link, ended: payloads.PullRequest) -> None:
    """After the default branch has been read."""
    own = link.own_pull_requests.filter(number=ended.number)
    own.update(state=ended.outcome, head_commit=ended.head.sha, ended_at=timezone.now())
    audit(SIGNBOOK, f"pull request {ended.outcome}", own.get(), repository=link.repository)
    end = PullRequestEnd(ended.number, merged=ended.outcome == State.MERGED)
    for publisher in PUBLISHERS.values():
        publisher.pull_request_ended(link.repository, end)


def confirm_state(repository: Repository) -> None:
    """A sync only warns if GitHub is silent. A write must know, or it could bring back what was declined."""
    link = required_link(repository)
    with client_for(link) as client:
        if find_ended(link, client):
            raise BranchMoved(SIGNBOOK_BRANCH)
        # One that a person reopened, or whose creation was never recorded.
        if not open_in(link) and (found := pulls.find_open(client, link.full_name, SIGNBOOK_BRANCH)):
            remember(link, found, title=found.title)


def is_spent(repository: Repository, branch_head: str) -> bool:
    """Whether Signbook's branch holds only what its last pull request merged, or what was declined there."""
    last = _last_ended(repository)
    if not last or repository.deliveries.exclude(commit="").filter(created_at__gt=last.ended_at).exists():
        return False
    return last.state != State.MERGED or last.head_commit == branch_head


def was_declined(repository: Repository) -> bool:
    """Whether a person closed the last pull request, and none has been opened since."""
    last = _last_ended(repository)
    return last is not None and last.state == State.CLOSED


def forget_open(repository: Repository) -> None:
    """GitHub closes a pull request whose branch is deleted. If Signbook did that, nobody declined it."""
    own = OwnPullRequest.objects.filter(link__repository=repository, state=State.OPEN)
    own.update(state=State.WITHDRAWN, ended_at=timezone.now())


def open_in(link: Link) -> OwnPullRequest | None:
    return link.own_pull_requests.filter(state=State.OPEN).first()


def required_link(repository: Repository) -> Link:
    if link := link_of(repository):
        return link
    raise Refused(NEEDS_GITHUB)


@transaction.atomic
def remember(link: Link, found: payloads.PullRequest, *, title: str) -> OwnPullRequest:
    state = {"state": State.OPEN, "title": title, "head_commit": found.head.sha, "ended_at": None}
    own, is_new = link.own_pull_requests.update_or_create(number=found.number, defaults=state)
    if is_new:
        audit(SIGNBOOK, "pull request opened", own, repository=link.repository, note=title)
    return own


def _last_ended(repository: Repository) -> OwnPullRequest | None:
    link = link_of(repository)
    return link.own_pull_requests.order_by("-ended_at").first() if link and not open_in(link) else None
