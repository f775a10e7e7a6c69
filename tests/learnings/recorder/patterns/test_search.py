from datetime import timedelta

import pytest
from django.utils import timezone

from learnings.recorder.patterns import curation

A, B, UNREAD = "KeyError: 'a'", "KeyError: 'b'", "File has not been read yet."
DAY = 24 * 60


def titles(response):
    return [pattern.title for pattern in response.context["cl"].result_list]


@pytest.fixture
def busy(agent):
    for _ in range(3):
        agent.fail(A, session_id="one", minutes_ago=5 * DAY)
    agent.fail(B, session_id="one", minutes_ago=5 * DAY)
    agent.fail(B, session_id="two")
    return agent


def test_the_page_ranks_by_sessions_and_the_api_when_asked(busy, client_as, api_as):
    assert titles(client_as("viewer").get("/patterns/")) == [B, A]
    assert titles(client_as("reviewer").get("/patterns/?q=&state=&since=&order=failures")) == [A, B]
    api = api_as("viewer")
    for route in ("/repos/app/patterns?scope=project", "/repos/app/patterns?scope=cross-project"):
        assert [row["sessions"] for row in api.get(route).json()["patterns"]] == [1, 2]
        assert [row["sessions"] for row in api.get(f"{route}&order=sessions").json()["patterns"]] == [2, 1]


def test_a_range_of_days_counts_only_its_failures(busy, client_as, api_as, cli):
    today = timezone.localdate()
    earlier = today - timedelta(days=2)
    assert titles(client_as("viewer").get(f"/patterns/?until={earlier}")) == [A, B]
    api = api_as("viewer")
    [row] = api.get(f"/patterns?since={earlier}&until={today}").json()["items"]
    assert row["occurrences"] == 1
    assert row["sessions"] == 1
    [row] = cli.json("patterns", "list", "--repo", "app", "--since", earlier)["patterns"]
    assert row["pattern"] == B
    assert "Swap the two days" in api.get(f"/patterns?since={today}&until={earlier}").json()["detail"]
    assert api.get("/patterns?until=9999-12-31").status_code == 422


@pytest.mark.parametrize("page", ["/patterns/", "/unclassified/", "/cascades/", "/recorder/record/"])
def test_pages_hide_the_tools_own_errors_until_asked(agent, client_as, page):
    for _ in range(3):
        agent.fail(UNREAD, session_id="one")
    client = client_as("viewer")
    assert "has not been read" not in client.get(page).text
    assert "has not been read" in client.get(f"{page}?tool_errors=on").text


def test_a_name_or_a_search_brings_one_into_view(agent, client_as, reviewer):
    record, *_ = (agent.fail(UNREAD, session_id="one") for _ in range(3))
    client = client_as("viewer")
    assert "open cascade" not in client_as("reviewer").get("/").text
    assert "own errors are hidden" in client.get("/patterns/").text
    assert len(titles(client.get("/patterns/?q=read"))) == 1
    curation.rename(record.pattern, "Blind edits", by=reviewer)
    assert titles(client.get("/patterns/")) == ["Blind edits"]


def test_the_api_and_commands_list_them_with_a_key_and_a_filter(agent, api_as, cli):
    agent.fail(A)
    agent.fail(UNREAD)
    api = api_as("viewer")
    for route in ("/patterns", "/repos/app/records", "/repos/app/unclassified"):
        assert {row["protocol_error"] for row in api.get(route).json()["items"]} == {False, True}
        assert [row["pattern"] for row in api.get(f"{route}?protocol_error=false").json()["items"]] == [A]
    [row] = cli.json("records", "list", "--protocol-errors")
    assert row["protocol_error"]
