"""Which pull request a session was working on, at one moment on one branch."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from claudestep.models import State
from core.repos.github.models import ListedPullRequest
from dashboard.rollups.models import Tie
from learnings.agents.sessions.pull_requests import NUMBERED_BRANCH, SHARED_BRANCHES

LONGEST_LEAD = timedelta(days=30)
"""Work counts for a pull request from this long before it was opened. Earlier work only shared its name."""
NO_BRANCH = ("", "HEAD")
TIES: dict[str, Tie] = {State.MERGED: Tie.MERGED, State.OPEN: Tie.OPEN, State.CLOSED: Tie.ABANDONED}


class Tied(NamedTuple):
    tie: Tie
    pull: ListedPullRequest | None = None


class SessionFacts(NamedTuple):
    """What a session tells about its pull request."""

    number: int | None
    is_stated: bool
    """The session named the number itself. Otherwise its last branch told it."""
    last_branch: str
    branches: Collection[str]
    is_dated: bool


@dataclass(frozen=True)
class Candidates:
    """The pull requests that a session's work on one branch may have gone into."""

    pulls: list[ListedPullRequest]
    otherwise: Tie
    stated: ListedPullRequest | None = None
    is_dated: bool = True

    @property
    def turning_points(self) -> set[datetime]:
        """The moments after which `at` can give another answer."""
        times = ((pull.created_at - LONGEST_LEAD, pull.created_at, pull.ended_at) for pull in self.pulls)
        return {moment for of_pull in times for moment in of_pull if moment}

    def at(self, moment: datetime) -> Tied:
        """Returns the one that was open at that moment, or else the next to be opened."""

        def preference(pull: ListedPullRequest) -> tuple[datetime, bool, bool, int]:
            return max(pull.created_at, moment), pull != self.stated, pull.state != State.MERGED, pull.number

        if self.stated and not self.is_dated:  # The session's times are only those of its file.
            return Tied(TIES[self.stated.state], self.stated)
        unfinished = [pull for pull in self.pulls if pull.ended_at is None or moment <= pull.ended_at]
        near = [pull for pull in unfinished if pull == self.stated or pull.created_at - LONGEST_LEAD < moment]
        if found := min(near, key=preference, default=None):
            return Tied(TIES[found.state], found)
        has_ended = len(unfinished) < len(self.pulls)
        return Tied(Tie.TOO_LATE if has_ended and self.otherwise == Tie.NO_PULL_REQUEST else self.otherwise)


class PullRequests:
    """Some pull requests of one repository."""

    def __init__(self, pulls: Iterable[ListedPullRequest], default_branch: str) -> None:
        self._shared = SHARED_BRANCHES | {default_branch}
        self._by_number: dict[int | None, ListedPullRequest] = {pull.number: pull for pull in pulls}
        self._by_branch = defaultdict(list)
        for pull in self._by_number.values():
            # A fork's branch can have any name, so its pull request needs a session's word.
            if not pull.from_fork:
                self._by_branch[pull.branch].append(pull)

    def candidates(self, branch: str, session: SessionFacts) -> Candidates:
        named = self._by_number.get(session.number)
        stated = named if session.is_stated else None
        if branch in self._shared:
            otherwise = Tie.NO_BRANCH if branch in NO_BRANCH else Tie.SHARED_BRANCH
            return Candidates([stated] if stated else [], otherwise, stated, session.is_dated)
        own = self._by_branch.get(branch, [])
        if stated and stated.branch == branch:
            pulls = [stated] if stated.from_fork else own
        elif stated and stated.branch not in session.branches and branch == session.last_branch:
            pulls = [stated]  # It was pushed under another name, or from another worktree.
        else:
            is_its_own = named and (
                named.branch == branch or str(named.number) in NUMBERED_BRANCH.findall(branch)
            )
            return Candidates(own or ([named] if named and is_its_own else []), Tie.NO_PULL_REQUEST)
        return Candidates(pulls, Tie.NO_PULL_REQUEST, stated, session.is_dated)
