"""Signbook's one open pull request in a repository: opened, kept up to date, and followed to its end."""

from django.db import transaction
from django.utils import timezone

from core.accounts.actors import SIGNBOOK
from core.accounts.audit import audit
from core.errors import Refused
from core.repos.git.failures import BranchMoved
from core.repos.github import description
from core.repos.github.access import client_for
from core.repos.github.linking import NEEDS_GITHUB
from core.repos.github.models import Link, OwnPullRequest, link_of
from core.repos.github.rest import payloads, pulls
from core.repos.github.rest.client import Client
from core.repos.models import SIGNBOOK_BRANCH, Repository
from core.repos.publishers import PUBLISHERS, Item, PullRequestEnd

State = OwnPullRequest.State


def find_ended(link: Link, client: Client) -> payloads.PullRequest | None:
    """The open pull request, if it has been merged or closed. Ask before git, so that git sees its merge."""
    own = _open_in(link)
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
    for publisher in PUBLISHERS.values():
        publisher.pull_request_ended(
            link.repository, PullRequestEnd(ended.number, merged=bool(ended.merged_at))
        )


def confirm_state(repository: Repository) -> None:
    """A sync only warns if GitHub is silent. A write must know, or it could bring back what was declined."""
    link = _required_link(repository)
    with client_for(link) as client:
        if find_ended(link, client):
            raise BranchMoved(SIGNBOOK_BRANCH)
        # One that a person reopened, or whose creation was never recorded.
        if not _open_in(link) and (found := pulls.find_open(client, link.full_name, SIGNBOOK_BRANCH)):
            _remember(link, found, title=found.title)


def is_spent(repository: Repository, branch_head: str) -> bool:
    """Whether Signbook's branch holds only what its last pull request merged, or what was declined there."""
    link = link_of(repository)
    last = link and not _open_in(link) and link.own_pull_requests.order_by("-ended_at").first()
    if not last or repository.deliveries.exclude(commit="").filter(created_at__gt=last.ended_at).exists():
        return False
    return last.state == State.CLOSED or last.head_commit == branch_head


def open_or_update(repository: Repository, title: str, items: list[Item]) -> OwnPullRequest:
    link, ours = _required_link(repository), description.describe(items)
    with client_for(link) as client:
        found = pulls.find_open(client, link.full_name, SIGNBOOK_BRANCH)
        own = _open_in(link)
        if own and not (found and found.number == own.number):
            raise BranchMoved(SIGNBOOK_BRANCH)  # It ended just now, and that must be settled first.
        found = found or pulls.create(
            client,
            link.full_name,
            branch=SIGNBOOK_BRANCH,
            base=repository.default_branch,
            title=title,
            body=ours,
        )
        retitled = own is not None and found.title != own.title
        body = description.within(found.body or "", ours)
        pulls.reword(client, link.full_name, found, title=found.title if retitled else title, body=body)
    return _remember(link, found, title=title)


def forget_open(repository: Repository) -> None:
    """GitHub closes a pull request whose branch is deleted. If Signbook did that, nobody declined it."""
    own = OwnPullRequest.objects.filter(link__repository=repository, state=State.OPEN)
    own.update(state=State.CLOSED, ended_at=timezone.now())


def _open_in(link: Link) -> OwnPullRequest | None:
    return link.own_pull_requests.filter(state=State.OPEN).first()


def _required_link(repository: Repository) -> Link:
    if link := link_of(repository):
        return link
    raise Refused(NEEDS_GITHUB)


@transaction.atomic
def _remember(link: Link, found: payloads.PullRequest, *, title: str) -> OwnPullRequest:
    state = {"state": State.OPEN, "title": title, "head_commit": found.head.sha, "ended_at": None}
    own, is_new = link.own_pull_requests.update_or_create(number=found.number, defaults=state)
    if is_new:
        audit(SIGNBOOK, "pull request opened", own, repository=link.repository, note=title)
    return own
