"""A repository's pull requests and sessions, timed by the hour."""

from datetime import UTC, datetime, timedelta

from core.accounts.actors import COMMAND_LINE
from core.repos.github.rest.payloads import GitHubPullRequest
from dashboard.ties.listing import store_listed
from learnings.agents.models import Price
from learnings.agents.protocol import MessageReport, SessionReport, Upload
from learnings.agents.sessions.uploads import store_upload


def hour(number):
    """Hours from the start of 2 March 2026."""
    return datetime(2026, 3, 2, tzinfo=UTC) + timedelta(hours=number)


class Timeline:
    def __init__(self, repository):
        self.repository = repository
        Price.objects.get_or_create(model="priced", input=1, output=5)

    def pull(self, number, branch, opened, *, merged=None, closed=None, fork=False):
        ended = closed if merged is None else merged
        found = GitHubPullRequest(
            number=number,
            title=f"Change {number}",
            state="open" if ended is None else "closed",
            head={"ref": branch, "sha": "", "repo": {"id": 2 if fork else 1}},
            base={"ref": "main", "sha": "", "repo": {"id": 1}},
            created_at=hour(opened),
            updated_at=hour(ended or opened),
            closed_at=ended and hour(ended),
            merged_at=merged and hour(merged),
        )
        store_listed(self.repository, [found])

    def session(self, key, *calls, model="priced", **fields):
        """Each call is its hour, its branch and its cost in dollars."""
        messages = [
            MessageReport(
                f"{key}-{n}",
                model,
                int(hour(at).timestamp()),
                branch,
                input=round(cost * 10**6),
                finished=True,
            )
            for n, (at, branch, cost) in enumerate(calls)
        ]
        times = {"started_at": messages[0].at, "ended_at": messages[-1].at}
        report = SessionReport(key, branch=messages[-1].branch, messages=messages, **times | fields)
        store_upload(self.repository, Upload([report]), by=COMMAND_LINE)
