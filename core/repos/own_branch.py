"""Keeps `OwnBranch` true to the remote: after each sync, and after each push."""

from collections.abc import Callable

from core.repos.git.mirror import Heads, Mirror
from core.repos.landing import Landing, is_untouched
from core.repos.models import SIGNBOOK_BRANCH, OwnBranch, Repository
from core.repos.publishers import outstanding_in


def note_heads(repository: Repository, heads: Heads, mirror: Callable[[], Mirror]) -> None:
    """Compares the branch with the default one when either has moved, while it is meant to hold decisions."""
    default, stored = repository.default_branch, OwnBranch.objects.filter(repository=repository).first()
    if SIGNBOOK_BRANCH not in heads.commits:
        if stored:
            stored.delete()
        return
    wanted = {branch: heads.commits[branch] for branch in (SIGNBOOK_BRANCH, default)}
    is_unmoved = stored is not None and stored.head == wanted[SIGNBOOK_BRANCH]
    if stored and is_unmoved and stored.compared_with == wanted[default]:
        return
    if outstanding_in([repository])[repository.pk].on_branch:
        _compare(repository, mirror(), wanted).save()
    elif not is_unmoved:
        OwnBranch(repository=repository, head=wanted[SIGNBOOK_BRANCH]).save()


def note_push(repository: Repository, landing: Landing, commit: str | None) -> None:
    """`commit` is None if the write left nothing of its own on the branch."""
    stored = OwnBranch.objects.filter(repository=repository)
    if landing.branch != SIGNBOOK_BRANCH:
        return
    if commit and landing.appends:
        stored.update(head=commit, compared_with="", has_changes=True, is_shared=True)
    elif commit:
        is_shared = not landing.replaceable
        OwnBranch(repository=repository, head=commit, compared_with=landing.base, is_shared=is_shared).save()
    elif landing.replaces:
        stored.delete()


def _compare(repository: Repository, mirror: Mirror, wanted: dict[str, str]) -> OwnBranch:
    default, fetched = repository.default_branch, mirror.fetch(wanted)
    has_changes = not mirror.has_landed(SIGNBOOK_BRANCH, on=default)
    return OwnBranch(
        repository=repository,
        head=fetched[SIGNBOOK_BRANCH],
        compared_with=fetched[default],
        has_changes=has_changes,
        conflicts=mirror.conflicts(SIGNBOOK_BRANCH, on=default) if has_changes else [],
        is_shared=not is_untouched(mirror.read_commit(fetched[SIGNBOOK_BRANCH])),
    )
