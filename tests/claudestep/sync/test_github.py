from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from claudestep.formats.names import METADATA_BRANCH, task_hash
from claudestep.models import Operation, Project, PullRequest, Task
from claudestep.signals import project_saved
from core.jobs.models import Job
from core.repos.github.models import Link
from core.repos.sync.services import sync_now
from dashboard.budgets.models import Budget
from tests.claudestep.files import artifact, cost_comment, metadata, operation, pull_request
from tests.support.jobs import run_jobs

SPEC = "claude-chain/tidy/spec.md"
ARTIFACT = f"task-metadata-tidy-{task_hash('First')}"


def branch(task="First", project="tidy"):
    return f"claude-chain-{project}-{task_hash(task)}"


@pytest.fixture
def app(github):
    return github.create("acme/app", {SPEC: "- [ ] First\n- [ ] Second\n- [ ] Third\n"})


def costs():
    return sorted(Operation.objects.counted().values_list("source", "run_id", "cost_usd"))


def cost(source, amount, run=500):
    return source, run, Decimal(amount)


def test_pull_requests_are_matched_to_tasks_with_retries_and_orphans(app, pick):
    app.close(app.open_pull(branch()))
    app.merge(app.open_pull(branch(), "ClaudeChain: [tidy] Fir...", assignees=[{"login": "reviewer-b"}]))
    app.open_pull("claude-step-tidy-2", draft=True)
    app.open_pull(branch("Reworded since"))
    app.open_pull(branch(project="tidy-2"))
    app.open_pull("claude-chain-lint-20260301-101500")
    app.open_pull(branch("Third"), fork=True)
    app.open_pull("fix-typo-3")
    pick(app)
    assert list(
        PullRequest.objects.order_by("number").values_list("project__name", "state", "attempt", "orphan")
    ) == [
        ("tidy", "closed", 1, False),
        ("tidy", "merged", 2, False),
        ("tidy", "open", 1, False),
        ("tidy", "open", 1, True),
        ("tidy-2", "open", 1, True),
        ("lint", "open", 1, False),
    ]
    assert [task.status for task in Task.objects.all()] == ["completed", "in_progress", "pending"]
    merged = PullRequest.objects.get(number=2)
    assert (merged.title, merged.reviewer) == ("ClaudeChain: [tidy] Fir...", "reviewer-b")
    assert merged.created_at < merged.merged_at


def test_tasks_with_the_same_words_take_their_pull_requests_in_turn(app, pick):
    app.push({SPEC: "- [x] First\n- [ ] First\n"})
    app.merge(app.open_pull(branch()))
    app.open_pull(branch())
    pick(app)
    assert sorted(PullRequest.objects.values_list("task__index", "attempt")) == [(1, 1), (2, 1)]


def test_githubs_state_wins_over_a_stale_file(app, pick):
    app.push({"projects/tidy.json": metadata(pull_request(1))}, METADATA_BRANCH)
    app.close(app.open_pull("claude-step-tidy-1"))
    repository = pick(app)
    app.push({"projects/tidy.json": metadata(pull_request(1, title="Touched"))}, METADATA_BRANCH)
    sync_now(repository)
    assert PullRequest.objects.values_list("state", "reviewer").get() == ("closed", "reviewer-a")


def test_a_project_that_lives_on_another_branch_is_found_by_its_pull_requests(app, pick):
    app.push({"claude-chain/next/spec.md": "- [ ] First\n- [ ] Second\n"}, "develop")
    app.open_pull(branch(project="next"), base="develop")
    sync_now(pick(app))
    project = Project.objects.get(name="next", gone=False)
    assert [task.status for task in project.tasks.all()] == ["in_progress", "pending"]


def test_each_run_costs_once_from_its_best_source(app, pick):
    number = app.open_pull("claude-step-tidy-1")
    app.comment(number, cost_comment("0.14"))
    app.comment(number, cost_comment("0.14"))
    app.comment(number, cost_comment("1.00", run=501))
    repository = pick(app)
    assert costs() == [cost("comment", "0.14"), cost("comment", "1", run=501)]

    app.upload("task-metadata-tidy-1", artifact(number, 0.13925))
    app.comment(number, cost_comment("0.14"))
    sync_now(repository)
    assert costs() == [cost("artifact", "0.13925"), cost("comment", "1", run=501)]

    app.push({"projects/tidy.json": metadata(pull_request(1, operations=[operation(0.2)]))}, METADATA_BRANCH)
    sync_now(repository)
    assert costs() == [cost("comment", "1", run=501), cost("metadata", "0.2")]


@pytest.mark.parametrize("correction", [[], [operation(None)], [operation(0)]])
def test_the_comment_counts_again_once_the_metadata_withdraws_its_cost(app, pick, api_as, correction):
    app.push({"projects/tidy.json": metadata(pull_request(1, operations=[operation(9)]))}, METADATA_BRANCH)
    app.comment(app.open_pull("claude-step-tidy-1"), cost_comment("0.14"))
    repository = pick(app)
    (pull,) = api_as("viewer").get("/repos/app/pull-requests").json()["items"]
    assert [one["source"] for one in pull["operations"]] == ["metadata"]
    app.push({"projects/tidy.json": metadata(pull_request(1, operations=correction))}, METADATA_BRANCH)
    sync_now(repository)
    assert costs() == [cost("comment", "0.14")]


def test_a_moved_spec_takes_its_pull_requests_and_its_budget_along(app, pick, cli):
    app.merge(number := app.open_pull(branch()))
    repository = pick(app)
    cli("budget", "set", "10", "--project", "tidy")
    app.push({SPEC: None, "claude-chain/neat/spec.md": "- [ ] First\n- [ ] Second\n- [ ] Third\n"})
    app.comment(number, cost_comment("50.00"))
    sync_now(repository)
    assert PullRequest.objects.get().task.project.name == "neat"
    assert Budget.objects.get().project.name == "neat"
    assert cli.json("stats", "--project", "neat")["cost_usd"] == 50


def test_a_cost_from_github_is_announced_to_reports(app, pick):
    announced = []

    def listen(operations, **_):
        announced.extend(found.cost_usd for found in operations)

    project_saved.connect(listen)
    app.comment(app.open_pull(branch()), cost_comment("0.14"))
    pick(app)
    project_saved.disconnect(listen)
    assert announced == [Decimal("0.14")]


def test_a_cost_with_no_run_is_never_added_to_another_source(app, pick):
    number = app.open_pull(branch())
    app.comment(number, cost_comment("0.14", run=0))
    app.upload(ARTIFACT, artifact(number, 0.13925, run=0), run=500)
    pick(app)
    assert costs() == [cost("artifact", "0.13925")]


def test_metadata_without_a_cost_does_not_hide_the_comment(app, pick):
    app.push({"projects/tidy.json": metadata(pull_request(1, operations=[operation(None)]))}, METADATA_BRANCH)
    app.comment(app.open_pull("claude-step-tidy-1"), cost_comment("0.14"))
    pick(app)
    assert costs() == [cost("comment", "0.14")]


def test_the_latest_comment_of_a_run_stands_and_an_edit_corrects_it(github, app, pick):
    number = app.open_pull(branch())
    app.comment(number, cost_comment("0.10"))
    latest = app.comment(number, cost_comment("0.30", steps={"Task Completion": "0.2", "Review": "0.1"}))
    repository = pick(app)
    assert costs() == [cost("comment", "0.1"), cost("comment", "0.2")]
    latest |= {"body": cost_comment("0.50"), "updated_at": github.tick()}
    sync_now(repository)
    assert costs() == [cost("comment", "0.5")]


def test_cost_outlives_its_artifact_which_is_downloaded_once(github, app, pick):
    number = app.open_pull(branch())
    uploaded = app.upload(ARTIFACT, artifact(number, 0.13925))
    repository = pick(app)
    app.upload("coverage", b"unrelated")
    sync_now(repository)
    app.expire(uploaded)
    app.comment(number, cost_comment("0.14"))
    sync_now(repository)
    assert (costs(), len(github.storage.requests)) == ([cost("artifact", "0.13925")], 1)


@pytest.mark.parametrize("listed_as_expired", [True, False])
def test_an_expired_artifact_leaves_the_comment(app, pick, listed_as_expired):
    number = app.open_pull(branch())
    app.expire(uploaded := app.upload(ARTIFACT, artifact(number, 0.13925)))
    uploaded["expired"] = listed_as_expired
    app.comment(number, cost_comment("0.14"))
    assert (pick(app).sync_warnings, costs()) == ([], [cost("comment", "0.14")])


def test_a_forged_cost_is_ignored_and_shown_until_its_author_is_trusted(app, pick, cli, client_as):
    number = app.open_pull(branch())
    app.comment(number, cost_comment("900.00"), author="stranger")
    app.upload(ARTIFACT, artifact(number, 900), fork=True)
    repository = pick(app)
    page = client_as("viewer").get(f"/claudestep/pullrequest/{PullRequest.objects.get().pk}/change/").text
    assert costs() == []
    assert "stranger is not a trusted author" in page
    assert f"{repository.github.web_url}/pull/1" in page

    cli("github", "set", "work", "--trust", "@Stranger, other[bot]", "--trust", "third")
    sync_now(repository)
    assert (costs(), PullRequest.objects.get().cost_notes) == ([cost("comment", "900")], None)


@pytest.mark.parametrize(("association", "counted"), [("MEMBER", 1), ("NONE", 0)])
def test_whoever_opened_the_pull_request_is_trusted_if_they_belong(app, pick, association, counted):
    number = app.open_pull(branch(), author="workflow-account", author_association=association)
    app.comment(number, cost_comment(), author="workflow-account")
    pick(app)
    assert len(costs()) == counted


def test_damaged_costs_are_noted_on_their_pull_request(app, pick):
    number = app.open_pull(branch())
    app.upload(ARTIFACT, b"not a zip")
    app.upload(ARTIFACT, b"0" * 2**21)
    app.comment(number, cost_comment("lots"))
    pick(app)
    notes = " ".join(PullRequest.objects.get().cost_notes.values())
    assert all(cause in notes for cause in ("not a zip", "over 1 MB", "no `Total` row"))


def test_a_cost_for_a_pull_request_that_the_list_missed_is_not_lost(github, app, pick):
    app.open_pull(branch())
    repository = pick(app)
    app.comment(app.open_pull(branch("Second")), cost_comment("0.14"))
    github.fail("GET", r"/pulls\?", 304)
    sync_now(repository)
    assert Operation.objects.get(pull_request__number=2).cost_usd == Decimal("0.14")


def test_an_unchanged_repository_uses_no_rate_limit(github, app, pick):
    number = app.open_pull(branch())
    app.comment(number, cost_comment())
    app.upload(ARTIFACT, artifact(number, 0.3))
    repository = pick(app)
    used = github.used
    sync_now(repository)
    assert github.used == used


def test_a_rate_limit_in_mid_list_reschedules_and_resumes(github, app, pick):
    repository = pick(app)
    for _ in range(7):
        app.comment(app.open_pull(branch()), cost_comment("0.10"))
    github.page_size, github.remaining = 2, 2
    sync_now(repository)
    assert (PullRequest.objects.count(), "rate limit" in repository.sync_warnings[0]) == (4, True)
    assert Job.objects.get(state="queued").run_at > timezone.now() + timedelta(minutes=14)

    asked = len(github.calls("GET"))
    app.push({SPEC: "- [x] First\n"})
    sync_now(repository)
    assert (len(github.calls("GET")), Task.objects.get(gone=False).ticked) == (asked, True)

    github.remaining = 100
    Link.objects.update(paused_until=timezone.now())
    run_jobs()
    assert sum(amount for *_, amount in costs()) == Decimal("0.7")
    assert len(github.calls("GET", r"/pulls.*&page=2")) == 1


def test_a_secondary_limit_pauses_its_connection_for_longer_each_time(github, app, pick):
    repository, other = pick(app), pick(github.create("acme/other", {"README.md": "Other"}))
    minutes = []
    for _ in range(3):
        Link.objects.update(paused_until=None)
        github.fail("GET", "/pulls", 403, message="You have exceeded a secondary rate limit")
        sync_now(repository)
        minutes.append(round((Link.objects.get(repository=other).paused_until - timezone.now()).seconds / 60))
    assert minutes == [1, 2, 4]


def test_without_the_actions_permission_comments_still_count(github, app, pick):
    app.comment(app.open_pull(branch()), cost_comment("0.14"))
    github.tokens[github.token] -= {"actions=read"}
    [warning] = pick(app).sync_warnings
    assert ("actions=read" in warning, costs()) == (True, [cost("comment", "0.14")])


def test_an_outage_is_a_warning_and_the_next_sync_catches_up(github, app, pick):
    app.upload(ARTIFACT, artifact(app.open_pull(branch()), 0.25))
    github.fail("GET", "/zip", 503)
    repository = pick(app)
    assert ("503" in repository.sync_warnings[0], repository.sync_error) == (True, "")
    sync_now(repository)
    assert (repository.sync_warnings, costs()) == ([], [cost("artifact", "0.25")])


def test_a_page_that_github_will_not_serve_does_not_keep_new_items_out(github, app, pick):
    github.page_size = 2
    for _ in range(3):
        app.open_pull(branch())
    github.fail("GET", "/pulls.*&page=2", 422, message="Pagination is limited for this resource")
    repository = pick(app)
    assert "Pagination is limited" in repository.sync_warnings[0]
    app.close(3)
    sync_now(repository)
    assert sorted(PullRequest.objects.values_list("number", "state")) == [(2, "open"), (3, "closed")]
