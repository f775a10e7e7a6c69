"""A disposable local copy of a repository: bare and shallow, with only the files that were read."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from core.errors import Refused, Unavailable
from core.repos.git.messages import explain, explain_push, quote, redirect_in, request_link_in
from core.repos.git.process import GitFailed, Remote, private_file, run_git

FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-write-fetch-head",
    "--recurse-submodules=no",
    "--filter=blob:none",
)
RAW = ("--raw", "-z", "--no-abbrev", "--no-renames")
# Raise it when git could not use a mirror that an earlier Signbook made, which is then replaced.
LAYOUT = 2
# Each fetch adds a pack. Starting afresh is quicker than repacking, and bounds the size.
MOST_PACKS = 200
FILE_MODE, LINK_MODE, SUBMODULE_MODE = "100644", "120000", "160000"
# How far back to look for a commit: first a little, which is nearly always enough.
HISTORY_DEPTHS = (50, 5000)


@dataclass(frozen=True)
class Heads:
    default_branch: str | None
    commits: dict[str, str]
    redirected_to: str = ""


@dataclass(frozen=True)
class Commit:
    tree: str
    parents: list[str]
    committer: str
    message: str
    headers: str


def list_heads(remote: Remote) -> Heads:
    """Asks the remote for its branches, in one round trip and without a mirror."""
    try:
        listing = run_git(remote, "ls-remote", "--symref", "--", remote.address.url, "HEAD", "refs/heads/*")
    except GitFailed as failure:
        raise explain(failure, remote) from failure
    default, commits = None, {}
    for line in listing.stdout.decode(errors="replace").splitlines():
        value, _, name = line.partition("\t")
        if value.startswith("ref: "):
            default = value.removeprefix("ref: refs/heads/") if name == "HEAD" else default
        elif name.startswith("refs/heads/"):
            commits[name.removeprefix("refs/heads/")] = value
    return Heads(default, commits, redirect_in(listing.stderr, remote.address.url))


@contextmanager
def open_mirror(folder: Path, remote: Remote) -> Iterator["Mirror"]:
    """Holds the mirror's lock. One that was not closed properly may be damaged, and is replaced."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire(timeout=remote.timeout)
    except Timeout as error:
        raise Unavailable(
            f"Another process is still using the local copy of {remote.address.url}."
        ) from error
    with lock:
        mirror, closed = Mirror(folder, remote), folder / "closed"
        stamp = f"{LAYOUT} {remote.address.url}".encode()
        if closed.is_file() and closed.read_bytes() == stamp and mirror.pack_count() <= MOST_PACKS:
            closed.unlink()
        else:
            mirror.start_afresh()
        yield mirror
        closed.write_bytes(stamp)


class Mirror:
    def __init__(self, folder: Path, remote: Remote) -> None:
        self.folder, self.remote = folder, remote
        self._sizes: dict[str, int] | None = None
        """Of each object that is downloaded. None until it is asked for, and after a fetch of commits."""

    def start_afresh(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(exist_ok=True)
        self._git("init", "--quiet", "--bare", "--template=")

    def pack_count(self) -> int:
        return sum(1 for _ in self.folder.glob("objects/pack/*.pack"))

    def fetch(self, heads: Mapping[str, str]) -> dict[str, str]:
        """Fetches the branches that are not at these commits yet, and returns where they all are now."""
        present = self._branches()
        if behind := [branch for branch, commit in heads.items() if present.get(branch) != commit]:
            self._fetch(behind, depth=1)
            present = self._branches()
        return {branch: present[branch] for branch in heads}

    def list_tree(self, commit: str) -> dict[str, tuple[str, str]]:
        """Path to mode and object id."""
        entries = {}
        for record in self._git("ls-tree", "-r", "-z", commit).split(b"\0")[:-1]:
            facts, _, path = record.partition(b"\t")
            mode, _, object_id = facts.decode().split()
            entries[path.decode(errors="replace")] = mode, object_id
        return entries

    def measure_blobs(self, blobs: set[str]) -> dict[str, int]:
        """Downloads what is missing in one request; left to itself, git would make one per file."""
        if not blobs:
            return {}
        if self._sizes is None:
            self._sizes = self._measure("--batch-all-objects", "--unordered")
        if missing := _lines(blobs - self._sizes.keys()):
            self._git("-c", "fetch.negotiationAlgorithm=noop", *FETCH, "--stdin", "origin", stdin=missing)
            self._sizes |= self._measure(stdin=missing)
        return {blob: self._sizes[blob] for blob in blobs}

    def read_blobs(self, blobs: Collection[str]) -> dict[str, bytes]:
        """Call `measure_blobs` first."""
        output = self._git("cat-file", "--batch=%(objectsize)", stdin=_lines(blobs)) if blobs else b""
        contents, position = {}, 0
        for blob in blobs:
            start = output.index(b"\n", position) + 1
            end = start + int(output[position:start])
            contents[blob], position = output[start:end], end + 1
        return contents

    def read_commit(self, commit: str) -> Commit:
        head, _, message = self._git("cat-file", "commit", commit).decode(errors="replace").partition("\n\n")
        headers = [line.partition(" ") for line in head.splitlines()]
        single = {name: value for name, _, value in headers}
        parents = [value for name, _, value in headers if name == "parent"]
        return Commit(single["tree"], parents, single["committer"].rpartition(">")[0] + ">", message, head)

    def write_tree(self, base: str, files: Mapping[str, tuple[str, bytes]]) -> str:
        """The tree of commit `base`, with each path set to a mode and content."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
            self._git("read-tree", base, env=index)
            records = b""
            for path, (mode, content) in files.items():
                blob = (
                    self._git("hash-object", "-w", "--stdin", "--no-filters", stdin=content).decode().strip()
                )
                records += f"{mode} {blob}\t{path}\0".encode()
            self._git("update-index", "--add", "-z", "--index-info", stdin=records, env=index)
            # Without --missing-ok, git would download every file in the tree.
            return self._git("write-tree", "--missing-ok", env=index).decode().strip()

    def write_commit(
        self, tree: str, parents: Sequence[str], message: str, *, name: str, email: str, signing_key: str = ""
    ) -> str:
        identity = {
            f"GIT_{role}_{part}": value
            for role in ("AUTHOR", "COMMITTER")
            for part, value in (("NAME", name), ("EMAIL", email))
        }
        command = ["commit-tree", *(word for parent in parents for word in ("-p", parent)), tree]
        with tempfile.TemporaryDirectory(prefix="signbook-signing-") as scratch:
            if signing_key:
                key = private_file(Path(scratch, "key"), signing_key)
                # Git before 2.34 refuses this format even if nothing is to be signed.
                command = ["-c", "gpg.format=ssh", *command, f"--gpg-sign={key}"]
            try:
                made = run_git(
                    self.remote, *command, folder=self.folder, stdin=message.encode(), env=identity
                )
            except GitFailed as failure:
                needs = " Signing needs git 2.34 or later, and ssh-keygen." if signing_key else ""
                raise Refused(
                    f"The commit could not be made.{needs} Git said: {quote(failure.stderr, self.remote)}"
                ) from failure
        return made.stdout.decode().strip()

    def push(self, commit: str | None, branch: str, *, lease: str | None = None) -> str:
        """Pushes, or with no commit deletes. It forces only with a lease: where the branch must be now.

        Returns the link to a pull request, if the host printed one.
        """
        ref = f"refs/heads/{branch}"
        options = [] if lease is None else [f"--force-with-lease={ref}:{lease}"]
        command = ("push", "--porcelain", *options, "origin", f"{commit or ''}:{ref}")
        try:
            return request_link_in(run_git(self.remote, *command, folder=self.folder).stderr)
        except GitFailed as failure:
            raise explain_push(failure, self.remote, branch) from failure

    def history(self, branch: str, depth: int) -> list[str]:
        """Fetches the branch's last commits, and lists them from its head backwards."""
        self._fetch([branch], depth)
        return self._git("rev-list", "--topo-order", f"refs/heads/{branch}").decode().split()

    def fork_point(self, branch: str, on: str) -> str | None:
        """The newest commit that two fetched branches share. It fetches more history only if it must."""
        for depth in (None, *HISTORY_DEPTHS):
            if depth:
                self._fetch([branch, on], depth)
            with suppress(Refused):
                return self._git("merge-base", f"refs/heads/{branch}", f"refs/heads/{on}").decode().strip()
        return None

    def is_merged(self, branch: str, on: str) -> bool:
        """Whether all that `branch` changes has reached the branch `on`: merged, squashed or rebased."""
        if not (fork := self.fork_point(branch, on)):
            return False
        wanted = _versions(self._git("diff-tree", "-r", *RAW, fork, f"refs/heads/{branch}"))
        return wanted <= _versions(self._git("log", "--format=", "-m", *RAW, f"{fork}..refs/heads/{on}"))

    def conflicts(self, branch: str, on: str) -> list[str]:
        """The files in which merging `branch` into the branch `on` would conflict."""
        if not (fork := self.fork_point(branch, on)):
            return []
        commits = (f"refs/heads/{branch}", fork, f"refs/heads/{on}")
        ours, base, theirs = (
            {path: blob for path, (mode, blob) in self.list_tree(commit).items() if mode != SUBMODULE_MODE}
            for commit in commits
        )
        return sorted(
            path
            for path in ours.keys() | base.keys()
            if len({ours.get(path), base.get(path), theirs.get(path)}) == len(commits)
            and not self._merges([tree.get(path) for tree in (ours, base, theirs)])
        )

    def _merges(self, blobs: Sequence[str | None]) -> bool:
        """For one file's three versions, with the common one in the middle. None is a missing file."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            files = [Path(scratch, str(place)) for place in range(len(blobs))]
            for file, blob in zip(files, blobs, strict=True):
                if blob is None:
                    return False
                file.write_bytes(self._git("cat-file", "blob", blob))
            try:
                run_git(self.remote, "merge-file", "--quiet", *map(str, files), folder=self.folder)
            except GitFailed:
                return False
        return True

    def _measure(self, *options: str, stdin: bytes = b"") -> dict[str, int]:
        listing = self._git("cat-file", "--batch-check=%(objectname) %(objectsize)", *options, stdin=stdin)
        return {name: int(size) for name, size in map(str.split, listing.decode().splitlines())}

    def _branches(self) -> dict[str, str]:
        listing = self._git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return dict(line.split(" ") for line in listing.decode(errors="replace").splitlines())

    def _fetch(self, branches: Sequence[str], depth: int) -> None:
        self._sizes = None
        self._git(
            *FETCH, f"--depth={depth}", "origin", *(f"+refs/heads/{b}:refs/heads/{b}" for b in branches)
        )

    def _git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        try:
            return run_git(self.remote, *arguments, folder=self.folder, stdin=stdin, env=env).stdout
        except GitFailed as failure:
            raise explain(failure, self.remote) from failure


def _lines(values: Collection[str]) -> bytes:
    return "".join(f"{value}\n" for value in values).encode()


def _versions(raw_diff: bytes) -> set[tuple[str, bytes]]:
    """Each (path, new object id) in git's raw diff format."""
    fields = raw_diff.split(b"\0")
    return {
        (os.fsdecode(path), facts.split()[3]) for facts, path in zip(fields[::2], fields[1::2], strict=False)
    }
