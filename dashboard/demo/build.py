"""Builds real git repositories in the demo's data folder, and syncs them like any others."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path

from django.conf import settings

from core.accounts.actors import SIGNBOOK
from core.jobs.kinds import Progress
from core.repos.git.addresses import parse_address
from core.repos.git.process import Remote, run_git
from core.repos.models import Repository, WriteMode
from core.repos.services import form_for, remove_repository, save_repository
from core.repos.sync.services import sync_now
from dashboard.demo import (
    codex,
    failures,
    guards,
    history,
    outcomes,
    people,
    projects,
    proposals,
    pull_requests,
    repositories,
    sessions,
    signs,
)
from dashboard.demo.repositories import MAIN, SOURCE_FILES, Branches

# What each part of the demo commits to the repository of a given name.
FILES: list[Callable[[str], Branches]] = [
    repositories.files,
    signs.files,
    projects.files,
    failures.files,
]
# What each part then does through the services, given the synced repositories by name.
ACTIVITY: list[Callable[[Mapping[str, Repository]], None]] = [
    signs.activity,
    failures.activity,
    people.activity,
    sessions.activity,
    pull_requests.activity,
    outcomes.activity,
    codex.activity,
    guards.activity,
    history.activity,
    proposals.activity,
]


def build_demo(progress: Progress = lambda step: None) -> None:
    """Does nothing if the demo is there already, so that decisions made in it last."""
    folder = settings.DATA_FOLDER / "remotes"
    present = Repository.objects.filter(url__startswith=str(folder.resolve()))
    if (folder / "complete").exists() and present.exists():
        return
    for unfinished in present:
        remove_repository(unfinished, by=SIGNBOOK)
    shutil.rmtree(folder, ignore_errors=True)
    connected = {}
    for name in SOURCE_FILES:
        progress(name)
        remote = folder / f"{name}.git"
        create_remote(remote, _branches_of(name))
        connected[name] = save_repository(
            form_for({"url": str(remote), "write_mode": WriteMode.PUSH}), by=SIGNBOOK
        )
        sync_now(connected[name])
    progress("half a year of activity")
    for act in ACTIVITY:
        act(connected)
    (folder / "complete").touch()


def _branches_of(name: str) -> Branches:
    branches: dict[str, dict[str, str]] = defaultdict(dict)
    for part in FILES:
        for branch, files in part(name).items():
            branches[branch].update(files)
    return branches


def create_remote(folder: Path, branches: Branches) -> None:
    """A bare repository with one commit on each branch."""
    folder.mkdir(parents=True)
    remote = Remote(parse_address(str(folder)), settings.GIT_TIMEOUT_SECONDS)
    run_git(remote, "init", "--quiet", "--bare", f"--initial-branch={MAIN}", folder=folder)
    stream = b"".join(_commit(branch, files) for branch, files in branches.items())
    run_git(remote, "fast-import", "--quiet", "--date-format=now", folder=folder, stdin=stream)


def _commit(branch: str, files: Mapping[str, str]) -> bytes:
    """One commit in the format of `git fast-import`."""

    def data(text: str) -> str:
        return f"data {len(text.encode())}\n{text}\n"

    head = f"commit refs/heads/{branch}\ncommitter Demo <demo@example.com> now\n{data('Start the project')}"
    return (head + "".join(f"M 100644 inline {path}\n{data(text)}" for path, text in files.items())).encode()
