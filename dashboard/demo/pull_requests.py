"""Pull requests for the sessions' branches, as GitHub would list them."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from django.db.models import Max, Min
from django.utils import timezone

from core.repos.github.rest.payloads import GitHubPullRequest, Ref, RepositoryId
from core.repos.models import Repository
from dashboard.demo.repositories import BILLING, MAIN, STOREFRONT
from dashboard.demo.sessions import FIRST_PULL_REQUEST
from dashboard.ties.listing import store_listed

AREAS = {STOREFRONT: "the checkout", BILLING: "invoices"}
REVIEW_TAKES = timedelta(days=3)


def activity(repositories: Mapping[str, Repository]) -> None:
    """The third repository stands for one that is not on GitHub, and is reported by branch."""
    for name in AREAS:
        store_listed(repositories[name], list(_pull_requests(repositories[name])))


def _pull_requests(repository: Repository) -> Iterator[GitHubPullRequest]:
    worked_on = repository.sessions.filter(branch__regex=r"-[0-9]+$").order_by().values_list("branch")
    own = RepositoryId(id=repository.pk)
    for branch, first, last in worked_on.annotate(Min("ended_at"), Max("ended_at")):
        topic, _, fortnight = branch.rpartition("-")
        subject = f"{topic.replace('-', ' ').capitalize()} in {AREAS[repository.name]}"
        turn = (int(fortnight) + len(repository.name)) % 7
        # One is merged while work on its branch goes on, and another is given up.
        ended = first + (last - first) * 0.8 if turn == 0 else last + REVIEW_TAKES
        closed_at = ended if ended < timezone.now() - REVIEW_TAKES else None
        yield GitHubPullRequest(
            number=FIRST_PULL_REQUEST + int(fortnight) - 1,
            title=f"{subject}, part {(int(fortnight) + 5) // 6}",
            state="closed" if closed_at else "open",
            head=Ref(ref=branch, sha="", repo=own),
            base=Ref(ref=MAIN, sha="", repo=own),
            created_at=first,
            updated_at=closed_at or last,
            closed_at=closed_at,
            merged_at=None if turn == 5 else closed_at,
        )
