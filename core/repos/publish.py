"""The one way to write to a repository: a single commit, built on its newest head."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from core.accounts.actors import SIGNBOOK, Actor, require_reviewer
from core.accounts.audit import audit
from core.errors import Refused, Unavailable
from core.jobs.kinds import Progress, job
from core.jobs.models import Job, State
from core.jobs.queueing import enqueue
from core.jobs.running import run_now
from core.repos.git.failures import BranchMoved, PushRefused
from core.repos.git.mirror import Heads, Mirror
from core.repos.git.tree import Tree
from core.repos.github import own_pulls
from core.repos.github.models import link_of
from core.repos.github.presenting import present
from core.repos.landing import COMMITTER, Landing, find_landing
from core.repos.models import Delivery, Repository, WriteMode
from core.repos.publishers import PUBLISHERS, Proposal
from core.repos.remotes import mirror_of, remote_of
from core.repos.sync import sync
from core.text.decoding import decode
from core.text.diffs import Diff
from core.text.hidden import one_line
from core.text.redaction import redact

RACES_TO_LOSE = 5
GITHUB_PROTECTION = re.compile(r"\bGH0(?:06|13):")


@dataclass
class Outcome:
    delivery: Delivery | None = None
    """The commit that this run pushed."""
    held_back: list[str] = field(default_factory=list)
    diffs: list[Diff] = field(default_factory=list)
    """Filled by a dry run."""
    pull_request_url: str = ""


def schedule_publish(repository: Repository, *, routine: bool = False) -> None:
    """Call it in the transaction of a person's decision. Each call restarts the wait, to gather them.

    A `routine` write follows no decision, so it does not open a pull request after a person closed one.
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
) -> Outcome:
    require_reviewer(by)
    if not dry_run:
        _require_writable(repository)
    return run_now(
        publish_job, key=repository.job_key, progress=progress, repository_id=repository.pk, dry_run=dry_run
    )


def is_being_written(repository: Repository) -> bool:
    running = Job.objects.filter(key=repository.job_key, state=State.RUNNING, lease_until__gt=timezone.now())
    return running.filter(kind=publish_job.name).exists()


@job("write")
def publish_job(
    progress: Progress, repository_id: int, dry_run: bool = False, routine: bool = False
) -> Outcome:
    repository = Repository.objects.filter(pk=repository_id).first()
    if repository is None or (repository.write_mode == WriteMode.OFF and not dry_run):
        return Outcome()
    try:
        outcome = _publish(repository, progress, dry_run, routine)
    except Refused as refusal:
        if not dry_run:
            _new_delivery(repository, error=redact(str(refusal)))
        raise
    if outcome.delivery and repository.write_mode == WriteMode.PUSH:
        # The push stands even if this fails, and the next sync sees it.
        with suppress(Refused):
            sync(repository, progress)
    return outcome


def _require_writable(repository: Repository) -> None:
    if repository.write_mode == WriteMode.OFF:
        raise Refused(f"Writing is off for {repository}. Choose another write mode in its settings.")


def _publish(repository: Repository, progress: Progress, dry_run: bool, routine: bool) -> Outcome:
    for _ in range(RACES_TO_LOSE):
        # Syncing first merges what colleagues changed, and notices a push that a crash left unrecorded.
        heads = sync(repository, progress)
        if not heads.commits:
            raise Refused(f"{repository} has no commits yet. Push one first.")
        with mirror_of(repository, remote_of(repository)) as mirror, suppress(BranchMoved):
            if repository.write_mode == WriteMode.PULL_REQUEST and not dry_run:
                own_pulls.confirm_state(repository)
                if routine and own_pulls.was_declined(repository):
                    return Outcome()
            return _attempt(repository, mirror, heads, progress, dry_run)
    raise Unavailable(
        f"{repository.write_branch} moved {RACES_TO_LOSE} times while Signbook was writing to it."
    )


def _attempt(
    repository: Repository, mirror: Mirror, heads: Heads, progress: Progress, dry_run: bool
) -> Outcome:
    progress("Preparing the commit")
    landing = find_landing(repository, mirror, heads)
    tree = Tree(mirror, landing.base)
    proposals = _collect_proposals(repository, tree)
    files = {path: content for proposal in proposals for path, content in proposal.files.items()}
    held_back = [reason for proposal in proposals for reason in proposal.held_back]
    if dry_run:
        return Outcome(
            held_back=held_back, diffs=[_diff(tree, path, content) for path, content in files.items()]
        )

    progress(f"Pushing to {landing.branch}")
    subject, body = _describe(proposals)
    commit = _push(repository, landing, tree, files, f"{subject}\n\n{body}".strip())
    with transaction.atomic():
        known = repository.deliveries.filter(commit=commit).first() if commit else None
        delivery = known or (_new_delivery(repository, commit=commit, subject=subject) if commit else None)
        for proposal in proposals:
            proposal.record(delivery)
    outcome = Outcome(None if known else delivery, held_back)
    if repository.write_mode == WriteMode.PULL_REQUEST:
        progress("Updating the pull request")
        outcome.pull_request_url = present(repository, landing, proposals, delivery)
    return outcome


def _collect_proposals(repository: Repository, tree: Tree) -> list[Proposal]:
    proposals = []
    for publisher in PUBLISHERS.values():
        proposal = publisher.propose(repository, tree)
        for path in proposal.files:
            if not publisher.may_write(path):
                raise Refused(f"Signbook does not write {path}, so nothing was written.")
            if obstacle := tree.obstacle_to_writing(path):
                raise Refused(obstacle)
        proposals.append(proposal)
    return proposals


def _push(
    repository: Repository, landing: Landing, tree: Tree, files: dict[str, bytes], message: str
) -> str | None:
    """Returns the commit that holds the files, or None if there are none."""
    mirror = tree.mirror
    new_tree = mirror.write_tree(
        landing.base, {path: (tree.mode_of(path), data) for path, data in files.items()}
    )
    try:
        if new_tree == mirror.read_commit(landing.base).tree:
            if landing.replaces:
                mirror.push(None, landing.branch, lease=landing.replaces)
            return None
        if landing.replaces:
            existing = mirror.read_commit(landing.replaces)
            if (existing.tree, existing.parents) == (new_tree, landing.parents):
                return landing.replaces
        commit = mirror.write_commit(
            new_tree, landing.parents, landing.sign(message), name=COMMITTER, email=settings.GIT_EMAIL
        )
        mirror.push(commit, landing.branch, lease=landing.replaces)
    except PushRefused as refusal:
        if repository.write_mode == WriteMode.PUSH:
            raise PushRefused(f"{refusal} {_way_around(repository, refusal)}") from refusal
        raise
    return commit


def _way_around(repository: Repository, refusal: PushRefused) -> str:
    if not GITHUB_PROTECTION.search(str(refusal)):
        mode = WriteMode.PULL_REQUEST if link_of(repository) else WriteMode.BRANCH
        return f"If the branch is protected, choose the write mode “{mode}”."
    first = "" if link_of(repository) else "connect it to GitHub and "
    return (
        f"{repository.default_branch} is protected. To send signs as a pull request, {first}choose the write "
        f"mode “pull-request”: signbook repo set {repository} --write pull-request"
    )


def _describe(proposals: list[Proposal]) -> tuple[str, str]:
    changing = [proposal for proposal in proposals if proposal.files]
    subject = one_line(", ".join(proposal.subject for proposal in changing))
    body = "\n".join(f"- {one_line(line)}" for proposal in changing for line in proposal.details)
    return subject[:1].upper() + subject[1:], redact(body)


def _diff(tree: Tree, path: str, content: bytes) -> Diff:
    """The lines around a change are the repository's own, and may hold a secret."""
    before = tree.read(path)
    return Diff.between(
        path, None if before is None else redact(decode(before).text), redact(decode(content).text)
    )


def _new_delivery(
    repository: Repository, *, commit: str = "", subject: str = "", error: str = ""
) -> Delivery:
    delivery = repository.deliveries.create(
        mode=repository.write_mode,
        branch=repository.write_branch,
        commit=commit,
        subject=subject,
        error=error,
    )
    if commit:
        audit(SIGNBOOK, "commit pushed", delivery, repository=repository, note=subject)
    return delivery
