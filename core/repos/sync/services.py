"""Asking for a sync, scheduling it, and running it."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import cache
from typing import Any

from django.db import transaction
from django.utils import timezone

from core.accounts.actors import Actor, require_contributor
from core.errors import Refused, Unavailable, cause_of
from core.jobs.kinds import Progress, job_kind
from core.jobs.models import Job
from core.jobs.queueing import enqueue
from core.jobs.running import SKEW, run_now
from core.repos.git.mirror import Heads, Mirror, list_heads
from core.repos.git.process import Remote
from core.repos.git.tree import Tree
from core.repos.github.readers import GitHubSync
from core.repos.models import Reading, Repository
from core.repos.publish.state import record_branch_after_sync, resume_publish
from core.repos.remotes import Removed, hosts_of, mirror_of, remote_of, require_connected, while_connected
from core.repos.sources import SOURCES, Source
from core.repos.sync.files import read_branch
from core.repos.sync.history import require_same_history
from core.text.redaction import redact

logger = logging.getLogger(__name__)

EMPTY = "The repository has no commits yet. It will be read once something is pushed."


def request_sync(repository: Repository, *, by: Actor) -> Job:
    require_contributor(by)
    return _enqueue_sync(repository)


def sync_now(repository: Repository, progress: Progress | None = None) -> None:
    try:
        run_now(sync_job, key=repository.job_key, progress=progress, repository_id=repository.pk)
    finally:
        require_connected(repository)
        repository.refresh_from_db()


def enqueue_due_syncs() -> None:
    now = timezone.now()
    for repository in Repository.objects.filter(sync_minutes__gt=0).only("sync_minutes", "next_sync_at"):
        next_time = now + timedelta(minutes=repository.sync_minutes)
        # A time beyond the next was stored while the clock was ahead, or the interval was longer.
        if not now < repository.next_sync_at <= next_time + SKEW:
            with transaction.atomic():
                repository.store(next_sync_at=next_time)
                _enqueue_sync(repository)


# One attempt: the schedule is the retry, and the repository's page shows the cause meanwhile.
@job_kind("sync", attempts=1, waits_on=hosts_of)
def sync_job(progress: Progress, repository_id: int) -> None:
    if repository := Repository.objects.filter(pk=repository_id).first():
        with suppress(Removed), while_connected(repository):
            sync(repository, progress)
            resume_publish(repository)


def sync(repository: Repository, progress: Progress) -> Heads:
    """Returns each branch's commit as it was read. Call it only in a job with the repository's `job_key`."""
    github = GitHubSync(repository, progress)
    try:
        github.before_git()
        progress("Asking for changes")
        remote = remote_of(repository)
        heads = list_heads(remote)
        warnings = (
            _read_sources(repository, remote, heads, progress) if heads.commits else _when_empty(repository)
        )
        github.after_git()
    except Exception as error:
        cause = cause_of(error)
        repository.store(sync_error=redact(cause), failing_since=repository.failing_since or timezone.now())
        raise
    now = timezone.now()
    next_sync_at = now + timedelta(minutes=repository.sync_minutes)
    repository.store(
        synced_at=now,
        next_sync_at=next_sync_at,
        sync_warnings=_redirect_warning(repository, heads) + warnings + github.warnings,
        sync_error="",
        failing_since=None,
    )
    if github.resume_at:
        _enqueue_sync(repository, delay=max((github.resume_at - now).total_seconds(), 1))
    return heads


def find_default_branch(repository: Repository, heads: Heads) -> str:
    """The repository's own setting, else the remote's HEAD, else main or master."""
    if repository.default_branch:
        candidates = [repository.default_branch]
    elif remote_of(repository).address.is_working_checkout:
        # A checkout's HEAD is only whatever its owner is working on.
        candidates = ["main", "master", heads.default_branch or ""]
    else:
        candidates = [heads.default_branch] if heads.default_branch else ["main", "master"]
    for candidate in candidates:
        if candidate in heads.commits:
            return candidate
    wanted = (
        f"The default branch {repository.default_branch}" if repository.default_branch else "A default branch"
    )
    raise Refused(
        f"{wanted} does not exist in {repository.url}. It has: {', '.join(sorted(heads.commits)[:10])}. "
        "Name the right one in the repository's settings, or with --branch."
    )


def _enqueue_sync(repository: Repository, delay: float = 0) -> Job:
    return enqueue(sync_job, key=repository.job_key, delay=delay, repository_id=repository.pk)


def _redirect_warning(repository: Repository, heads: Heads) -> list[str]:
    if not (target := redact(heads.redirected_to)):
        return []
    return [
        f"{repository.url} redirects to {target}, as after a rename. Another repository could take the old "
        "address, so put the new one in this repository's settings."
    ]


def _when_empty(repository: Repository) -> list[str]:
    if repository.readings.exists():
        raise Refused(f"{repository.url} has lost all its branches. What was read from it is kept.")
    return [EMPTY]


def _read_sources(repository: Repository, remote: Remote, heads: Heads, progress: Progress) -> list[str]:
    if (default_branch := find_default_branch(repository, heads)) != repository.default_branch:
        repository.store(default_branch=default_branch)
    readings = {(reading.source, reading.branch): reading for reading in repository.readings.all()}
    warnings, faults = [], []
    with ExitStack() as stack:
        mirror = cache(lambda: stack.enter_context(mirror_of(repository, remote)))
        require_same_history(repository, heads, mirror)
        tree_of = _tree_fetcher(mirror, heads, progress)
        for source in SOURCES.values():
            asked = list(source.branches(repository))
            dropped = [branch for name, branch in readings if name == source.name and branch not in asked]
            for branch in (*dropped, *asked):
                name = branch or default_branch
                commit = heads.commits.get(name, "") if branch in asked else ""
                reading = readings.get((source.name, branch))
                if reading and branch in asked and not commit:
                    warnings.append(
                        f"The branch {name} is gone. What was read from it is kept, marked as gone."
                    )
                if _needs_reading(source, reading, commit):
                    tree = tree_of(name) if commit else None
                    progress(f"Reading {source.name} on {name}")
                    reading = reading or Reading(repository=repository, source=source.name, branch=branch)
                    faults += _read_in_isolation(source, reading, tree)
        record_branch_after_sync(repository, heads, mirror)
    if faults:
        raise Unavailable(" ".join(faults))
    return list(dict.fromkeys(warnings))


def _needs_reading(source: Source[Any], reading: Reading | None, commit: str) -> bool:
    return (reading.commit, reading.version) != (commit, source.version) if reading else bool(commit)


def _tree_fetcher(mirror: Callable[[], Mirror], heads: Heads, progress: Progress) -> Callable[[str], Tree]:
    @cache
    def tree_of(branch: str) -> Tree:
        progress(f"Fetching {branch}")
        heads.commits.update(mirror().fetch({branch: heads.commits[branch]}))
        return Tree(mirror(), heads.commits[branch])

    return tree_of


def _read_in_isolation(source: Source[Any], reading: Reading, tree: Tree | None) -> list[str]:
    """A fault in one source must not keep the others from reading."""
    try:
        with while_connected(reading.repository):
            read_branch(source, reading, tree)
    except Refused:
        raise
    except Exception as error:
        logger.exception("Reading %s in %s failed", reading, reading.repository)
        return [f"Reading {reading} failed, and its earlier data is kept ({type(error).__name__}: {error})."]
    return []
