"""Publishing: syncs, asks each publisher for its files, and pushes one commit on the newest head."""

from contextlib import suppress
from dataclasses import dataclass, field

from django.conf import settings
from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone

from core.accounts.actors import SIGNBOOK, Actor, require_reviewer
from core.accounts.audit import audit
from core.errors import Refused, Unavailable, cause_of
from core.jobs.kinds import Progress, job_kind
from core.jobs.models import Job, State
from core.jobs.queueing import enqueue
from core.jobs.running import run_now
from core.repos.git.messages import BranchMoved
from core.repos.git.mirror import Heads, Mirror
from core.repos.git.tree import Tree
from core.repos.github import pulls
from core.repos.github.pulls import update_after_push
from core.repos.models import Delivery, Repository, WriteMode
from core.repos.publish.commit_target import find_commit_target, require_free_name
from core.repos.publish.push import Pushed, push_files
from core.repos.publish.state import PUBLISH_JOB, failed_publishes, publish_state, record_branch_after_push
from core.repos.publishers import PUBLISHERS, CommitPart
from core.repos.remotes import hosts_of, mirror_of, remote_of, require_connected, while_connected
from core.repos.sync.services import sync
from core.text.decoding import text_of
from core.text.diffs import Diff
from core.text.hidden import one_line
from core.text.redaction import redact

MOST_LOST_RACES = 5


@dataclass
class PublishResult:
    delivery: Delivery | None = None
    """The commit that this run pushed."""
    held_back: list[str] = field(default_factory=list)
    diffs: list[Diff] = field(default_factory=list)
    """Filled by a dry run."""
    pull_request_url: str = ""
    """Where to merge what is waiting."""


def schedule_publish(repository: Repository, *, routine: bool = False) -> None:
    """Call it in a decision's transaction. Each call restarts the wait, so that decisions share a commit.

    A publish that is due already, as after “Apply now”, stays due.
    A `routine` one follows no decision, so it does not open a pull request after a person closed one.
    """
    if repository.write_mode != WriteMode.OFF:
        enqueue(
            publish_job,
            key=repository.job_key,
            delay=settings.WRITE_DELAY_SECONDS,
            repository_id=repository.pk,
            **({"routine": True} if routine else {}),
        )


def request_publish(repository: Repository, *, by: Actor) -> Job:
    require_reviewer(by)
    _require_writable(repository)
    return enqueue(publish_job, key=repository.job_key, repository_id=repository.pk)


def publish_now(
    repository: Repository, *, by: Actor, dry_run: bool = False, progress: Progress | None = None
) -> PublishResult:
    require_reviewer(by)
    if not dry_run:
        _require_writable(repository)
    return run_now(
        publish_job, key=repository.job_key, progress=progress, repository_id=repository.pk, dry_run=dry_run
    )


def is_being_published(repository: Repository) -> bool:
    running = Job.objects.filter(key=repository.job_key, state=State.RUNNING, lease_until__gt=timezone.now())
    return running.filter(kind=publish_job.name).exists()


@job_kind(PUBLISH_JOB, waits_on=hosts_of)
def publish_job(
    progress: Progress, repository_id: int, dry_run: bool = False, routine: bool = False
) -> PublishResult:
    repository = Repository.objects.filter(pk=repository_id).first()
    if repository is None or (repository.write_mode == WriteMode.OFF and not dry_run):
        return PublishResult()
    with while_connected(repository):
        try:
            outcome = _publish(repository, progress, dry_run, routine)
        except Exception as error:
            # While the database is down the failure cannot be stored, and the job is restarted anyway.
            if not (dry_run or isinstance(error, OperationalError | InterfaceError)):
                _record_failure(repository, redact(cause_of(error)))
            raise
    if repository.write_error and not dry_run:
        repository.store(write_error="")
    if outcome.delivery and repository.write_mode == WriteMode.PUSH:
        # The push stands even if this fails, and the next sync sees it.
        with suppress(Refused):
            sync(repository, progress)
    return outcome


def _require_writable(repository: Repository) -> None:
    if repository.write_mode == WriteMode.OFF:
        raise Refused(
            f"Writing is off for {repository}. An admin turns it on in its settings, "
            f"or with `signbook repo set {repository} --write branch`."
        )


def _publish(repository: Repository, progress: Progress, dry_run: bool, routine: bool) -> PublishResult:
    for _ in range(MOST_LOST_RACES):
        # Syncing first merges what colleagues changed, and notices a push that a crash left unrecorded.
        heads = sync(repository, progress)
        if not heads.commits:
            raise Refused(f"{repository} has no commits yet. Push one first.")
        with mirror_of(repository, remote_of(repository)) as mirror, suppress(BranchMoved):
            if repository.write_mode == WriteMode.PULL_REQUEST and not dry_run:
                pulls.require_known_state(repository)
                if routine and _stays_declined(repository):
                    return PublishResult()
            return _attempt(repository, mirror, heads, progress, dry_run)
    raise Unavailable(
        f"{repository.write_branch} moved {MOST_LOST_RACES} times while Signbook was writing to it."
    )


def _stays_declined(repository: Repository) -> bool:
    """Whether a person closed the last pull request, and no publish for a later decision is still owed."""
    closed_at = pulls.declined_at(repository)
    return closed_at is not None and not any(
        job.finished_at and job.finished_at > closed_at and not job.arguments.get("routine")
        for job in failed_publishes(repository)
    )


def _attempt(
    repository: Repository, mirror: Mirror, heads: Heads, progress: Progress, dry_run: bool
) -> PublishResult:
    progress("Preparing the commit")
    target = find_commit_target(repository, mirror, heads)
    tree = Tree(mirror, target.base)
    parts = _collect_parts(repository, tree)
    files = {path: content for part in parts for path, content in part.files.items()}
    held_back = [reason for part in parts for reason in part.held_back]
    if dry_run:
        return PublishResult(
            held_back=held_back, diffs=[_diff(tree, path, content) for path, content in files.items()]
        )

    if files:
        require_free_name(repository, target, heads)
    require_connected(repository)
    progress(f"Pushing to {target.branch}")
    subject, body = _describe(repository, parts)
    pushed = push_files(repository, target, tree, files, f"{subject}\n\n{body}".strip())
    with transaction.atomic():
        delivery, is_new = _record_push(repository, pushed, subject)
        record_branch_after_push(repository, target, pushed.commit)
        for part in parts:
            part.record(delivery)
    if repository.write_mode == WriteMode.PULL_REQUEST:
        progress("Updating the pull request")
        update_after_push(repository, parts, delivery, appends=target.appends, replaces=bool(target.replaces))
    return PublishResult(
        delivery if is_new else None, held_back, pull_request_url=publish_state(repository).url
    )


def _collect_parts(repository: Repository, tree: Tree) -> list[CommitPart]:
    parts = []
    for publisher in PUBLISHERS.values():
        part = publisher.propose(repository, tree)
        for path in part.files:
            if not publisher.may_write(path):
                raise Refused(f"Signbook does not write {path}, so nothing was written.")
            if obstacle := tree.obstacle_to_writing(path):
                raise Refused(obstacle)
        parts.append(part)
    return parts


def _describe(repository: Repository, parts: list[CommitPart]) -> tuple[str, str]:
    """The commit's subject and body."""
    changing = [part for part in parts if part.files]
    phrase = one_line(", ".join(part.subject for part in changing)) or "withdraw all changes"
    body = "\n".join(f"- {one_line(line)}" for part in changing for line in part.details)
    return repository.with_prefix(phrase) or phrase[:1].upper() + phrase[1:], redact(body)


def _diff(tree: Tree, path: str, content: bytes) -> Diff:
    """Redacted, as the lines around a change may hold a secret."""
    before = tree.read(path)
    return Diff.between(path, None if before is None else redact(text_of(before)), redact(text_of(content)))


def _record_push(repository: Repository, pushed: Pushed, subject: str) -> tuple[Delivery | None, bool]:
    """Returns the commit's delivery, and whether it is new. It is not if the branch was up to date."""
    if not pushed.commit:
        return None, False
    if known := repository.deliveries.filter(commit=pushed.commit).first():
        return known, False
    delivery = repository.deliveries.create(
        mode=repository.write_mode,
        branch=repository.write_branch,
        commit=pushed.commit,
        subject=subject,
        pull_request_url=pushed.link if repository.write_mode == WriteMode.BRANCH else "",
    )
    audit(SIGNBOOK, "commit pushed", delivery, repository=repository, note=subject)
    return delivery, True


@transaction.atomic
def _record_failure(repository: Repository, cause: str) -> None:
    """A publish that keeps failing for one cause is listed once."""
    if cause != repository.write_error:
        repository.store(write_error=cause)
        repository.deliveries.create(mode=repository.write_mode, branch=repository.write_branch, error=cause)
