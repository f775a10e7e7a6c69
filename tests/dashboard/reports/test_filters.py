import re
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from core.errors import Refused
from dashboard.reports.filters import Filters
from tests.claudestep.files import operation, pull_request
from tests.dashboard.reports.test_views import MARCH, two_repositories
from tests.support.browser import late_reply


def test_last_month_is_the_calendar_month_before_this_one():
    last_day = timezone.localdate().replace(day=1) - timedelta(days=1)
    period = Filters.read({"month": "last"}).period
    assert period.since == last_day.replace(day=1)
    assert period.until == last_day


def test_a_month_is_compared_with_the_whole_month_before(work, cli):
    days = {"2025-12-31": 1, "2026-01-01": 2, "2026-01-31": 4, "2026-02-28": 8, "2026-03-01": 16}
    spent = [operation(cost, run=cost, created_at=f"{day}T12:00:00Z") for day, cost in days.items()]
    work(pull_request(1, 1, "merged", spent))
    february = cli.json("report", "spend", "--month", "2026-02")
    assert february["figures"]["cost_usd"]["value"] == 8
    assert february["figures"]["cost_usd"]["previous"] == 6
    assert sum(row["before_usd"] or 0 for row in february["tables"]["over_time"]) == 6


@pytest.mark.parametrize(
    ("values", "cause"),
    [({"month": "2026-13"}, "such as 2026-02"), ({"month": "last", "days": 7}, "Leave one out")],
)
def test_a_month_that_cannot_be_used_is_explained(values, cause):
    with pytest.raises(Refused, match=cause):
        _ = Filters.read(values).period


def test_the_form_keeps_typed_dates_and_drops_another_repositorys_project(work, visit):
    two_repositories(work)
    page = visit("/reports/?month=last", "viewer")
    page.get_by_label("From").fill("2026-03-01")
    page.get_by_label("To", exact=True).fill("2026-03-31")
    page.locator("#filter-project").select_option("tidy")
    expect(page).to_have_url(re.compile(rf"\?{MARCH}&project=tidy$"))

    with late_reply():
        with page.expect_request("**/reports/**"):
            page.locator("#filter-repo").select_option("vault")
        page.get_by_label("From").fill("2026-02-02")
    expect(page).to_have_url(re.compile(rf"\?{MARCH}&repo=vault$"))
    expect(page.get_by_role("link", name="Total spend")).to_contain_text("$4.00")
    expect(page.get_by_label("From")).to_have_value("2026-02-02")

    page.get_by_role("link", name="Last month").click()
    expect(page).to_have_url(re.compile(r"month=last"))
    expect(page.get_by_label("From")).to_have_value(str(Filters(month="last").period.since))
