"""Stops Signbook from reading or writing another repository that has taken the connected one's address."""

from collections.abc import Callable

from django.db import transaction

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.errors import OutOfDate, Refused
from core.repos.git.mirror import HISTORY_DEPTHS, Heads, Mirror
from core.repos.models import DEFAULT_BRANCH, Repository
from core.repos.sync.files import UNFINISHED

# Places in the history, counted from its head. The older ones outlive a force push that drops the newer.
SAMPLED = (0, 1, 2, 4, 8, 16, 32)


def require_same_history(repository: Repository, heads: Heads, mirror: Callable[[], Mirror]) -> None:
    """Raises Refused unless the remote has a commit that it had before. Updates `heads` if it fetches."""
    branch, read = repository.default_branch, _commits_read(repository)
    head = heads.commits[branch]
    # A head that was only confirmed has not been read yet, and its history is still to be sampled.
    if repository.known_commits[:1] == [head] and head in read and not repository.unrelated_head:
        return
    known = set(repository.known_commits) or read
    is_recognised = not known or not known.isdisjoint(heads.commits.values())
    if is_recognised or head != repository.unrelated_head:
        for depth in HISTORY_DEPTHS:
            history = mirror().history(branch, depth)
            heads.commits[branch] = history[0]
            if is_recognised or not known.isdisjoint(history):
                repository.store(known_commits=_sample(history, repository.known_commits), unrelated_head="")
                return
    repository.store(unrelated_head=heads.commits[branch])
    raise Refused(
        f"{repository.url} now holds a history that is unrelated to the one that was connected, so Signbook "
        "neither reads nor writes it. If the repository was renamed or moved, set its new address. If this "
        "one is right, an admin confirms it on the repository's page, or with: "
        f"signbook repo confirm {repository}"
    )


@transaction.atomic
def confirm_history(repository: Repository, *, by: Actor, seen: str | None = None) -> None:
    """Accepts the unrelated history that the last sync found. `seen` is the head that the admin was shown."""
    require_admin(by)
    repository.refresh_from_db(from_queryset=Repository.objects.select_for_update())
    head = repository.unrelated_head
    if not head:
        raise Refused(
            f"There is nothing to confirm: the last sync of {repository} found no unrelated history."
        )
    if seen and seen != head:
        raise OutOfDate(f"{repository.url} has changed again, and is at {head[:8]} now. Check it once more.")
    repository.store(known_commits=[head], unrelated_head="")
    audit(by, "history confirmed", repository.url, repository=repository, note=f"Its head is {head}.")


def _commits_read(repository: Repository) -> set[str]:
    """How far the sources have read. For a repository with no sample yet, it is all that is known."""
    readings = repository.readings.filter(branch=DEFAULT_BRANCH).exclude(commit__in=["", UNFINISHED])
    return set(readings.values_list("commit", flat=True))


def _sample(history: list[str], earlier: list[str]) -> list[str]:
    """A few commits to know the history by. The oldest one of the earlier sample stays."""
    recent = [history[place] for place in SAMPLED if place < len(history)]
    return list(dict.fromkeys([*recent, history[-1], *earlier[-1:]]))
