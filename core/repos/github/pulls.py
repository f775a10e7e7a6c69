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
from core.repos.github.rest.client import GitHubClient
from core.repos.github.rest.errors import GitHubUnavailable, Invalid
from core.repos.github.rest.payloads import GitHubPullRequest, parse
from core.repos.models import SIGNBOOK_BRANCH, Delivery, Repository, WriteMode
from core.repos.publishers import PUBLISHERS, AwaitingMerge, CommitPart, PullRequestEnd

State = OwnPullRequest.State


def find_ended(link: Link, client: GitHubClient) -> GitHubPullRequest | None:
    """The open pull request, if it has been merged or closed. Ask before git, so that git sees its merge."""
    own = _stored_open(link)
    if own is None:
        return None
    reply = client.get(f"{link.path}/pulls/{own.number}", etag=own.etag)
    if reply.unchanged:
        return None
    found = parse(GitHubPullRequest, reply.body)
    if found.outcome != State.OPEN:
        return found
    link.own_pull_requests.filter(pk=own.pk).update(etag=reply.etag)
    return None


@transaction.atomic
def record_end(link: Link, ended: GitHubPullRequest) -> None:
    """Stores a merge or close, and tells the publishers. Call it after the default branch was read."""
    own = link.own_pull_requests.filter(number=ended.number)
    own.update(state=ended.outcome, head_commit=ended.head.sha, ended_at=timezone.now())
    audit(SIGNBOOK, f"pull request {ended.outcome}", own.get(), repository=link.repository)
    end = PullRequestEnd(ended.number, merged=ended.outcome == State.MERGED)
    for publisher in PUBLISHERS.values():
        publisher.pull_request_ended(link.repository, end)


def require_known_state(repository: Repository) -> None:
    """Raises unless GitHub confirms the stored state, so that no publish brings back what was declined."""
    link = _required_link(repository)
    with client_for(link) as client:
        if find_ended(link, client):
            raise BranchMoved(SIGNBOOK_BRANCH)
        # One that a person reopened, or whose creation was never recorded.
        if not _stored_open(link) and (found := find_open(client, link.full_name, SIGNBOOK_BRANCH)):
            _store_open(link, found, title=found.title)


def branch_is_finished(repository: Repository, branch_head: str) -> bool:
    """Whether Signbook's branch holds only what its last pull request merged, or what was declined there."""
    last = _last_ended(repository)
    if not last or repository.deliveries.exclude(commit="").filter(created_at__gt=last.ended_at).exists():
        return False
    return last.state != State.MERGED or last.head_commit == branch_head


def declined_at(repository: Repository) -> datetime | None:
    """When a person closed the last pull request, if they did and none has been opened since."""
    last = _last_ended(repository)
    return last.ended_at if last and last.state == State.CLOSED else None


def _stored_open(link: Link) -> OwnPullRequest | None:
    return link.own_pull_requests.filter(state=State.OPEN).first()


def _required_link(repository: Repository) -> Link:
    if link := link_of(repository):
        return link
    raise Refused(NEEDS_GITHUB)


@transaction.atomic
def _store_open(link: Link, found: GitHubPullRequest, *, title: str) -> OwnPullRequest:
    state = {"state": State.OPEN, "title": title, "head_commit": found.head.sha, "ended_at": None}
    own, is_new = link.own_pull_requests.update_or_create(number=found.number, defaults=state)
    if is_new:
        audit(SIGNBOOK, "pull request opened", own, repository=link.repository, note=title)
    return own


def _last_ended(repository: Repository) -> OwnPullRequest | None:
    link = link_of(repository)
    return link.own_pull_requests.order_by("-ended_at").first() if link and not _stored_open(link) else None


def update_after_push(
    repository: Repository,
    parts: list[CommitPart],
    delivery: Delivery | None,
    *,
    appends: bool,
    replaces: bool,
) -> None:
    """Opens, rewords or withdraws the pull request. `appends` and `replaces` come from the CommitTarget."""
    listings = _awaiting_merge(repository, parts)
    summary = ", ".join(listing.summary for listing in listings if listing.summary)
    if not (delivery or (appends and summary)):
        if replaces:
            _withdraw(repository)
        return
    text = pull_body.describe([item for listing in listings for item in listing.items])
    phrase = summary or "update the backlog"
    url = _open_or_update(repository, repository.with_prefix(phrase) or f"Signbook: {phrase}", text).web_url
    # Earlier commits lack it too, if GitHub failed between their push and the pull request.
    without_link = Q(mode=WriteMode.PULL_REQUEST, pull_request_url="", error="")
    repository.deliveries.filter(without_link | Q(pk=delivery and delivery.pk)).update(pull_request_url=url)


def _withdraw(repository: Repository) -> None:
    """Deleting the branch closes its pull request, but a host may have refused that."""
    link = _required_link(repository)
    # Marked first, or the next sync would take the close for a person's and return signs to review.
    link.own_pull_requests.filter(state=State.OPEN).update(state=State.WITHDRAWN, ended_at=timezone.now())
    with client_for(link) as client:
        if found := find_open(client, link.full_name, SIGNBOOK_BRANCH):
            client.write("PATCH", f"{link.path}/pulls/{found.number}", {"state": "closed"})


def _awaiting_merge(repository: Repository, parts: list[CommitPart]) -> list[AwaitingMerge]:
    return [
        publisher.awaiting_merge(repository)
        if publisher.awaiting_merge
        else AwaitingMerge(part.subject if part.files else "")
        for publisher, part in zip(PUBLISHERS.values(), parts, strict=True)
    ]


def _open_or_update(repository: Repository, title: str, text: str) -> OwnPullRequest:
    link = _required_link(repository)
    with client_for(link) as client:
        own, found = _stored_open(link), find_open(client, link.full_name, SIGNBOOK_BRANCH)
        if own and not (found and found.number == own.number):
            raise BranchMoved(SIGNBOOK_BRANCH)  # It ended just now, and that must be recorded first.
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
        wording = {"title": found.title if retitled else title, "body": body}
        if wording != {"title": found.title, "body": found.body}:
            client.write("PATCH", f"{link.path}/pulls/{found.number}", wording)
    return _store_open(link, found, title=title)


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
