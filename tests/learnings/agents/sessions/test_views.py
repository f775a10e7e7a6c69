import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from learnings.agents.models import Session
from tests.learnings.agents.scripts import START, Script

LIST = "/agents/session/"


def test_the_empty_list_shows_the_command_to_copy(client_as):
    page = client_as("viewer").get(LIST).text
    assert "signbook login http://testserver" in page
    assert "data-copy" in page
    assert "Claude Code and Codex" in page


def test_the_first_click_on_cost_lists_the_dearest_first(client_as, store):
    store(Script("dear").reply().reply(), Script("unknown").reply(model="coder"), Script("cheap").reply())
    client = client_as("viewer")
    [link] = re.findall(r'<a href="(\?o=[^"]+)"[^>]*>\s*Cost\s*</a>', client.get(LIST).text)
    listed = client.get(LIST + link).context["cl"].result_list
    assert [session.key for session in listed] == ["dear", "cheap", "unknown"]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("failures=real", "failed"),
        ("failures=none", "clean"),
        ("model=coder", "clean"),
        ("unpriced__exact=1", "clean"),
        ("branch=cart", "failed"),
        ("q=cart", "failed"),
        ("q=7", "failed"),
        ("pull_request=7", "failed"),
    ],
)
def test_filters_narrow_the_list_and_its_totals(client_as, store, query, found):
    failed = Script("failed", branch="cart").mistype_option().add("pr-link", prNumber=7)
    store(failed, Script("clean").reply(model="coder"))
    context = client_as("viewer").get(f"{LIST}?{query}").context
    assert [session.key for session in context["cl"].result_list] == [found]
    assert context["totals"].sessions == 1


def test_a_session_links_to_its_pull_request_on_github(client_as, shop, store):
    shop.url = "https://github.com/team/shop.git"
    shop.save()
    store(Script().add("pr-link", prNumber=7, prRepository="team/shop"))
    page = client_as("viewer").get(Session.objects.get().get_absolute_url()).text
    assert 'href="https://github.com/team/shop/pull/7"' in page


@pytest.mark.parametrize(("days", "period"), [(2, "day"), (200, "week"), (900, "month")])
def test_the_chart_covers_every_session(client_as, store, days, period):
    store(Script("old", start=START - timedelta(days=days)).reply(), Script("new").reply())
    context = client_as("viewer").get(LIST).context
    assert context["cost_chart"].description == f"Cost by {period}"
    assert sum(context["cost_chart"].series[0].values) == context["totals"].cost_usd


def test_text_from_a_transcript_stays_text(client_as, store):
    markup = "<img/src=x>"
    script = Script(markup, branch=markup).reply(model=markup).bash(markup, "This command requires approval")
    store(script.bash(f"run --{markup}", f"Exit code 1\nunknown flag: --{markup}").bash("run"))
    for url in (LIST, Session.objects.get().get_absolute_url(), "/blocks/"):
        page = client_as("admin").get(url).text
        assert markup not in page
        assert "&lt;img/src=x&gt;" in page


def test_pages_take_the_same_number_of_queries_at_any_size(client_as, store):
    client, counts = client_as("viewer"), []
    for size in (1, 6):
        for number in range(size):
            script = Script(f"{size}-{number}").bash(f"tool{number}", "This command requires approval")
            for _ in range(size):
                script.mistype_option()
            store(script)
        urls = (LIST, Session.objects.latest("pk").get_absolute_url(), "/blocks/")
        with CaptureQueriesContext(connection) as queries:
            assert {client.get(url).status_code for url in urls} == {200}
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_session_shows_its_cost_and_its_failures_in_order_with_their_fixes(visit, store):
    script = Script().mistype_option().bash("grep x a", "Exit code 1")
    store(script.bash("jq . a.json", "Exit code 127\nbash: jq: command not found"))
    page = visit(LIST, "viewer")
    page.get_by_role("link", name="main", exact=True).click()
    expect(page.get_by_role("row", name="claude-sonnet-4-5")).to_contain_text("$0.02")
    expect(page.locator("#failures li")).to_contain_text(
        ["Replaced --owner with --ownerId", "No retry was matched"]
    )
    page.get_by_role("link", name="1 ignored").click()
    expect(page.locator("#failures li")).to_contain_text(["A probe found nothing"])
