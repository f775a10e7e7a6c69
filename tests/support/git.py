"""Real repositories for tests to connect."""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Colleague",
    "GIT_AUTHOR_EMAIL": "colleague@example.com",
    "GIT_COMMITTER_NAME": "Colleague",
    "GIT_COMMITTER_EMAIL": "colleague@example.com",
}
# Without autogc and fsync, a push saves a process and the wait for the disk.
BARE_CONFIG = """\
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
[receive]
autogc = false
[core]
bare = true
fsync = none
"""


def git(folder, *arguments, stdin=None):
    command = ["git", "-C", folder, *arguments]
    done = subprocess.run(command, input=stdin, env=ENVIRONMENT, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def write_files(folder, files):
    """Text or bytes make a file, a Path makes a symbolic link, and None deletes."""
    for name, content in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            file.unlink()
        elif isinstance(content, Path):
            file.symlink_to(content)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)


def commit_files(bare, branch, files, *, is_new, by="Colleague <colleague@example.com>"):
    """Commits what `write_files` would write, in one git process where a clone and a push take a dozen."""
    stream = f"commit refs/heads/{branch}\ncommitter {by} now\n".encode() + _data("Change files\n")
    if not is_new:
        stream += f"from refs/heads/{branch}^0\n".encode()
    for name, content in files.items():
        path = b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
        if content is None:
            stream += b"D %s\n" % path
        elif isinstance(content, Path):
            stream += b"M 120000 inline %s\n" % path + _data(str(content))
        else:
            stream += b"M 100644 inline %s\n" % path + _data(content)
    git(bare, "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--date-format=now", stdin=stream)


def _data(content):
    content = content.encode() if isinstance(content, str) else content
    return b"data %d\n%s\n" % (len(content), content)


class Remote:
    """A bare repository that a colleague pushes to."""

    def __init__(self, path):
        self.path = path
        for folder in ("objects", "refs/heads"):
            (path / folder).mkdir(parents=True)
        write_files(path, {"HEAD": "ref: refs/heads/main\n", "config": BARE_CONFIG})

    @contextmanager
    def checkout(self, branch="main"):
        """A colleague's clone; whatever is committed in it is pushed afterwards, by force if need be."""
        with tempfile.TemporaryDirectory() as name:
            work = Path(name)
            git(work, "clone", "--quiet", self.path, ".")
            git(work, "switch", *([branch] if branch in self.branches() else ["--orphan", branch]))
            yield work
            git(work, "push", "--force", "origin", branch)

    def push(self, files, branch="main"):
        # Nothing here packs refs, so each branch is a file.
        commit_files(self.path, branch, files, is_new=not (self.path / "refs/heads" / branch).is_file())

    def merge(self, branch, *, squash=False):
        with self.checkout() as work:
            git(work, "merge", "--squash" if squash else "--no-ff", "--no-commit", f"origin/{branch}")
            git(work, "commit", "--message", f"Merge {branch}")

    def delete_branch(self, branch):
        git(self.path, "update-ref", "-d", f"refs/heads/{branch}")

    def hook(self, name, script):
        file = self.path / "hooks" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
        return file

    def read_bytes(self, name, branch="main"):
        return git(self.path, "show", f"{branch}:{name}")

    def read(self, name, branch="main"):
        return self.read_bytes(name, branch).decode()

    def files(self, branch="main"):
        return git(self.path, "ls-tree", "-r", "-z", "--name-only", branch).decode().split("\0")[:-1]

    def branches(self):
        return git(self.path, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").decode().split()

    def head(self, branch="main"):
        return git(self.path, "rev-parse", branch).decode().strip()

    def log(self, branch="main", format="%s"):
        return git(self.path, "log", f"--format={format}", branch).decode().splitlines()
