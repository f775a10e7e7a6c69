"""One repository on the fake GitHub, and what people and workflows do to it."""

import io
import json
import subprocess
import tempfile
import zipfile
from contextlib import contextmanager
from pathlib import Path

from tests.fake_github.git_http import GIT_ENVIRONMENT
from tests.support.git import Remote, commit_files

ACTIONS = "github-actions[bot]"
PERSON = "reviewer-a <reviewer-a@example.com>"
NO_COMMIT = "0" * 40
PROTECTION_HOOK = """#!/bin/sh
if [ -n "$REMOTE_USER" ] && [ "$1" = refs/heads/{branch} ]; then
  echo "error: GH006: Protected branch update failed for $1." >&2
  echo "error: Changes must be made through a pull request." >&2
  exit 1
fi
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=reviewer-a", "-c", "user.email=reviewer-a@example.com"]
    command = ["git", "-C", str(folder), *identity, *arguments]
    return subprocess.run(command, check=True, capture_output=True, env=GIT_ENVIRONMENT).stdout.decode()


def account(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class FakeRepository:
    """Pull requests, comments and artifacts are kept as the JSON that GitHub would give for them."""

    def __init__(self, site, full_name):
        self.site, self.full_name, self.id = site, full_name, site.next_id()
        self.former_names = []
        self.pulls, self.comments, self.artifacts, self.archives = {}, [], [], {}
        self.folder = Remote(site.folder / f"{self.id}.git").path

    @property
    def clone_url(self):
        return f"{self.site.url}/{self.full_name}.git"

    @property
    def summary(self):
        owner, name = self.full_name.split("/")
        return {
            "id": self.id,
            "name": name,
            "full_name": self.full_name,
            "owner": account(owner),
            "private": True,
        }

    def rename(self, full_name):
        self.former_names.append(self.full_name)
        self.full_name = full_name

    def protect(self, branch="main"):
        hook = self.folder / "hooks" / "update"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text(PROTECTION_HOOK.format(branch=branch))
        hook.chmod(0o755)

    def head(self, branch="main"):
        ref = self.folder / "refs/heads" / branch  # Nothing here packs refs.
        return ref.read_text().strip() if ref.is_file() else ""

    def read(self, path, branch="main"):
        return git(self.folder, "show", f"{branch}:{path}")

    def is_ahead(self, branch, base):
        return bool(git(self.folder, "rev-list", f"{base}..{branch}"))

    def after_push(self):
        """GitHub closes a pull request whose branch is deleted."""
        for pull in self.pulls.values():
            if (
                pull["state"] == "open"
                and pull["head"]["sha"] != NO_COMMIT
                and not self.head(pull["head"]["ref"])
            ):
                self.close(pull["number"])

    def push(self, files, branch="main"):
        """A person's commit. None removes a file."""
        commit_files(self.folder, branch, files, is_new=not self.head(branch), by=PERSON)

    def open_pulls(self, branch):
        return [
            pull for pull in self.pulls.values() if pull["state"] == "open" and pull["head"]["ref"] == branch
        ]

    def open_pull(self, branch, title="A change", *, base="main", author=ACTIONS, fork=False, **fields):
        number, now = max(self.pulls, default=0) + 1, self.site.tick()
        source = self.summary | ({"id": self.site.next_id()} if fork else {})
        self.pulls[number] = {
            "number": number,
            "title": title,
            "state": "open",
            "user": account(author),
            "author_association": "NONE" if fork or author == ACTIONS else "MEMBER",
            "head": {"ref": branch, "sha": NO_COMMIT, "repo": source},
            "base": {"ref": base, "sha": NO_COMMIT, "repo": self.summary},
            "created_at": now,
            "updated_at": now,
        } | fields
        return number

    def edit(self, number, **fields):
        self.pulls[number] |= {"updated_at": self.site.tick(), **fields}

    def close(self, number):
        self.refresh_heads()
        self.edit(number, state="closed", closed_at=self.site.tick())

    def merge(self, number, *, squash=False):
        branch, base = (self.pulls[number][side]["ref"] for side in ("head", "base"))
        self.close(number)
        if self.head(branch):
            with self._checkout(base) as work:
                git(work, "fetch", str(self.folder), branch)
                git(work, "merge", "--squash" if squash else "--no-ff", "--no-commit", "FETCH_HEAD")
                git(work, "commit", "-m", f"Merge pull request #{number}")
        self.edit(number, merged_at=self.pulls[number]["closed_at"])

    def refresh_heads(self):
        """An open pull request follows its branch; a closed one keeps the commit that it had."""
        listed = git(self.folder, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        for branch, commit in map(str.split, listed.splitlines()):
            for pull in self.open_pulls(branch):
                if pull["head"]["sha"] != commit:
                    self.edit(pull["number"], head=pull["head"] | {"sha": commit})

    def comment(self, number, body, author=ACTIONS):
        now = self.site.tick()
        issue_url = f"{self.site.api_url}/repos/{self.full_name}/issues/{number}"
        comment = {"id": self.site.next_id(), "body": body, "user": account(author), "issue_url": issue_url}
        self.comments.append(comment | {"created_at": now, "updated_at": now})
        return self.comments[-1]

    def upload(self, name, content, *, run=0, fork=False):
        """An artifact holding `content` as its one JSON file, or being those very bytes."""
        archive = content if isinstance(content, bytes) else zipped(f"{name}.json", json.dumps(content))
        source = self.site.next_id() if fork else self.id
        artifact = {
            "id": self.site.next_id(),
            "name": name,
            "size_in_bytes": len(archive),
            "expired": False,
            "created_at": self.site.tick(),
            "workflow_run": {"id": run, "repository_id": self.id, "head_repository_id": source},
        }
        self.artifacts.append(artifact)
        self.archives[artifact["id"]] = archive
        return artifact

    def expire(self, artifact):
        artifact["expired"] = True
        del self.archives[artifact["id"]]

    @contextmanager
    def _checkout(self, branch):
        with tempfile.TemporaryDirectory() as folder:
            git(folder, "init", "--template=", "-b", branch)
            if self.head(branch):
                git(folder, "pull", str(self.folder), branch)
            yield Path(folder)
            git(folder, "push", str(self.folder), branch)


def zipped(name, text):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as members:
        members.writestr(name, text)
    return archive.getvalue()
