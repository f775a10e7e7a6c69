"""What pages, the API and commands say of a write follows the remote, not the last attempt."""

from importlib import import_module
from types import SimpleNamespace

import pytest
import yaml
from django.apps import apps
from django.db import connection

from core.errors import Refused
from core.jobs.models import Job, State
from core.jobs.running import due_jobs
from core.repos.models import SIGNBOOK_BRANCH as BRANCH
from core.repos.models import OwnBranch, Repository
from core.repos.publish.services import request_publish
from core.repos.publish.state import publish_state
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.publish.repair import request_repair
from learnings.signs.review import decisions
from tests.learnings.signs.backlogs import NOTES, entry
from tests.support.git import git
from tests.support.jobs import run_jobs
from tests.support.repeating import built_once

REFUSE = "echo 'Frozen for the release' >&2; exit 1"
DAMAGED = f"learnings:\n{entry('one')}learnings:\n{entry('two')}"


def state():
    return publish_state(Repository.objects.get())


@pytest.fixture
@built_once
def pushed(team_with):
    team = team_with(entry("one"), entry("two"), write_mode="branch")
    team.approve("one")
    run_jobs()
    return team


@pytest.fixture
def refused(team):
    team.hook = team.remote.hook("pre-receive", REFUSE)
    team.approve("one")
    run_jobs()
    return team


def test_pages_the_api_and_the_command_agree(pushed, client_as, api_as, cli):
    expected = "Merge `signbook/signs` in app to apply 1 change"
    assert cli.json("repo", "status", "app") == api_as("viewer").get("/repos/app/status").json()
    assert expected in cli("repo", "status", "app").stdout
    for url in ("/review/", "/repositories/app/"):
        assert (
            "Merge <code>signbook/signs</code> in app to apply 1 change" in client_as("viewer").get(url).text
        )


@pytest.mark.parametrize("fate", ["deleted", "reset"])
def test_a_lost_branch_is_not_offered_for_merging_and_comes_back_only_when_asked(pushed, client_as, fate):
    if fate == "deleted":
        pushed.remote.delete_branch(BRANCH)
    else:
        git(pushed.remote.path, "branch", "--force", BRANCH, "main")
    pushed.sync()
    run_jobs()
    page = client_as("reviewer").get(pushed["one"].get_absolute_url()).text
    assert "was deleted or reset with 1 change" in page
    assert "Apply now" in page
    assert "Merge <code>" not in page
    assert "takes effect when" not in page

    pushed.apply()
    assert state().unmerged == 1
    assert state().problems == []


def test_a_branch_that_still_merges_is_no_problem(pushed):
    pushed.push({"CLAUDE.md": NOTES + "make lint\n"})
    assert state().problems == []
    pushed.remote.merge(BRANCH)


def test_a_conflict_is_named_and_applying_again_ends_it(pushed):
    pushed.push({"CLAUDE.md": NOTES.replace("## Signs\n", "## Signs\n\nRead these first.\n")})
    assert state().conflicts == ["CLAUDE.md"]
    assert state().needs_write
    assert "Apply again" in state().problems[0]
    pushed.apply()
    assert state().problems == []
    pushed.remote.merge(BRANCH)


def test_a_conflict_on_a_persons_work_is_theirs_to_resolve(pushed):
    pushed.remote.push({"README.md": "Mine\n"}, BRANCH)
    pushed.push({"README.md": None})
    pushed.apply("two")
    assert state().conflicts == ["README.md"]
    assert not state().needs_write
    assert "by hand" in state().problems[0]


def test_a_change_of_mode_makes_what_is_on_the_branch_unwritten(pushed, cli):
    cli("repo", "set", "app", "--write", "push")
    assert state().summary == "1 change to write to app"
    assert state().problems == []


def test_a_refused_write_is_unhealthy_until_a_sync_resumes_it(refused, cli, client_as):
    for _ in range(2):
        refused.sync()
        run_jobs()
    assert "cannot write" in cli("repo", "list").stdout
    assert "Frozen for the release" in client_as("viewer").get("/review/").text
    assert refused.repository.deliveries.count() == 1
    assert Job.objects.filter(state=State.FAILED).count() == 1

    refused.hook.unlink()
    refused.sync()
    run_jobs()
    assert refused["one"].status == "applied"
    assert "healthy" in cli("repo", "list").stdout
    assert not Job.objects.filter(state=State.FAILED).exists()


def test_a_change_of_settings_resumes_a_refused_write(refused, cli):
    refused.remote.hook("pre-receive", "! grep -q refs/heads/main")
    cli("repo", "set", "app", "--write", "branch")
    run_jobs()
    assert state().unmerged == 1
    assert state().error == ""


def test_a_refusal_is_not_shown_once_nothing_is_left_to_write(refused, cli):
    decisions.undo(refused["one"], by=refused.reviewer)
    assert state().problems == []
    assert "healthy" in cli("repo", "list").stdout


def test_a_decision_does_not_postpone_apply_now(team):
    asked = request_publish(team.repository, by=team.reviewer)
    team.approve("one")
    assert list(due_jobs()) == [asked]


def test_an_upgrade_keeps_the_waiting_branch_and_the_refusal(pushed):
    pushed.remote.hook("pre-receive", REFUSE)
    with pytest.raises(Refused):
        pushed.apply("two")
    OwnBranch.objects.all().delete()
    Repository.objects.update(write_error="")
    migration = import_module("core.repos.migrations.0003_write_state_from_deliveries")
    migration.start_from_deliveries(apps, SimpleNamespace(connection=connection))
    assert state().unmerged == 1
    assert "Frozen" in state().error


@pytest.mark.parametrize(("mode", "branch"), [("push", "main"), ("branch", BRANCH)])
def test_a_requested_repair_covers_an_entry_that_is_appended_meanwhile(team_with, mode, branch):
    team = team_with(files={BACKLOG_PATH: DAMAGED}, write_mode=mode)
    request_repair(team.repository, by=team.reviewer)
    assert state().unwritten == 1
    team.push({BACKLOG_PATH: DAMAGED + entry("three")})
    run_jobs()
    written = yaml.safe_load(team.remote.read(BACKLOG_PATH, branch))["learnings"]
    assert [sign["id"] for sign in written] == ["one", "two", "three"]
    assert state().unwritten == 0
    assert state().unmerged == (mode == "branch")


def test_a_repair_that_is_no_longer_safe_says_so(team_with, client_as):
    team = team_with(files={BACKLOG_PATH: DAMAGED})
    request_repair(team.repository, by=team.reviewer)
    team.remote.push({BACKLOG_PATH: f"version: 2\n{DAMAGED}"})
    assert "The repair was held back" in team.apply().held_back[0]
    assert "cannot be repaired safely" in client_as("viewer").get("/repositories/app/backlog/").text
