"""Signbook's pull request: opened or updated after a publish, and followed until it is merged or closed."""

from datetime import datetime

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from core.accounts.actors import SIGNBOOK
from core.accounts.audit import audit
from core.errors import Refused
from core.repos.git.messages import BranchMoved
from core.repos.github import pull_body
from core.repos.github.access import client_for
from core.repos.github.links import NEEDS_GITHUB
from core.repos.github.models import Link, OwnPullRequest, link_of
from core.repos.github.rest import payloads
from core.repos.github.rest.client import GitHubClient
from core.repos.github.rest.errors import GitHubUnavailable, Invalid
from core.repos.github.rest.payloads import GitHubPullRequest, parse
from core.repos.models import SIGNBOOK_BRANCH, Delivery, Repository, WriteMode
from core.repos.publishers import PUBLISHERS, AwaitingMerge, Proposal, PullRequestEnd

State = OwnPullRequest.State


def find_ended(link: Link, client: GitHubClient) -> payloads.GitHubPullRequest | None:
    """The open pull request, if it has been merged or closed. Ask before git, so that git sees its merge."""
    own = open_in(link)
    if own is None:
        return None
    reply = client.get(f"{link.path}/pulls/{own.number}", etag=own.etag)
    if reply.unchanged:
        return None
    found = payloads.parse(payloads.GitHubPullRequest, reply.body)
    if found.outcome != State.OPEN:
        return found
    link.own_pull_requests.filter(pk=own.pk).update(etag=reply.etag)
    return None


@transaction.atomic
def settle(link: Link, ended: payloads.GitHubPullRequest) -> None:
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
        if not open_in(link) and (found := find_open(client, link.full_name, SIGNBOOK_BRANCH)):
            remember(link, found, title=found.title)


def is_spent(repository: Repository, branch_head: str) -> bool:
    """Whether Signbook's branch holds only what its last pull request merged, or what was declined there."""
    last = _last_ended(repository)
    if not last or repository.deliveries.exclude(commit="").filter(created_at__gt=last.ended_at).exists():
        return False
    return last.state != State.MERGED or last.head_commit == branch_head


def declined_at(repository: Repository) -> datetime | None:
    """When a person closed the last pull request, if they did and none has been opened since."""
    last = _last_ended(repository)
    return last.ended_at if last and last.state == State.CLOSED else None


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
def remember(link: Link, found: payloads.GitHubPullRequest, *, title: str) -> OwnPullRequest:
    state = {"state": State.OPEN, "title": title, "head_commit": found.head.sha, "ended_at": None}
    own, is_new = link.own_pull_requests.update_or_create(number=found.number, defaults=state)
    if is_new:
        audit(SIGNBOOK, "pull request opened", own, repository=link.repository, note=title)
    return own


def _last_ended(repository: Repository) -> OwnPullRequest | None:
    link = link_of(repository)
    return link.own_pull_requests.order_by("-ended_at").first() if link and not open_in(link) else None


def present(
    repository: Repository,
    proposals: list[Proposal],
    delivery: Delivery | None,
    *,
    appends: bool,
    replaces: bool,
) -> None:
    listings = _listings(repository, proposals)
    summary = ", ".join(listing.summary for listing in listings if listing.summary)
    if not (delivery or (appends and summary)):
        if replaces:
            _withdraw(repository)
        return
    text = pull_body.describe([item for listing in listings for item in listing.items])
    phrase = summary or "update the backlog"
    url = _open_or_update(repository, repository.with_prefix(phrase) or f"Signbook: {phrase}", text).web_url
    # Earlier commits lack it too, if GitHub failed between their push and the pull request.
    unpresented = Q(mode=WriteMode.PULL_REQUEST, pull_request_url="", error="")
    repository.deliveries.filter(unpresented | Q(pk=delivery and delivery.pk)).update(pull_request_url=url)


def _withdraw(repository: Repository) -> None:
    """Deleting the branch closes its pull request, but a host may have refused that."""
    link = required_link(repository)
    forget_open(repository)
    with client_for(link) as client:
        if found := find_open(client, link.full_name, SIGNBOOK_BRANCH):
            close(client, link.full_name, found)


def _listings(repository: Repository, proposals: list[Proposal]) -> list[AwaitingMerge]:
    return [
        publisher.awaiting_merge(repository)
        if publisher.awaiting_merge
        else AwaitingMerge(proposal.subject if proposal.files else "")
        for publisher, proposal in zip(PUBLISHERS.values(), proposals, strict=True)
    ]


def _open_or_update(repository: Repository, title: str, text: str) -> OwnPullRequest:
    link = required_link(repository)
    with client_for(link) as client:
        own, found = open_in(link), find_open(client, link.full_name, SIGNBOOK_BRANCH)
        if own and not (found and found.number == own.number):
            raise BranchMoved(SIGNBOOK_BRANCH)  # It ended just now, and that must be settled first.
        found = found or create(
            client,
            link.full_name,
            branch=SIGNBOOK_BRANCH,
            base=repository.default_branch,
            title=title,
            body=text,
        )
        retitled = own is not None and found.title != own.title
        body = pull_body.within(found.body or "", text)
        reword(client, link.full_name, found, title=found.title if retitled else title, body=body)
    return remember(link, found, title=title)


def find_open(client: GitHubClient, full_name: str, branch: str) -> GitHubPullRequest | None:
    owner = full_name.partition("/")[0]
    listed = client.get_all(f"/repos/{full_name}/pulls", state="open", head=f"{owner}:{branch}")
    pulls = (parse(GitHubPullRequest, item) for item in listed)
    # GitHub ignores a `head` that it cannot resolve, and then lists everything.
    return next((pull for pull in pulls if pull.head.ref == branch and not pull.from_fork), None)


def create(
    client: GitHubClient, full_name: str, *, branch: str, base: str, title: str, body: str
) -> GitHubPullRequest:
    fields = {"head": branch, "base": base, "title": title, "body": body}
    try:
        return parse(GitHubPullRequest, client.write("POST", f"/repos/{full_name}/pulls", fields))
    except (GitHubUnavailable, Invalid):
        # The reply was lost, or somebody was quicker. Look, rather than send it again.
        if created := find_open(client, full_name, branch):
            return created
        raise


def reword(client: GitHubClient, full_name: str, pull: GitHubPullRequest, *, title: str, body: str) -> None:
    if (pull.title, pull.body) != (title, body):
        client.write("PATCH", f"/repos/{full_name}/pulls/{pull.number}", {"title": title, "body": body})


def close(client: GitHubClient, full_name: str, pull: GitHubPullRequest) -> None:
    client.write("PATCH", f"/repos/{full_name}/pulls/{pull.number}", {"state": "closed"})
