from datetime import date
from decimal import Decimal

import pytest

from claudestep.formats.names import METADATA_BRANCH
from claudestep.models import Project, PullRequest
from core.repos.models import Repository
from dashboard.projects.queries import spend_by_week
from dashboard.rollups.services import refresh_now
from tests.claudestep.files import metadata, operation, pull_request
from tests.support.repeating import built_once

SUNDAY_NIGHT = "2026-03-08T23:30:00Z"
TIDY = metadata(
    pull_request(1, state="closed", operations=[operation(0.1)]),
    pull_request(
        2, state="merged", operations=[operation(0.2, model="claude-opus-4", created_at=SUNDAY_NIGHT)]
    ),
    pull_request(3, task=2, title="<script>alert(1)</script>"),
)


def add_project(remote, connect, text):
    remote.push({"projects/tidy.json": text}, METADATA_BRANCH)
    connect(remote)
    refresh_now(Repository.objects.all())
    return Project.objects.get()


@pytest.fixture
@built_once
def tidy(remote, connect):
    return add_project(remote, connect, TIDY)


def test_the_command_and_the_api_give_the_same_figures(tidy, cli, api_as):
    figures = cli.json("stats", "--repo", "app")
    assert figures == api_as("viewer").get("/stats?repo=app&project=tidy").json()
    assert (figures["cost_usd"], figures["tokens_input"]) == (0.3, 2000)
    assert figures["tasks"] == {"total": 2, "completed": 1, "in_progress": 1, "pending": 0}
    assert figures["pull_requests"] == {
        "open": 1,
        "merged": 1,
        "closed": 1,
        "without_cost": 1,
        "partly_known": 0,
        "retries": 1,
        "orphans": 0,
    }
    assert figures["by_model"][0] == {"name": "claude-opus-4", "cost_usd": 0.2}
    assert "$0.30 (1 pull request with no known cost)" in cli("stats").output


def test_a_period_includes_both_its_days(tidy, cli):
    assert cli.json("stats", "--since", "2026-03-08", "--until", "2026-03-08")["cost_usd"] == 0.2
    assert cli.json("stats", "--since", "2026-03-09")["cost_usd"] is None


def test_an_unknown_project_is_named(tidy, cli):
    assert "no project called neat" in cli("stats", "--project", "neat", exits=1).refusal


def test_weeks_follow_the_time_zone(tidy, settings):
    def spend():
        refresh_now(Repository.objects.all())
        weeks = spend_by_week(tidy, weeks=2000)
        return {week.monday: sum(week.spend.values()) for week in weeks if week.spend}

    assert spend() == {date(2026, 3, 2): Decimal("0.3")}
    settings.TIME_ZONE = "Europe/Berlin"
    assert spend() == {date(2026, 3, 2): Decimal("0.1"), date(2026, 3, 9): Decimal("0.2")}


def test_the_api_lists_projects_tasks_and_pull_requests(tidy, api_as):
    api = api_as("agent")
    [project] = api.get("/projects").json()["items"]
    assert (project["repository"], project["completed"], project["cost_usd"]) == ("app", 1, 0.3)
    [task] = api.get("/repos/app/tasks?status=completed").json()["items"]
    [pull] = api.get("/repos/app/pull-requests?state=merged").json()["items"]
    assert (pull["task_index"], pull["attempt"]) == (task["index"], 2)
    assert [(found["source"], found["cost_usd"]) for found in pull["operations"]] == [("metadata", 0.2)]


def test_a_hidden_repository_adds_nothing_to_the_totals(tidy, api_as):
    tidy.repository.restricted = True
    tidy.repository.save()
    assert api_as("viewer").get("/stats").json()["cost_usd"] is None


def test_the_project_page_shows_progress_cost_and_its_source(tidy, client_as):
    page = client_as("viewer").get(tidy.get_absolute_url()).text
    for part in ("1 of 2", "$0.30", "Not known for 1 pull request", "Metadata branch", "attempt 2", "stale"):
        assert part in page
    assert "<script>alert" not in page


def test_the_project_page_takes_few_queries_at_any_size(
    remote, connect, client_as, django_assert_max_num_queries
):
    pulls = (pull_request(n, task=n, operations=[operation()]) for n in range(1, 40))
    project = add_project(remote, connect, metadata(*pulls, tasks=[f"Task {n}" for n in range(40)]))
    client = client_as("viewer")
    with django_assert_max_num_queries(25):
        assert client.get(project.get_absolute_url()).status_code == 200


@pytest.mark.parametrize("model", ["project", "task", "pullrequest", "operation"])
def test_every_list_can_be_searched(tidy, client_as, model):
    client = client_as("viewer")
    assert client.get(f"/claudestep/{model}/?q=tidy").context["cl"].result_count
    assert client.get(f"/claudestep/{model}/?q=nothing").context["cl"].result_count == 0


def test_a_projects_pull_requests_are_one_click_away(tidy, client_as):
    listed = client_as("viewer").get(f"/claudestep/pullrequest/?project__id__exact={tidy.pk}").context["cl"]
    assert listed.result_count == PullRequest.objects.count()


def test_check_reads_metadata_and_names_the_line_of_damage(cli, tmp_path):
    file = tmp_path / "anything"
    file.write_text(TIDY)
    report = cli.json("check", file)
    assert [(item["pr_number"], item["cost_usd"]) for item in report["items"]] == [
        (1, 0.1),
        (2, 0.2),
        (3, None),
    ]
    file.write_text(TIDY.replace('"closed"', "closed"))
    report = cli.json("check", file, exits=1)
    assert "closed" in TIDY.splitlines()[report["problems"][0]["line"] - 1]
