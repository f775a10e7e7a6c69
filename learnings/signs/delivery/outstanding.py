"""Counts the decisions that have not reached the default branch, for a repository's write state."""

from collections.abc import Iterator, Sequence

from core.repos.models import Repository, WriteMode
from core.repos.publishers import Outstanding
from learnings.signs.models import Backlog, Sign

BRANCH_MODES = (WriteMode.BRANCH, WriteMode.PULL_REQUEST)


def count_outstanding(repositories: Sequence[Repository]) -> Iterator[tuple[int, Outstanding]]:
    signs = Sign.objects.filter(repository__in=repositories).outstanding().order_by()
    for key, error, is_delivered, mode in signs.values_list(
        "repository", "write_error", "is_delivered", "delivery__mode"
    ):
        yield key, Outstanding(held_back=1) if error else _one(is_delivered and mode in BRANCH_MODES)
    repairs = Backlog.objects.filter(repository__in=repositories, repair_requested=True).exclude(
        repair_diff=[]
    )
    for key, mode in repairs.values_list("repository", "repair_delivery__mode"):
        yield key, _one(mode in BRANCH_MODES)


def _one(is_on_branch: bool) -> Outstanding:
    return Outstanding(on_branch=1) if is_on_branch else Outstanding(unwritten=1)
