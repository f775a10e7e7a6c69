"""Where a repository's decisions stand on their way to the default branch.

Every page, route and command asks here. The answer is worked out each time, from the decisions that are
outstanding, Signbook's branch as the remote has it, and the open pull request.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from django.db import transaction
from django.db.models import Max

from core.jobs.kinds import KINDS
from core.jobs.models import Job, State
from core.jobs.queueing import enqueue, requeue
from core.repos.git.mirror import Heads, Mirror
from core.repos.github.models import OwnPullRequest
from core.repos.models import SIGNBOOK_BRANCH, Delivery, OwnBranch, Repository, WriteMode
from core.repos.publish.commit_target import CommitTarget, is_untouched
from core.repos.publishers import PUBLISHERS, Outstanding, outstanding_in
from core.text.wording import count

CONFLICTS_NAMED = 5


@dataclass(frozen=True)
class PublishState:
    repository: Repository
    outstanding: Outstanding
    branch: OwnBranch | None
    pull_request: OwnPullRequest | None
    """The open one."""
    printed_link: str
    """Where the host said that a pull request for Signbook's branch can be opened."""

    @property
    def unmerged(self) -> int:
        """Decisions that a merge of Signbook's branch would apply."""
        is_waiting = self.branch and self.branch.has_changes and self.repository.write_mode != WriteMode.PUSH
        return self.outstanding.on_branch if is_waiting else 0

    @property
    def unwritten(self) -> int:
        """Decisions still to be pushed, including those that were on a branch that has been lost."""
        return self.outstanding.unwritten + self.outstanding.on_branch - self.unmerged

    @property
    def held_back(self) -> int:
        return self.outstanding.held_back

    @property
    def conflicts(self) -> list[str]:
        return self.branch.conflicts if self.branch and self.unmerged else []

    @property
    def lacks_pull_request(self) -> bool:
        wants_one = self.repository.write_mode == WriteMode.PULL_REQUEST
        return bool(self.unmerged) and wants_one and self.pull_request is None

    @property
    def url(self) -> str:
        """Where a person merges what is waiting, if that is known."""
        if not self.unmerged or self.lacks_pull_request or self.repository.unrelated_head:
            return ""
        return self.pull_request.web_url if self.pull_request else self.printed_link

    @property
    def error(self) -> str:
        """Why writing fails, for as long as there can be something to write."""
        repository = self.repository
        if not repository.write_error or repository.write_mode == WriteMode.OFF:
            return ""
        # An undone decision is no longer counted, yet it has to be taken off the branch.
        has_branch = self.branch is not None and repository.write_mode != WriteMode.PUSH
        is_routine = any(publisher.writes_routinely(repository) for publisher in PUBLISHERS.values())
        return repository.write_error if self.unwritten or has_branch or is_routine else ""

    @property
    def needs_write(self) -> bool:
        """Whether “Apply now” would move things on."""
        can_rebuild = bool(self.conflicts) and not (self.branch and self.branch.is_shared)
        is_due = bool(self.unwritten or self.error) or self.lacks_pull_request or can_rebuild
        return is_due and self.repository.write_mode != WriteMode.OFF and not self.repository.unrelated_head

    @property
    def summary(self) -> str:
        """The next step in a few words, or "" if there is none. `Backticks` mark names."""
        name, waiting = self.repository.name, count(self.unmerged, "change")
        if self.repository.unrelated_head and (total := self.unwritten + self.unmerged):
            return f"{count(total, 'change')} for {name}, stopped until an admin checks its address"
        if self.unwritten and self.repository.write_mode == WriteMode.OFF:
            return f"{count(self.unwritten, 'change')} for {name}, where writing is off"
        if self.unwritten:
            return f"{count(self.unwritten, 'change')} to write to {name}"
        if self.conflicts:
            return f"{waiting} in {name} cannot be merged"
        if self.lacks_pull_request:
            return f"{waiting} in {name} with no pull request yet"
        if self.unmerged:
            what = "the pull request" if self.pull_request else f"`{SIGNBOOK_BRANCH}`"
            return f"Merge {what} in {name} to apply {waiting}"
        return ""

    @property
    def problems(self) -> list[str]:
        """What keeps decisions from the default branch, each with its way out."""
        return list(filter(None, [self._failure, self._lost_branch, self._conflict]))

    @property
    def _failure(self) -> str:
        if not self.error:
            return ""
        cause = self.repository.sync_error or self.error
        return f"Writing to {self.repository} fails, and is tried again after each sync. {cause}"

    @property
    def _lost_branch(self) -> str:
        lost = self.outstanding.on_branch - self.unmerged
        if not lost or self.repository.write_mode == WriteMode.PUSH:
            return ""
        return (
            f"`{SIGNBOOK_BRANCH}` in {self.repository} was deleted or reset with {count(lost, 'change')} "
            "on it. The decisions are kept: apply them again, or undo them."
        )

    @property
    def _conflict(self) -> str:
        if not (self.branch and self.conflicts):
            return ""
        default = self.repository.default_branch
        files = ", ".join(f"`{path}`" for path in self.conflicts[:CONFLICTS_NAMED])
        more = " and more" if len(self.conflicts) > CONFLICTS_NAMED else ""
        way_out = (
            f"A person has committed to it, so it is not rebuilt. Merge `{default}` into it by hand."
            if self.branch.is_shared
            else "Apply again to rebuild it."
        )
        return (
            f"`{SIGNBOOK_BRANCH}` in {self.repository} conflicts with `{default}` in {files}{more}. {way_out}"
        )


def publish_state(repository: Repository) -> PublishState:
    return publish_states([repository])[0]


def publish_states(repositories: Iterable[Repository]) -> list[PublishState]:
    """Makes the same few queries for any number of repositories."""
    chosen = list(repositories)
    outstanding, branches = outstanding_in(chosen), OwnBranch.objects.in_bulk([one.pk for one in chosen])
    pulls = OwnPullRequest.objects.filter(
        link__repository__in=list(branches), state=OwnPullRequest.State.OPEN
    )
    open_pulls = {pull.link.repository_id: pull for pull in pulls.select_related("link__connection")}
    links = _printed_links(list(branches))
    return [
        PublishState(
            one, outstanding[one.pk], branches.get(one.pk), open_pulls.get(one.pk), links.get(one.pk, "")
        )
        for one in chosen
    ]


def _printed_links(repository_keys: list[int]) -> dict[int, str]:
    """The newest for each repository. GitHub prints one only when the branch is new."""
    linked = Delivery.objects.filter(repository__in=repository_keys, mode=WriteMode.BRANCH).exclude(
        pull_request_url=""
    )
    newest = linked.order_by().values("repository").annotate(newest=Max("pk")).values("newest")
    return dict(linked.filter(pk__in=newest).values_list("repository", "pull_request_url"))


def record_branch_after_sync(repository: Repository, heads: Heads, mirror: Callable[[], Mirror]) -> None:
    """Updates `OwnBranch`. One that holds decisions is compared with the default branch after each move."""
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


def record_branch_after_push(repository: Repository, target: CommitTarget, commit: str | None) -> None:
    """Updates `OwnBranch`. `commit` is None if there was nothing to publish."""
    stored = OwnBranch.objects.filter(repository=repository)
    if target.branch != SIGNBOOK_BRANCH:
        return
    if commit and target.appends:
        stored.update(head=commit, compared_with="", has_changes=True, is_shared=True)
    elif commit:
        is_shared = not target.replaceable
        OwnBranch(repository=repository, head=commit, compared_with=target.base, is_shared=is_shared).save()
    elif target.replaces:
        stored.delete()


def _compare(repository: Repository, mirror: Mirror, wanted: dict[str, str]) -> OwnBranch:
    default, fetched = repository.default_branch, mirror.fetch(wanted)
    has_changes = not mirror.is_merged(SIGNBOOK_BRANCH, on=default)
    return OwnBranch(
        repository=repository,
        head=fetched[SIGNBOOK_BRANCH],
        compared_with=fetched[default],
        has_changes=has_changes,
        conflicts=mirror.conflicts(SIGNBOOK_BRANCH, on=default) if has_changes else [],
        is_shared=not is_untouched(mirror.read_commit(fetched[SIGNBOOK_BRANCH])),
    )


PUBLISH_JOB = "write"


@transaction.atomic
def resume_publish(repository: Repository) -> None:
    """Queues a failed publish again. Call it after a sync or a change of settings, which may mend it."""
    if not repository.write_error or repository.write_mode == WriteMode.OFF:
        return
    if Job.objects.filter(kind=PUBLISH_JOB, key=repository.job_key, state=State.QUEUED).exists():
        return
    if failed := failed_publishes(repository):
        requeue(failed[0])
    else:
        enqueue(KINDS[PUBLISH_JOB], key=repository.job_key, repository_id=repository.pk)


def failed_publishes(repository: Repository) -> list[Job]:
    """The failed jobs that were meant to push, newest first."""
    failed = Job.objects.filter(kind=PUBLISH_JOB, key=repository.job_key, state=State.FAILED)
    return [job for job in failed if not job.arguments.get("dry_run")]
