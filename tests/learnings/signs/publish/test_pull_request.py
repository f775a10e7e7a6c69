"""The write mode pull-request, from a decision to the default branch, on the fake GitHub."""

import re

import pytest
from django.utils import timezone

from core.errors import Unavailable
from core.jobs.models import Job
from core.repos.github.models import Link
from core.repos.models import SIGNBOOK_BRANCH as BRANCH
from core.repos.publish.services import publish_now, schedule_publish
from core.repos.sync.services import sync_now
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.models import Sign
from learnings.signs.publish.repair import request_repair
from learnings.signs.review import decisions
from tests.support.git import git
from tests.support.jobs import run_jobs

BACKLOG = "version: 1\nlearnings:\n" + "".join(
    f"  - id: {name}\n    status: pending\n    title: Title {name}\n    problem: Problem {name}.\n"
    f"    solution: Solution {name}.\n    target: CLAUDE.md\n    source:\n      error: Error {name}\n"
    for name in ("one", "two", "three")
)


@pytest.fixture
def app(github):
    hosted = github.create("acme/app", {BACKLOG_PATH: BACKLOG, "CLAUDE.md": "# App\n"})
    hosted.protect()
    return hosted


@pytest.fixture
def repository(app, pick):
    return pick(app)


@pytest.fixture
def decide(repository, reviewer):
    """decide(one=decisions.approve) makes the decisions and lets the worker write them."""

    def decide_and_write(**verdicts):
        for ref, verdict in verdicts.items():
            verdict(Sign.objects.get(ref=ref), by=reviewer)
        run_jobs()

    return decide_and_write


def statuses():
    return [sign.status for sign in Sign.objects.all()]


def titles(app, branch="main"):
    return re.findall(r"### Title (\w+)", app.read("CLAUDE.md", branch))


def remove_block(app, ref):
    text = app.read("CLAUDE.md", BRANCH)
    app.push({"CLAUDE.md": re.sub(rf"(?s)<!-- signbook:sign id={ref}.*?end id={ref} -->", "", text)}, BRANCH)


@pytest.mark.parametrize("squash", [False, True])
def test_approved_signs_gather_in_one_pull_request_and_its_merge_applies_them(
    app, repository, decide, squash
):
    decide(one=decisions.approve)
    decide(two=decisions.approve, three=decisions.reject)
    [pull] = app.pulls.values()
    assert pull["title"] == "Signbook: apply 2 signs, reject 1 sign"
    assert all(
        part in pull["body"] for part in ("Title one", "Error two", "reviewer-a", "Reject `Title three`")
    )
    assert (statuses(), titles(app)) == (["approved", "approved", "rejected"], [])

    app.merge(1, squash=squash)
    sync_now(repository)
    assert (statuses(), titles(app)) == (["applied", "applied", "rejected"], ["one", "two"])
    assert not repository.signs.outstanding().exists()


def test_a_persons_wording_and_commit_survive_further_decisions(app, repository, decide):
    decide(one=decisions.approve)
    reworded = app.read("CLAUDE.md", BRANCH).replace("Solution one.", "Better words.")
    app.push({"CLAUDE.md": reworded, "notes.txt": "Mine"}, BRANCH)
    app.edit(1, title="Lessons of this week", body=f"Please look.\n{app.pulls[1]['body']}")
    decide(two=decisions.approve)
    assert app.pulls[1]["title"] == "Lessons of this week"
    assert all(part in app.pulls[1]["body"] for part in ("Please look.", "Title one", "Title two"))

    app.merge(1, squash=True)
    sync_now(repository)
    assert (Sign.objects.get(ref="one").solution, app.read("notes.txt")) == ("Better words.", "Mine")

    decide(three=decisions.approve)
    app.merge(2, squash=True)
    sync_now(repository)
    assert (statuses(), titles(app)) == (["applied"] * 3, ["one", "two", "three"])


@pytest.mark.parametrize("before_the_merge", ["nothing", "another write", "the backlog reverted too"])
def test_a_removed_block_returns_its_sign_to_review(app, repository, decide, reviewer, before_the_merge):
    decide(one=decisions.approve, two=decisions.approve)
    remove_block(app, "one")
    if before_the_merge == "another write":
        publish_now(repository, by=reviewer)
        assert "Title one" not in app.pulls[1]["body"]
    elif before_the_merge == "the backlog reverted too":
        app.push({BACKLOG_PATH: app.read(BACKLOG_PATH, BRANCH).replace("applied", "pending", 1)}, BRANCH)
    app.merge(1)
    sync_now(repository)
    assert (statuses(), titles(app)) == (["pending", "applied", "pending"], ["two"])

    decide(one=decisions.approve)
    app.merge(2)
    sync_now(repository)
    assert statuses() == ["applied", "applied", "pending"]


@pytest.mark.parametrize("touched", [False, True])
def test_closing_returns_approvals_keeps_rejections_and_does_not_reopen(app, repository, decide, touched):
    decide(one=decisions.approve, two=decisions.reject)
    if touched:
        app.push({"notes.txt": "Mine"}, BRANCH)
    closed_at = app.head(BRANCH)
    app.close(1)
    schedule_publish(repository, routine=True)
    run_jobs()
    sync_now(repository)
    assert (statuses(), len(app.pulls)) == (["pending", "rejected", "pending"], 1)
    assert Sign.objects.get(ref="one").decisions.first().note == "Pull request #1 was closed."

    decide(three=decisions.approve)
    assert app.pulls[2]["title"] == "Signbook: apply 1 sign, reject 1 sign"
    assert titles(app, BRANCH) == ["three"]
    assert not (touched and app.is_ahead(closed_at, BRANCH)), "the person's commit is still in the branch"


def test_a_routine_write_does_not_drop_a_failed_one_after_a_close(github, app, repository, decide):
    decide(one=decisions.approve)
    app.close(1)
    sync_now(repository)
    github.fail("POST", "/pulls", 403)
    decide(two=decisions.approve)
    assert not app.open_pulls(BRANCH)

    schedule_publish(repository, routine=True)
    run_jobs()
    sync_now(repository)
    run_jobs()
    assert len(app.open_pulls(BRANCH)) == 1


def test_undoing_the_last_decision_withdraws_the_pull_request(app, repository, decide):
    decide(one=decisions.approve)
    decide(one=decisions.undo)
    assert (app.head(BRANCH), app.open_pulls(BRANCH)) == ("", [])
    decide(two=decisions.approve)
    assert (statuses(), len(app.open_pulls(BRANCH))) == (["pending", "approved", "pending"], 1)


def test_a_502_after_the_pull_request_was_created_makes_no_second_one(github, app, decide):
    github.fail("POST", "/pulls", 502, after_acting=True)
    decide(one=decisions.approve)
    assert (len(app.pulls), len(github.calls("POST"))) == (1, 1)
    assert Sign.objects.get(ref="one").delivery.pull_request_url.endswith("/acme/app/pull/1")


def test_a_rate_limit_postpones_the_pull_request_and_loses_nothing(github, app, repository, decide):
    github.fail("POST", "/pulls", 403, message="secondary rate limit", headers={"retry-after": 120})
    decide(one=decisions.approve)
    assert (app.pulls, Job.objects.get(state="queued").kind) == ({}, "write")
    Link.objects.update(paused_until=timezone.now())
    run_jobs()
    assert (len(app.pulls), repository.deliveries.exclude(commit="").count()) == (1, 1)


def test_nothing_is_pushed_while_the_pull_requests_state_is_unknown(
    github, app, repository, decide, reviewer
):
    decide(one=decisions.approve)
    head = app.head(BRANCH)
    decisions.approve(Sign.objects.get(ref="two"), by=reviewer)
    for _ in range(2):
        github.fail("GET", "/pulls/1", 503)
    with pytest.raises(Unavailable):
        publish_now(repository, by=reviewer)
    assert app.head(BRANCH) == head


def test_a_push_refused_by_protection_says_so_and_offers_this_mode(app, repository, cli):
    cli("repo", "set", "app", "--write", "push")
    cli("signs", "approve", "--repo", "app", "one")
    refusal = cli("signs", "apply", "--repo", "app", exits=1).refusal
    assert "main is protected" in refusal
    cli(*refusal.rpartition(": signbook ")[2].split())
    assert "/acme/app/pull/1" in cli("signs", "apply", "--repo", "app").output


@pytest.mark.parametrize("status", [502, 403])
def test_review_follows_a_pull_request_that_could_not_be_opened_at_first(
    github, repository, decide, client_as, status
):
    github.fail("POST", "/pulls", status)
    decide(one=decisions.approve)
    page = client_as("reviewer").get("/review/").text
    assert "1 change in app with no pull request yet" in page
    assert "Writing to app fails" in page
    assert "Merge " not in page.partition('id="queue"')[2].partition("sq-panes")[0]

    sync_now(repository)
    run_jobs()
    page = client_as("reviewer").get("/review/").text
    assert '/acme/app/pull/1">Merge the pull request in app' in page
    assert "fails" not in page


def test_the_prefix_starts_the_pull_requests_title(app, decide, cli):
    cli("repo", "set", "app", "--commit-prefix", "docs:")
    decide(one=decisions.approve)
    assert app.pulls[1]["title"] == "docs: apply 1 sign"


def test_the_last_undo_closes_the_pull_request_where_its_branch_cannot_be_deleted(app, decide):
    git(app.folder, "config", "receive.denyDeletes", "true")
    decide(one=decisions.approve)
    decide(one=decisions.undo)
    assert app.open_pulls(BRANCH) == []
    decide(two=decisions.approve)
    assert titles(app, BRANCH) == ["two"]
    assert len(app.open_pulls(BRANCH)) == 1


def test_closing_the_pull_request_declines_its_repair(app, repository, reviewer):
    app.push({BACKLOG_PATH: f"{BACKLOG}learnings:\n"})
    sync_now(repository)
    request_repair(repository, by=reviewer)
    run_jobs()
    assert app.pulls[1]["title"] == "Signbook: repair the backlog"
    app.close(1)
    sync_now(repository)
    assert publish_now(repository, by=reviewer).delivery is None
