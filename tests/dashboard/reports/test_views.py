import csv
import html
import io
import json
import re
from pathlib import Path

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from core.accounts.actors import COMMAND_LINE
from core.repos.models import Repository
from dashboard.budgets.services import set_budget
from dashboard.reports.catalogue import REPORTS, open_report
from dashboard.reports.filters import Filters
from dashboard.rollups.services import refresh_now
from tests.claudestep.files import operation, pull_request
from tests.support.sessions import import_session

MARCH = "since=2026-03-01&until=2026-03-31"


def two_repositories(work):
    work(
        pull_request(1, 1, "closed", [operation(1)]),
        pull_request(2, 1, "merged", [operation(2, model="opus")]),
    )
    other = [pull_request(3, 1, "merged", [operation(4, model="vault-model")]), pull_request(4, 2)]
    work(*(pull | {"reviewer": "vault-reviewer"} for pull in other), repo="vault", project="vault-project")


def every_table():
    for name in REPORTS:
        for key in open_report(name, COMMAND_LINE, Filters()).tables:
            yield f"/reports/{name}/{key}"


def text_of(response):
    assert response.status_code == 200, response.request
    return response.getvalue().decode("utf-8-sig")


def test_the_page_the_export_the_api_and_the_command_agree(work, client_as, api_as, cli):
    two_repositories(work)
    # The command acts as an admin, and Coverage names people only to admins.
    member, api, options = client_as("admin"), api_as("admin"), ["--since=2026-03-01", "--until=2026-03-31"]
    for name in REPORTS:
        assert api.get(f"/reports/{name}?{MARCH}").json() == cli.json("report", name, *options)
        assert REPORTS[name].title in cli("report", name, *options).stdout
    for path in every_table():
        rows = api.get(f"{path}?{MARCH}").json()["items"]
        assert json.loads(text_of(member.get(f"{path}/?{MARCH}&format=json"))) == rows
        assert cli.json("report", *path.split("/")[2:], *options) == rows
        assert len(
            list(csv.DictReader(io.StringIO(text_of(member.get(f"{path}/?{MARCH}&format=csv")))))
        ) == len(rows)
    assert (
        api.get(f"/reports/spend?{MARCH}").json()["figures"]["cost_usd"]["value"]
        == cli.json("stats")["cost_usd"]
        == 7
    )
    assert "<strong>$7.00</strong>" in member.get(f"/reports/spend/?{MARCH}").text


def test_every_amount_drills_down_to_rows_that_add_up_to_it(work, client_as, cli):
    two_repositories(work)
    import_session(Repository.objects.get(name="app"), "linked", 8, pull_request=2)
    import_session(Repository.objects.get(name="app"), "ci", 16, headless=True)
    cli("rebuild-rollups")
    member, amounts = client_as("viewer"), set()
    for by in ("repository", "project", "model", "type", "reviewer"):
        page = member.get(f"/reports/spend/?{MARCH}&by={by}").text
        amounts.update(
            re.findall(r'href="(/reports/spend/entries/[^"]*)">(?:<span.*?<strong>)?\$([\d.]+)<', page)
        )
    assert len(amounts) > 30
    for link, amount in amounts:
        rows = json.loads(text_of(member.get(html.unescape(link) + "&format=json")))
        assert sum(row["cost_usd"] or 0 for row in rows) == float(amount), link


def test_a_hidden_repository_is_in_no_report_table_or_total(work, client_as, api_as):
    two_repositories(work)
    set_budget("123.45", by=COMMAND_LINE)
    set_budget("50", repo="vault", by=COMMAND_LINE)
    Repository.objects.filter(name="vault").update(restricted=True)
    member = client_as("reviewer")
    for path in [*(f"/reports/{name}" for name in REPORTS), *every_table()]:
        assert not re.search(r"vault|123\.45", text_of(member.get(f"{path}/?{MARCH}"))), path
    assert api_as("viewer").get(f"/reports/spend?{MARCH}").json()["figures"]["cost_usd"]["value"] == 3
    for query in ("repo=vault", "project=vault-project"):
        assert member.get(f"/reports/spend/?{query}").status_code == 404


def test_names_stay_text_in_pages_and_csv(work, client_as):
    work(pull_request(1, 1, "merged", [operation(model="=1+<script>x</script>")], reviewer="@SUM(A1)"))
    member = client_as("viewer")
    assert "<script>x" not in member.get(f"/reports/spend/?{MARCH}&by=model").text
    (row,) = csv.DictReader(io.StringIO(text_of(member.get(f"/reports/spend/entries/?{MARCH}&format=csv"))))
    assert (row["model"], row["reviewer"], row["cost_usd"]) == ("'=1+<script>x</script>", "'@sum(a1)", "0.25")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("since=soon", "The filter since cannot be used"),
        ("until=9999-12-31", "The filter until cannot be used"),
        ("days=0", "The filter days cannot be used"),
        ("model=%00", "The filter model cannot be used"),
        ("since=2026-03-02&until=2026-03-01", "after its end"),
    ],
)
def test_a_bad_filter_is_named(client_as, api_as, query, cause):
    page = client_as("viewer").get(f"/reports/spend/?{query}")
    assert (page.status_code, api_as("viewer").get(f"/reports/spend?{query}").status_code) == (422, 422)
    assert cause in page.text


def test_every_report_opens_before_anything_is_connected(client_as):
    member = client_as("viewer")
    assert all(member.get(f"/reports/{name}/").status_code == 200 for name in REPORTS)


def test_the_number_of_queries_does_not_grow_with_the_data(work, client_as):
    member = client_as("admin")

    def grow_and_count(repo, projects):
        for project in projects:
            pulls = [
                pull_request(n, n, state, [operation(n, model=project)])
                for n, state in enumerate(["merged", "open"] * 3, 1)
            ]
            work(*pulls, repo=repo, project=project)
            set_budget("9", repo=repo, project=project, by=COMMAND_LINE)
        counts = {}
        for path in [*REPORTS, "spend/entries", "delivery/pull_requests", "spend/by_project"]:
            with CaptureQueriesContext(connection) as queries:
                text_of(member.get(f"/reports/{path}/?{MARCH}"))
            counts[path] = len(queries)
        return counts

    few = grow_and_count("app", ["one", "two"])
    assert grow_and_count("api", ["three", "four"]) == few
    assert max(few.values()) < 30


def test_filtering_drilling_down_and_exporting_in_a_browser(work, visit):
    two_repositories(work)
    page = visit(f"/reports/?{MARCH}", "viewer")
    total = page.get_by_role("link", name="Total spend")
    expect(total).to_contain_text("$7.00")

    page.locator("#filter-repo").select_option("app")
    expect(total).to_contain_text("$3.00")
    expect(page).to_have_url(re.compile(rf"/reports/spend/\?{MARCH}&repo=app$"))
    page.get_by_label("To", exact=True).fill("2026-03-04")
    page.get_by_role("button", name="Show").click()
    expect(page).to_have_url(re.compile(r"until=2026-03-04&repo=app$"))
    page.get_by_role("link", name="Model", exact=True).click()
    expect(page.locator("#breakdown tbody tr").first).to_contain_text("opus")
    page.reload()
    expect(page.locator("#filter-repo")).to_have_value("app")

    page.locator("#over_time canvas").scroll_into_view_if_needed()
    bar = page.evaluate(
        "Chart.getChart(document.querySelector('canvas')).getDatasetMeta(0).data[1].getCenterPoint()"
    )
    page.locator("#over_time canvas").click(position=bar)
    expect(page).to_have_url(re.compile(r"/entries/\?since=2026-03-02&until=2026-03-02&repo=app$"))
    expect(page.locator("tbody tr")).to_have_count(2)

    page.go_back()
    page.get_by_role("link", name="Abandoned $1.00").click()
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="as CSV").click()
    rows = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert [(row["number"], row["cost_usd"]) for row in rows] == [("1", "1")]


def test_a_team_with_only_sessions_sees_no_empty_tab_tile_filter_or_column(client_as):
    repository = Repository.objects.create(name="solo")
    import_session(repository, "one", 3, at=timezone.now())
    refresh_now(Repository.objects.all())
    viewer = client_as("viewer")
    of_pull_requests = ["/reports/delivery/", ">Abandoned</th>", "by=reviewer", "90th percentile</span>"]
    page = viewer.get("/reports/spend/").text
    assert [part for part in [*of_pull_requests, "filter-project"] if part in page] == []
    assert "100% of the total" not in page
    assert "<dt>Retries and refinement" not in page
    of_a_cause = viewer.get("/reports/spend/entries/?cause=new_context").text
    assert ">New context</th>" in of_a_cause
    assert ">Type</th>" not in of_a_cause
    assert viewer.get("/reports/delivery/").status_code == 200
    repository.projects.create(name="tidy")
    page = viewer.get("/reports/spend/").text
    assert "/reports/delivery/" in page
    assert "filter-project" in page


def test_the_command_leaves_out_what_the_page_does(remote, connect, cli):
    repository = connect(remote)
    assert "over_time" not in cli("report", "spend").stdout
    import_session(repository, "a", 2)
    printed = cli("report", "spend", "--month=2026-03").stdout
    assert "(by_model)" in printed
    for absent in ("PR operations", "Lower bounds", "by_project", "by_reviewer"):
        assert absent not in printed


def test_the_command_shows_the_latest_days_and_how_to_see_all(remote, connect, cli):
    repository = connect(remote)
    for day in range(10, 30):
        import_session(repository, f"on-{day}", 1, at=f"2026-03-{day}T09:00:00Z")
    printed = cli("report", "spend", "--month=2026-03").stdout
    assert "29 Mar 2026" in printed
    assert "14 Mar 2026" not in printed
    assert "That is 15 of 31 rows. To see all, add over_time to the command." in printed
