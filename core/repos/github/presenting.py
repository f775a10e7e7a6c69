"""After a write to Signbook's branch: opens its pull request, or brings that up to date."""

from django.db.models import Q

from core.repos.git.failures import BranchMoved
from core.repos.github import description
from core.repos.github.access import client_for
from core.repos.github.models import OwnPullRequest
from core.repos.github.own_pulls import forget_open, open_in, remember, required_link
from core.repos.github.rest import pulls
from core.repos.landing import Landing
from core.repos.models import SIGNBOOK_BRANCH, Delivery, Repository, WriteMode
from core.repos.publishers import PUBLISHERS, Listing, Proposal


def present(
    repository: Repository, landing: Landing, proposals: list[Proposal], delivery: Delivery | None
) -> None:
    listings = _listings(repository, proposals)
    summary = ", ".join(listing.summary for listing in listings if listing.summary)
    if not (delivery or (landing.appends and summary)):
        if landing.replaces:
            _withdraw(repository)
        return
    text = description.describe([item for listing in listings for item in listing.items])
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
        if found := pulls.find_open(client, link.full_name, SIGNBOOK_BRANCH):
            pulls.close(client, link.full_name, found)


def _listings(repository: Repository, proposals: list[Proposal]) -> list[Listing]:
    return [
        publisher.awaiting_merge(repository)
        if publisher.awaiting_merge
        else Listing(proposal.subject if proposal.files else "")
        for publisher, proposal in zip(PUBLISHERS.values(), proposals, strict=True)
    ]


def _open_or_update(repository: Repository, title: str, text: str) -> OwnPullRequest:
    link = required_link(repository)
    with client_for(link) as client:
        own, found = open_in(link), pulls.find_open(client, link.full_name, SIGNBOOK_BRANCH)
        if own and not (found and found.number == own.number):
            raise BranchMoved(SIGNBOOK_BRANCH)  # It ended just now, and that must be settled first.
        found = found or pulls.create(
            client,
            link.full_name,
            branch=SIGNBOOK_BRANCH,
            base=repository.default_branch,
            title=title,
            body=text,
        )
        retitled = own is not None and found.title != own.title
        body = description.within(found.body or "", text)
        pulls.reword(client, link.full_name, found, title=found.title if retitled else title, body=body)
    return remember(link, found, title=title)
