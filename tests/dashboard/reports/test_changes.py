import html
import json
import re
from decimal import Decimal

import pytest
from django.contrib.auth.models import Group

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Team
from core.repos.models import Repository
from dashboard.reports.catalogue import open_report
from dashboard.reports.filters import Filters
from learnings.agents.models import Session
from learnings.agents.protocol import Agent
from tests.dashboard.reports.test_pages import column
from tests.dashboard.reports.test_views import MARCH, text_of
from tests.support.changes import Timeline


@pytest.fixture
def busy(timeline):
    timeline.pull(1, "early", -100, merged=12)
    timeline.pull(2, "cheap", 5, merged=30)
    timeline.pull(3, "by-hand", 5, merged=30)
    timeline.pull(4, "dropped", 5, closed=30)
    timeline.pull(5, "going", 5)
    timeline.session("february", (-72, "early", 64))
    timeline.session("a", (9, "trunk", 1), (10, "early", 2), (13, "early", 4))
    timeline.session("b", (9, "cheap", 8), (10, "dropped", 16), (11, "going", 19))
    timeline.session("c", (9, "cheap", 1), model="self-hosted")


def test_merged_open_abandoned_and_untied_cost_add_up_to_the_sessions(busy, report):
    changes = report("changes")
    assert changes["sessions_usd"] == report("spend")["sessions_usd"] == 50
    assert column(changes["by_tie"], "tie", "cost_usd") == [
        ("merged", 10),
        ("open", 19),
        ("abandoned", 16),
        ("shared", 1),
        ("late", 4),
    ]
    assert changes["untied_share"] == Decimal("0.1")


def test_a_merged_change_costs_all_its_sessions_and_one_with_none_is_left_out(busy, report):
    changes = report("changes")
    assert column(changes["merged"], "number", "cost_usd", "sessions") == [(1, 66, 2), (2, 8, 2)]
    assert changes["median_merge_usd"] == 37
    assert changes["figures"]["median_merge_usd"]["without_cost"] == 1
    assert report("changes", since="2026-02-01", until="2026-02-28")["merged"] == []


@pytest.mark.parametrize(
    ("since", "until"),
    [("2026-02-01", "2026-03-01"), ("2026-03-02", "2026-03-02"), ("2026-03-03", "2026-04-30")],
)
def test_the_stored_costs_of_pull_requests_equal_those_from_single_rows(busy, report, settings, since, until):
    settings.TIME_ZONE = "America/Los_Angeles"  # There, the pull requests open and end a day earlier.
    stored = report("changes", since=since, until=until)
    # This filter leaves no session out, but has pull requests added up from their expenses.
    from_rows = report("changes", since=since, until=until, agent="claude")
    for key in ("merged", "open", "abandoned", "median_merge_usd", "mean_merge_usd", "merges"):
        assert stored[key] == from_rows[key], key


def test_the_rankings_follow_a_late_merge_and_work_that_passes_to_another_pull_request(timeline, report):
    def listed(key):
        return column(report("changes")[key], "number", "cost_usd")

    timeline.pull(2, "fix", 400)
    timeline.session("a", (9, "fix", 1))
    assert listed("open") == [(2, 1)]
    timeline.pull(2, "fix", 400, merged=500)
    assert listed("open") == []
    assert listed("merged") == [(2, 1)]
    timeline.pull(1, "fix", 5, closed=30)
    assert listed("abandoned") == [(1, 1)]
    assert report("changes")["merges"] is None


@pytest.mark.parametrize("key", ["merged", "by_branch"])
def test_the_pages_of_a_table_are_its_export_in_parts(busy, report, monkeypatch, key):
    report("changes")  # It adds up the rollups.
    monkeypatch.setattr("dashboard.reports.base.KEYS_PER_QUERY", 2)
    march = Filters(since="2026-03-01", until="2026-03-31")
    rows = open_report("changes", COMMAND_LINE, march).table(key).rows
    whole = list(rows)
    costs = [row["cost_usd"] for row in whole]
    assert len(rows) == len(whole) > 1
    assert costs == sorted(costs, reverse=True)
    assert rows[:1] + rows[1:100] + rows[100:200] == whole


def test_every_amount_leads_to_rows_that_add_up_to_it(busy, report, client_as):
    report("changes")
    member = client_as("viewer")
    page = member.get(f"/reports/changes/?{MARCH}").text
    amounts = set(
        re.findall(r'href="(/reports/changes/entries/[^"]*)">(?:<span.*?<strong>)?\$([\d.]+)<', page)
    )
    assert len(amounts) > 15
    for link, amount in amounts:
        rows = json.loads(text_of(member.get(html.unescape(link) + "&format=json")))
        assert sum(row["cost_usd"] or 0 for row in rows) == float(amount), link


@pytest.mark.parametrize("narrowing", [{"agent": "codex"}, {"team": "payments"}, {"repo": "other"}])
def test_a_filter_narrows_the_figures_and_every_table(busy, report, narrowing):
    other = Timeline(Repository.objects.create(name="other", url="/other.git", sync_minutes=0))
    other.pull(1, "early", 5, merged=12)
    other.session("d", (9, "early", 3), agent=Agent.CODEX)
    Session.objects.filter(key="d").update(
        team=Team.objects.create(group=Group.objects.create(name="payments"))
    )
    changes = report("changes", **narrowing)
    assert changes["sessions_usd"] == changes["mean_merge_usd"] == 3
    assert column(changes["merged"], "repository", "cost_usd") == [("other", 3)]
    assert column(changes["by_branch"], "repository", "cost_usd") == [("other", 3)]


def test_a_sessions_page_lists_the_changes_that_it_went_into(busy, report, client_as):
    report("changes")
    member = client_as("viewer")
    page = member.get(Session.objects.get(key="a").get_absolute_url()).text
    ((link, amount),) = re.findall(r'href="([^"]*)">#\d+ Change \d</a>.*?\$([\d.]+)', page)
    assert amount == "2.00"
    assert "$66.00" in member.get(html.unescape(link)).text


def test_without_a_connection_cost_is_reported_by_branch(timeline, cli, client_as):
    timeline.session("a", (9, "trunk", 1), (10, "fix", 2))
    timeline.session("b", (9, "fix", 4))
    rows = cli.json("report", "changes", "by_branch", "--month=2026-03")
    assert column(rows, "name", "cost_usd", "sessions") == [("fix", 6, 2), ("trunk", 1, 1)]
    assert "app (no GitHub connection)" in client_as("viewer").get(f"/reports/changes/?{MARCH}").text
