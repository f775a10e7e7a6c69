from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from core.repos.models import Repository
from dashboard.rollups.services import refresh_now
from learnings.agents.models import Loaded
from learnings.signs.guards.models import Guard
from tests.support.sessions import import_session

CHOOSE_JANUARY_AFTER_A_SWAP = """() => addEventListener("htmx:afterSwap", () => setTimeout(() => {
  const month = document.getElementById("month");
  month.value = "2026-01";
  month.dispatchEvent(new Event("change", { bubbles: true }));
}), { once: true })"""


@pytest.fixture
def shop(db):
    repository = Repository.objects.create(name="shop")
    import_session(repository, "january", 10, at="2026-01-01T09:00:00Z")
    import_session(repository, "february", 15, at="2026-02-10T09:00:00Z")
    refresh_now(Repository.objects.all())
    return repository


def test_old_sessions_open_on_their_last_month_and_new_ones_on_the_week(shop, client_as, cli):
    page = client_as("viewer").get("/").text
    assert "the latest month that has some" in page
    assert "Up 50% from $10.00" in page
    assert cli.json("report", "overview")["since"] == "2026-02-01"
    for key, dollars, days_ago in (("now", 3, 6), ("before", 4, 7)):
        import_session(shop, key, dollars, at=timezone.now() - timedelta(days=days_ago))
    total = cli.json("report", "overview")["figures"]["cost_usd"]
    assert total["value"] == 3
    assert total["previous"] == 4


def test_it_counts_the_stops_and_reminders_of_the_period(shop, client_as):
    sign = shop.signs.create(ref="one")
    Guard.objects.create(sign=sign, command="pytest", mode="block")
    for call, (kind, month) in enumerate([("stopped", 1), ("stopped", 2), ("stopped", 2), ("reminded", 2)]):
        sign.hits.create(session_key="s", call=call, kind=kind, at=f"2026-0{month}-10T09:00:00Z")
    assert "2 stops and 1 reminder" in client_as("viewer").get("/?month=2026-02").text


def test_the_chart_puts_a_month_among_its_neighbours(shop, client_as):
    chart = client_as("viewer").get("/?month=2026-02").context["chart"]
    shown, others = (dict(zip(chart.labels, series.values, strict=True)) for series in chart.series)
    assert shown["Feb 2026"] == 15
    assert others["Jan 2026"] == 10
    assert chart.links[chart.labels.index("Jan 2026")] == "/?month=2026-01"


@pytest.mark.parametrize("query", ["since=2000-01-01&until=2000-01-02", "month=2000-01", "month=2099-12"])
def test_the_ends_of_the_calendar_open(shop, client_as, query):
    assert client_as("viewer").get(f"/?{query}").status_code == 200


def test_the_checklist_is_ticked_by_what_arrives_and_then_goes(db, client_as):
    def left_for(role):
        return [step.title for step in client_as(role).get("/").context["steps"] if not step.is_done]

    assert "/connect/" in client_as("admin").get("/").text
    assert "/connect/" not in client_as("viewer").get("/").text
    repository = Repository.objects.create(name="shop")
    assert left_for("viewer") == ["Import your sessions", "Install the hook"]
    import_session(repository, "one", 1)
    Loaded.objects.create(repository=repository, session_key="one")
    assert left_for("admin") == ["Decide on a first sign", "Get the digest"]
    repository.signs.create(ref="one", decided_by="ann")
    assert left_for("admin") == []


def test_a_member_steps_between_months_and_keeps_the_repository(shop, visit):
    Repository.objects.create(name="other")
    refresh_now(Repository.objects.all())
    page = visit("/", "viewer")
    total = page.locator("#total strong")
    page.evaluate(CHOOSE_JANUARY_AFTER_A_SWAP)
    page.get_by_label("Repository").select_option("shop")
    expect(total).to_have_text("$10.00")
    page.get_by_label("Later").click()
    expect(total).to_have_text("$15.00")
    expect(page.get_by_label("Repository")).to_have_value("shop")
