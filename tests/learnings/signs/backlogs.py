"""Backlogs to test with, and the steps that most tests share."""

import json

from core.accounts.actors import COMMAND_LINE
from core.repos.publish.services import publish_now
from core.repos.sync.services import sync_now
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.review import decisions

NOTES = "# App\n\n## Signs\n\n## Commands\n\nmake test\n"
SECRET = "ghp_" + "a1B2" * 9


def entry(name, **changes):
    fields = {
        "id": name,
        "status": "pending",
        "title": f"Title of {name}",
        "problem": f"Problem of {name}.",
        "solution": f"Solution of {name}.",
        "target": "CLAUDE.md",
    } | changes
    lines = (
        f"{key.replace('_', '-')}: {json.dumps(value)}\n"
        for key, value in fields.items()
        if value is not None
    )
    return "  - " + "    ".join(lines)


def backlog(*entries):
    return {BACKLOG_PATH: "version: 1\nlearnings:\n" + "".join(entries)}


class Team:
    """A repository with a backlog, its colleagues, and a reviewer in Signbook."""

    def __init__(self, remote, repository, reviewer):
        self.remote, self.repository, self.reviewer = remote, repository, reviewer

    def __getitem__(self, ref):
        return self.repository.signs.get(ref=ref)

    def statuses(self):
        return dict(self.repository.signs.values_list("ref", "status"))

    def approve(self, *refs):
        for ref in refs:
            decisions.approve(self[ref], by=self.reviewer)

    def apply(self, *refs):
        self.approve(*refs)
        return publish_now(self.repository, by=COMMAND_LINE)

    def sync(self):
        sync_now(self.repository)

    def push(self, files):
        self.remote.push(files)
        self.sync()

    def rewrite(self, path, old, new, branch="main"):
        assert old in self.remote.read(path, branch)
        self.remote.push({path: self.remote.read(path, branch).replace(old, new)}, branch)
        self.sync()
