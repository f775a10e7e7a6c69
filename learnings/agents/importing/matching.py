"""Finds the connected repository that a session's folder belongs to."""

import re
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from urllib.parse import unquote

GIT_TIMEOUT_SECONDS = 10
HOSTED = re.compile(r"(?:\w+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]+@)?([\w.-]{2,}):)/?(.+)")
WORKTREES = re.compile(r"[/\\](?:\.claude[/\\]|\.)?worktrees[/\\].*")


def identity(url: str) -> str:
    """The same for every way of writing one remote: `host/team/app`, or an absolute path."""
    url = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    if hosted := HOSTED.fullmatch(url):
        return f"{hosted[1] or hosted[2]}/{hosted[3]}".lower().rstrip("/").removesuffix(".git")
    return "/" + Path(url).resolve().as_posix().removesuffix(".git").strip("/")


def repository_of(folder: str, slug: str, repositories: Mapping[str, str]) -> str | None:
    """`repositories` maps identities to names. `slug` is the `team/app` of a pull request, if any."""
    remotes = remotes_of(folder)
    if found := next((repositories[remote] for remote in remotes if remote in repositories), None):
        return found
    if slug and not remotes:
        return next(
            (name for known, name in repositories.items() if known.endswith(f"/{slug.lower()}")), None
        )
    return None


@cache
def remotes_of(folder: str) -> tuple[str, ...]:
    """The identities of the folder's remotes, `origin` first, and last that of the checkout itself."""
    if not folder or "\x00" in folder:
        return ()
    checkout = _git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir")
    if not checkout:
        # A worktree is removed when its work is done, but the checkout that held it is still there.
        holder = WORKTREES.sub("", folder)
        return remotes_of(holder) if holder != folder else ()
    listed = re.findall(r"^(\S+)\t(.+?) \(fetch\)", _git(folder, "remote", "--verbose"), re.M)
    urls = [url for _, url in sorted(listed, key=lambda remote: remote[0] != "origin")]
    return tuple(
        identity(str(Path(folder, url)) if url.startswith(".") else url) for url in [*urls, checkout]
    )


def _git(folder: str, *arguments: str) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], capture_output=True, timeout=GIT_TIMEOUT_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
