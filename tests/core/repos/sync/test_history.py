"""Another repository takes the address of the one that was connected."""

import shutil

import pytest

from core.accounts.models import AuditEvent
from core.errors import Refused
from core.repos.git.messages import redirect_in
from core.repos.models import Repository
from core.repos.publish.state import publish_state
from core.repos.remotes import mirror_folder
from tests.learnings.signs.backlogs import NOTES, Team, backlog, entry
from tests.support.git import git
from tests.support.jobs import run_jobs
from tests.support.repeating import built_once


@pytest.fixture
@built_once
def team(make_remote, connect, reviewer):
    remote = make_remote(files={"CLAUDE.md": NOTES, **backlog(entry("one"))})
    return Team(remote, connect(remote), reviewer)


@pytest.fixture
def replace(team, make_remote):
    def by_a_stranger():
        moved = team.remote.path.rename(team.remote.path.with_name("moved.git"))
        make_remote(files={"CLAUDE.md": "# Somebody else\n", **backlog(entry("one"))})
        return moved

    return by_a_stranger


def add_commits(remote, number):
    with remote.checkout() as work:
        for place in range(number):
            git(work, "commit", "--allow-empty", "--message", f"Commit {place}")


@pytest.mark.parametrize("connected_by_the_release", [False, True])
def test_a_stranger_is_neither_read_nor_written(team, replace, connected_by_the_release):
    if connected_by_the_release:
        Repository.objects.update(known_commits=[])
    replace()
    for _ in range(2):
        with pytest.raises(Refused, match=r"unrelated.*signbook repo confirm app"):
            team.apply("one")
    assert team.remote.log() == ["Change files"]
    assert team.repository.instruction_files.get().text == NOTES
    assert "stopped until an admin checks" in publish_state(Repository.objects.get()).summary


def test_the_new_address_needs_no_confirming_and_the_write_goes_there(team, replace, cli):
    moved = replace()
    team.approve("one")
    run_jobs()
    cli("repo", "set", "app", "--url", moved)
    run_jobs()
    assert b"Title of one" in git(moved, "show", "main:CLAUDE.md")
    assert "nothing to confirm" in cli("repo", "confirm", "app", exits=1).refusal


@pytest.mark.parametrize("way", ["page", "api", "command"])
def test_an_admin_confirms_it_and_the_write_resumes(team, replace, way, cli, api_as, client_as):
    replace()
    team.approve("one")
    run_jobs()
    seen = {"head": team.remote.head()}
    if way == "page":
        assert "Confirm this repository" in client_as("admin").get("/repositories/app/").text
        assert client_as("reviewer").post("/repositories/app/confirm/", seen).status_code == 403
        client_as("admin").post("/repositories/app/confirm/", seen)
    elif way == "api":
        assert api_as("reviewer").post("/repos/app/confirm").status_code == 403
        admin = api_as("admin")
        assert admin.post("/repos/app/confirm", {"head": "0" * 40}).status_code == 409
        admin.post("/repos/app/confirm", seen)
    else:
        cli("repo", "confirm", "app")
    run_jobs()
    assert "Title of one" in team.remote.read("CLAUDE.md")
    assert AuditEvent.objects.filter(action="history confirmed").count() == 1


def test_a_confirmed_history_outlives_the_loss_of_its_head(team, replace, cli):
    replace()
    add_commits(team.remote, 2)
    cli("sync", exits=1)
    cli("repo", "confirm", "app")
    git(team.remote.path, "update-ref", "refs/heads/main", "main~1")
    cli("sync")
    assert Repository.objects.get().known_commits[0] == team.remote.head()


def test_many_new_commits_and_a_rewind_are_the_same_history(team, monkeypatch):
    monkeypatch.setattr("core.repos.sync.history.HISTORY_DEPTHS", (2, 100))
    add_commits(team.remote, 6)
    team.sync()
    git(team.remote.path, "update-ref", "refs/heads/main", "main~5")
    shutil.rmtree(mirror_folder(team.repository))
    team.push({"other.txt": "x"})
    assert team.repository.known_commits[0] == team.remote.head()


def test_adding_dot_git_is_no_redirect():
    assert redirect_in("warning: redirecting to https://h/a.git/\n", "https://h/a") == ""
