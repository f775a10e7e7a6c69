import json
from datetime import date, timedelta
from decimal import Decimal

import pytest
from playwright.sync_api import expect

from learnings.agents.explain.sessions import long_sessions
from learnings.agents.models import Session
from learnings.recorder.models import Pattern
from tests.learnings.agents.cost.test_causes import call
from tests.learnings.agents.scripts import START, TOKEN, Script

WHY = (
    "Rereading context drove it, with 97% of the cost: "
    "63 calls at a mean context of 143,000 tokens, compacted once."
)


@pytest.fixture
def dear(store):
    script = Script(branch="cart").add("pr-link", prNumber=12).mistype_option()
    for _ in range(60):
        call(script, 0, 150_000)
    store(call(script.add("system", subtype="compact_boundary"), 20_000, after=20), Script("short").reply())
    return Session.objects.get(key="s1")


def test_a_sessions_page_says_why_and_its_chart_leads_to_the_call(visit, dear):
    page = visit(dear.get_absolute_url(), "viewer")
    assert page.get_by_role("heading", name="cart #12, 2 Mar 2026 10:00").is_visible()
    assert page.get_by_text(WHY).is_visible()
    chart = page.locator("canvas").first
    page.wait_for_load_state("networkidle")
    marks = chart.evaluate(
        "c => Chart.getChart(c).data.datasets.slice(1).map(one => [one.label, one.data.findIndex(Boolean)])"
    )
    assert dict(marks) == {"Failure": 0, "Compacted": 62, "After a pause": 62}
    chart.click()
    assert "150,000" in page.locator("tr:target").inner_text()


def test_the_api_and_the_commands_say_the_same(api_as, cli, dear):
    api, explained = api_as("viewer"), json.loads(cli("explain", "s1", "--json").stdout)
    detail = api.get("/repos/shop/sessions/s1").json()
    assert detail["why"] == explained["why"] == WHY
    assert [row["name"] for row in detail["by_cause"]] == [row["name"] for row in explained["by_cause"]]
    calls = api.get("/repos/shop/sessions/s1/calls").json()["items"]
    assert sum(Decimal(str(one["cost_usd"])) for one in calls) == dear.cost_usd
    listed = json.loads(cli("sessions", "--by", "cause", "--json").stdout)
    assert sum(Decimal(str(row["cost_usd"])) for row in listed["by_cause"]) == Decimal(
        str(listed["cost_usd"])
    )
    by_cause = api.get("/sessions/cost?by=cause&long=true").json()["items"]
    assert sum(Decimal(str(row["cost_usd"])) for row in by_cause) == dear.cost_usd


def test_long_sessions_are_those_of_the_days(dear):
    assert list(long_sessions([dear.repository_id], START.date(), START.date())) == [dear]
    assert not long_sessions([dear.repository_id], START.date() + timedelta(days=1), date(2026, 4, 1))


def test_a_cause_in_spend_leads_to_its_sessions(client_as, cli, dear):
    cli("report", "spend")
    page = client_as("viewer").get("/reports/spend/entries/?month=2026-03&cause=rereading").text
    assert "Session cart #12" in page
    assert "Session main" not in page


def test_the_dearest_pattern_comes_first_and_its_cost_leads_to_its_failures(visit, store):
    common = [Script(name).mistype_option() for name in "ab"]
    dearer = Script("c").bash("jq . a", "Exit code 127\nbash: jq: command not found").reply(output=100_000)
    store(*common, dearer)
    page = visit("/patterns/", "viewer")
    page.get_by_role("link", name="List the dearest first").click()
    page.wait_for_url("**/?o=*")
    page.locator("#result_list tbody tr").first.get_by_role("link", name="$1.50").click()
    expect(page.get_by_text("Bash jq . a")).to_be_visible()


def test_failures_are_listed_only_where_the_caller_may_look(api_as, client_as, cli, store, shop):
    store(Script().mistype_option())
    pattern = Pattern.objects.get().pk
    assert api_as("viewer").get(f"/failures?pattern={pattern}").json()["items"][0]["session"] == "s1"
    other = type(shop).objects.create(name="other", url="https://git.example.com/team/other.git")
    assert api_as("agent", [other]).get(f"/failures?pattern={pattern}").status_code == 404
    assert "Name the repository" in cli("failures", "--sign", "x", exits=1).exception.args[0]


def test_a_title_is_sent_only_when_asked_and_can_be_taken_back(cli, api_as, shop, folder):
    script = Script().reply().add("ai-title", aiTitle="Plan the walrus merger")
    file = script.save(folder)
    assert "walrus" not in cli("import", file, "--repo", "shop", "--dry-run").stdout
    cli("import", file, "--repo", "shop", "--titles", "--person", "kim", exits=2)
    cli("import", file, "--repo", "shop", "--titles")
    assert Session.objects.get().title == "Plan the walrus merger"
    script.add("custom-title", customTitle=f"Use {TOKEN}").add("ai-title", aiTitle="Later").save(folder)
    cli("import", file, "--repo", "shop", "--titles")
    title = Session.objects.get().title
    assert title.startswith("Use ")
    assert TOKEN not in title
    assert api_as("reviewer").delete("/repos/shop/sessions/s1/title").status_code == 403
    api_as("admin").delete("/repos/shop/sessions/s1/title")
    assert Session.objects.get().title == ""
