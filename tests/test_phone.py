"""At a phone's width, nothing that matters is off the screen."""

import pytest
from playwright.sync_api import expect

from core.repos.models import Repository
from dashboard.rollups.services import refresh_now
from learnings.signs.models import Sign

BEYOND_THE_EDGE = """[...document.querySelectorAll(".sb-table td, .sb-progress")]
    .filter((one) => one.getBoundingClientRect().right > innerWidth - 16)
    .map((one) => one.textContent)"""
DRAWN_LABELS = """Chart.getChart(document.querySelector("#attempts canvas"))
    .scales.y.ticks.map((one) => one.label)"""


@pytest.fixture
def phone(page, visit, load_demo):
    load_demo()
    refresh_now(Repository.objects.all())
    page.set_viewport_size({"width": 390, "height": 700})
    return visit


def test_tables_charts_and_the_queues_buttons_fit(phone):
    for report in ("spend", "spend/entries", "changes", "budgets", "delivery"):
        page = phone(f"/reports/{report}/")
        expect(page.locator(".sb-table.stacked").first).to_be_attached()
        assert page.evaluate(BEYOND_THE_EDGE) == [], report
    assert page.evaluate(DRAWN_LABELS) == ["1", "2", "3", "4 or more"]

    page = phone(f"/review/?sign={Sign.objects.waiting().first().pk}")
    page.locator(".sq-sign > :last-child").scroll_into_view_if_needed()
    expect(page.locator(".sq-sign h2.sb-title")).not_to_be_in_viewport()
    expect(page.get_by_role("button", name="Skip")).to_be_in_viewport()
