"""A run costs once, by operations or by sessions, and every page gives a project the same cost."""

from decimal import Decimal

import pytest

from claudestep.models import Project, PullRequest
from dashboard.rollups import services
from dashboard.rollups.models import Expense
from tests.claudestep.files import operation, pull_request
from tests.support.sessions import import_session

LATER = "2026-03-20T09:00:00Z"


def merged(*costs):
    return pull_request(1, 1, "merged", [operation(cost) for cost in costs])


@pytest.mark.parametrize("session_first", [False, True])
@pytest.mark.parametrize(
    ("operations", "total", "unknown"),
    [([None], 20, 0), ([0], 20, 0), ([None, 0.5], 20, 0), ([None, 25], 25, 1), ([18], 18, 0)],
)
def test_a_source_with_no_cost_never_hides_one_that_has_it(
    work, report, operations, total, unknown, session_first
):
    repository = work(pull_request(1) if session_first else merged(*operations))
    import_session(repository, "run", 20, at=LATER, headless=True, run_id="500")
    work(merged(*operations))
    spend = report("spend", project="tidy")
    assert spend["cost_usd"] == total
    assert spend["figures"]["cost_usd"]["without_cost"] == unknown
    assert spend["median_merge_usd"] == total


def test_a_run_that_counts_by_its_sessions_takes_only_their_tokens(work, report, client_as):
    import_session(work(merged(0)), "run", 20, headless=True, run_id="500")
    spend = report("spend")
    assert spend["tokens"] == 20_000_000
    assert [row["name"] for row in spend["not_counted"]] == ["Operations counted by their sessions"]
    page = client_as("viewer").get(f"/claudestep/pullrequest/{PullRequest.objects.get().pk}/change/").text
    assert "Its sessions count instead" in page


def test_a_cost_that_is_corrected_to_null_gives_way_to_the_session(work, report):
    import_session(work(merged(18)), "run", 20, at=LATER, headless=True, run_id="500")
    assert report("spend")["cost_usd"] == 18
    work(merged(None))
    assert report("spend")["cost_usd"] == 20


@pytest.mark.parametrize(
    ("operations", "session", "counted"),
    [
        ([operation(None)], {}, 20),
        ([operation(1)], {}, None),
        ([operation(1)], {"pull_request": 1}, None),
        ([operation(1)], {"pull_request": 2}, 20),
        ([operation(1, workflow_run_id=0)], {"pull_request": 1, "run_id": "7"}, None),
        ([operation(1)], {"pull_request": 1, "run_id": "7"}, 20),
    ],
)
def test_a_ci_session_is_kept_apart_only_if_an_operation_with_a_cost_could_be_it(
    work, report, operations, session, counted
):
    repository = work(pull_request(1, operations=operations), pull_request(2))
    import_session(repository, "ci", 20, headless=True, **session)
    assert report("spend")["sessions_usd"] == counted


@pytest.mark.parametrize(("headless", "unknown"), [(True, 0), (False, 1)])
def test_only_a_ci_session_accounts_for_a_pull_request_with_no_operations(work, report, headless, unknown):
    import_session(work(merged()), "one", 20, at=LATER, headless=headless, pull_request=1)
    assert report("spend")["figures"]["cost_usd"]["without_cost"] == unknown


def test_a_project_costs_the_same_everywhere(work, report, cli, api_as, client_as):
    repository = work(merged(40.1))
    import_session(repository, "at-a-desk", 9, at=LATER, pull_request=1)
    import_session(repository, "unrelated", 100)
    cli("budget", "set", "100", "--project", "tidy")
    api, viewer = api_as("viewer"), client_as("viewer")

    assert api.get("/stats?project=tidy").json()["cost_usd"] == 49.1
    assert api.get("/projects").json()["items"][0]["cost_usd"] == 49.1
    assert api.get("/repos/app/pull-requests").json()["items"][0]["cost_usd"] == 49.1
    assert cli.json("stats")["by_source"] == [
        {"name": "metadata", "cost_usd": 40.1},
        {"name": "session", "cost_usd": 9},
    ]
    assert report("spend", project="tidy")["cost_usd"] == Decimal("49.1")
    assert report("spend")["median_merge_usd"] == Decimal("49.1")
    assert report("budgets")["budgets"][0]["cost_usd"] == Decimal("49.1")
    pull = PullRequest.objects.get()
    for path in (
        "/?project=tidy",
        "/repositories/app/",
        "/claudestep/project/",
        "/claudestep/pullrequest/?cost_source__exact=session&o=6",
        f"/claudestep/pullrequest/{pull.pk}/change/",
        f"/claudestep/task/{pull.task_id}/change/",
    ):
        assert "$49.10" in viewer.get(path).text, path
    # The project, its task and its pull request.
    assert viewer.get(pull.project.get_absolute_url()).text.count("$49.10") == 3


def test_a_partly_known_cost_says_so(work, cli, client_as):
    work(merged(5, None))
    page = client_as("viewer").get(Project.objects.get().get_absolute_url()).text
    assert "Known for every pull request" not in page
    assert "Only partly known for 1 pull request" in page
    assert "at least $5.00" in page
    assert "(1 pull request with a partly known cost)" in cli("stats").output


def test_a_rebuild_asked_for_during_a_refresh_is_done(work, report, api_as):
    repository = work(merged(18))
    import_session(repository, "new", 1, at=LATER)
    Expense.objects.update(cost_usd=999)
    admin = api_as("admin")
    services.refresh.work(lambda step: admin.post("/rollups/rebuild"), repository.pk)
    assert not admin.get("/reports/spend").json()["up_to_date"]
    report("spend")
    assert Expense.objects.get(session=None).cost_usd == 18
