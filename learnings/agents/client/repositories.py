"""Finds the connected repository that a session's folder belongs to."""

import os
import re
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from core.errors import Refused
from learnings.agents.client.server import Client

TIMEOUT_SECONDS = 10
HOSTED = re.compile(r"(?:\w+://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]+@)?([\w.-]{2,}):)/?(.+)")
# Hosts offer SSH on port 443 under such a name, as ssh.github.com and altssh.gitlab.com.
SSH_GATEWAY = re.compile(r"^(?:alt)?ssh\.(?=.+\.)", re.I)
WORKTREES = re.compile(r"[/\\](?:\.claude[/\\]|\.)?worktrees[/\\].*")


def identity(url: str) -> str:
    """The same for every way of writing one remote: `host/team/app`, or an absolute path."""
    url = unquote(url.removeprefix("file://")) if url.startswith("file://") else url
    if hosted := HOSTED.fullmatch(url):
        host = SSH_GATEWAY.sub("", hosted[1] or hosted[2])
        return f"{host}/{hosted[3]}".lower().rstrip("/").removesuffix(".git")
    return "/" + Path(url).resolve().as_posix().removesuffix(".git").strip("/")


def find_repository(client: Client, project: Path) -> str:
    if name := os.environ.get("SIGNBOOK_REPO", "").strip() or repository_of_folder(client, str(project)):
        return name
    raise Refused(
        f"No git remote of {project} is a repository that this token sees. Connect it, or set SIGNBOOK_REPO."
    )


def repository_of_folder(client: Client, folder: str) -> str:
    """Empty if there is none. Remotes are compared here, so the server learns of no other project."""
    connected = {identity(url): name for name, url in client.repositories().items()}
    return repository_of(folder, "", connected) or ""


def repository_of(folder: str, slug: str, repositories: Mapping[str, str]) -> str | None:
    """`repositories` maps identities to names. `slug` is the `team/app` of a pull request, if any."""
    remotes = remotes_of(folder)

    def among(known: Mapping[str, str]) -> str | None:
        if remotes or not slug:
            return next((known[remote] for remote in remotes if remote in known), None)
        return next((name for remote, name in known.items() if remote.endswith(f"/{slug.lower()}")), None)

    return among(repositories) or among(_origins(repositories))


def _origins(repositories: Mapping[str, str]) -> dict[str, str]:
    """A repository that is connected as a checkout on this machine also stands for its other clones."""
    return {
        remote: name
        for path, name in repositories.items()
        if path.startswith("/") and os.path.exists(f"{path}/.git")  # noqa: PTH110 - Path.exists can raise.
        for remote in remotes_of(path)[:1]
    }


@cache
def checkout_of(folder: str) -> str:
    """The checkout that holds the folder, and for a worktree the main one. Empty if there is none."""
    if not folder or "\x00" in folder:
        return ""
    # A worktree is removed when its work is done, but the checkout that held it is still there.
    holder = WORKTREES.sub("", folder)
    found = _git(folder, "rev-parse", "--path-format=absolute", "--git-common-dir")
    return found.removesuffix("/.git") or (checkout_of(holder) if holder != folder else "")


@cache
def remotes_of(folder: str) -> tuple[str, ...]:
    """The identities of the folder's remotes, `origin` first, and last that of the checkout itself."""
    if not (checkout := checkout_of(folder)):
        return ()
    listed = re.findall(r"^(\S+)\t(.+?) \(fetch\)", _git(checkout, "remote", "--verbose"), re.M)
    urls = [url for _, url in sorted(listed, key=lambda remote: remote[0] != "origin")]
    places = [str(Path(checkout, url)) if url.startswith(".") else url for url in [*urls, checkout]]
    return tuple(dict.fromkeys(identity(url) for place in places for url in (place, _without_alias(place))))


def _without_alias(url: str) -> str:
    """An SSH remote such as `work:team/app`, with the host that this user's SSH settings give for `work`."""
    hosted = HOSTED.fullmatch(url)
    if hosted is None or not (hosted[2] or url.startswith("ssh://")):
        return url
    return f"ssh://{_ssh_host(hosted[1] or hosted[2])}/{hosted[3]}"


@cache
def _ssh_host(alias: str) -> str:
    """`ssh -G` prints its settings for a host, and connects to nothing."""
    own = Path.home() / ".ssh" / "config"
    settings = _run("ssh", "-G", *(["-F", str(own)] if own.is_file() else []), "--", alias)
    found = re.search(r"^hostname (\S+)", settings, re.M)
    return found[1] if found else alias


def _git(folder: str, *arguments: str) -> str:
    return _run("git", "-C", folder, *arguments)


def _run(*command: str) -> str:
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout.decode(errors="replace").strip()
