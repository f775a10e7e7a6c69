import html
import re

from core.accounts.actors import COMMAND_LINE
from dashboard.budgets.services import set_budget
from dashboard.reports.catalogue import open_report
from dashboard.reports.filters import Filters
from tests.claudestep.files import operation, pull_request
from tests.dashboard.reports.test_pages import column
from tests.dashboard.reports.test_views import MARCH, two_repositories
from tests.support.sessions import import_session


def test_each_project_is_split_by_model_with_the_dearest_first(work, report):
    work(pull_request(1, 1, "merged", [operation(3, model="haiku"), operation(4, run=2, model="opus")]))
    work(pull_request(2, 1, "merged", [operation(5, run=3, model="opus")]), project="other")
    rows = report("spend")["by_project_and_model"]
    assert column(rows, "name", "model", "cost_usd") == [
        ("tidy", "opus", 4),
        ("tidy", "haiku", 3),
        ("other", "opus", 5),
    ]


def test_the_period_before_is_a_level_line_that_is_never_drawn_alone(work):
    work(pull_request(1, 1, "merged", [operation(31)]))
    chart = open_report("spend", COMMAND_LINE, Filters(month="2026-04")).charts()["over_time"]
    assert chart.series[-1].name == "Period before (March 2026), per day"
    assert set(chart.series[-1].values) == {1}
    assert chart.is_empty


def test_lower_bounds_are_counted_and_listed(work, cli, client_as):
    repository = work(pull_request(1, 1, "merged", [operation(1)]))
    import_session(repository, "whole", 2)
    import_session(repository, "cut", 4, pull_request=1, finished=False)
    for name in ("spend", "budgets"):
        assert cli.json("report", name, "--month=2026-03")["figures"]["cost_usd"]["lower_bounds"] == 1
    member = client_as("viewer")
    link = re.search(r'href="([^"]*)">Includes 1 lower bound', member.get(f"/reports/spend/?{MARCH}").text)
    rows = member.get(html.unescape(link[1])).text
    assert "at least $4.00" in rows
    assert "$2.00" not in rows
    assert "at least $5.00" in member.get("/claudestep/pullrequest/").text


def test_a_count_of_budgets_lists_only_those_budgets(work, client_as):
    two_repositories(work)
    set_budget("3", repo="app", by=COMMAND_LINE)
    set_budget("100", repo="vault", by=COMMAND_LINE)
    figures = open_report("budgets", COMMAND_LINE, Filters(month="2026-03")).figures()
    reached, heading_over = (client_as("viewer").get(f"{one.link}&format=json") for one in figures[2:])
    assert re.findall(rb'"name": "(\w+)"', reached.getvalue()) == [b"app"]
    assert heading_over.getvalue().count(b'"name"') == figures[3].value


def test_the_first_click_on_cost_puts_the_dearest_first_and_the_unknown_last(work, client_as):
    work(
        pull_request(1, 1, "merged", [operation(1)]),
        pull_request(2, 2),
        pull_request(3, 3, "open", [operation(5, run=2)]),
    )
    member = client_as("viewer")
    link = re.search(r'href="([^"]*)">\s*Cost\s*<', member.get("/claudestep/pullrequest/").text)[1]
    listed = member.get(f"/claudestep/pullrequest/{html.unescape(link)}").context["cl"].result_list
    assert [pull.number for pull in listed] == [3, 1, 2]
