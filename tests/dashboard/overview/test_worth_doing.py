import re
from decimal import Decimal

import pytest

from core.accounts.actors import COMMAND_LINE
from core.alerts.models import Alert
from core.repos.models import Repository
from dashboard.rollups.services import refresh_now
from learnings.agents.drafts.services import draft_signs
from learnings.agents.protocol import Upload
from learnings.agents.sessions.uploads import store_upload
from learnings.signs.guards.models import Mode
from learnings.signs.guards.services import set_guard
from learnings.signs.models import Sign
from learnings.signs.review.decisions import approve
from tests.learnings.agents.scripts import Script
from tests.support.repeating import built_once

MARCH = "month=2026-03"


@pytest.fixture
@built_once
def shop(make_remote, connect):
    """Three sessions mistype one option, and a fourth goes on for long."""
    repository = connect(make_remote("shop"), write_mode="off")
    scripts = [Script(f"s{number}").mistype_option() for number in range(3)]
    scripts.append(long := Script("long", branch="big-rewrite"))
    for _ in range(60):
        long.reply(cache_read_input_tokens=150_000)
    store_upload(repository, Upload([script.reduced() for script in scripts]), by=COMMAND_LINE)
    draft_signs(repository, "low", by=COMMAND_LINE)
    refresh_now(Repository.objects.all())
    return repository


@pytest.fixture
def listed(api_as):
    callers = {role: api_as(role) for role in ("viewer", "reviewer", "admin")}
    return lambda role: {
        item["kind"]: item for item in callers[role].get(f"/reports/overview?{MARCH}").json()["worth_doing"]
    }


def test_items_come_with_their_amounts_the_largest_first_and_lead_to_their_rows(shop, listed, client_as):
    sessions, draft = listed("reviewer").values()
    assert sessions["title"] == "Look at 1 long session"
    assert sessions["amount_usd"] == 2.7  # 60 calls reread 150,000 tokens, at $0.30 a million.
    assert draft["amount_usd"] == 0.0135  # Three retries of $0.0045.
    assert draft["evidence"] == "3 failures in 3 sessions, the last on 2 Mar 2026."
    assert draft["url"] == shop.signs.get().get_absolute_url()
    [session] = client_as("viewer").get(sessions["url"]).context["cl"].result_list
    assert session.branch == "big-rewrite"


def test_a_draft_that_is_approved_asks_for_its_guard_and_then_for_nothing(shop, listed, reviewer, api_as):
    approve(shop.signs.get(), by=reviewer)
    assert list(listed("reviewer")) == ["sessions", "guard"]
    set_guard(shop.signs.get(), None, Mode.BLOCK, by=reviewer)
    assert list(listed("reviewer")) == ["sessions"]
    assert api_as("agent").get("/reports/overview").json()["figures"]["guards"]["value"] == 1


def test_a_correction_is_listed_while_it_fits_its_file(shop, listed):
    Sign.objects.update(old_text="Use --owner", new_text="Use --ownerId")
    assert listed("reviewer")["correction"]["title"].startswith("Correct CLAUDE.md")
    Sign.objects.update(misfit="The line is gone.")
    assert list(listed("reviewer")) == ["sessions"]


def test_a_correction_that_somebody_typed_is_not_said_to_be_seen_0_times(shop, listed):
    Sign.objects.update(old_text="Use --owner", new_text="Use --ownerId", grounds={}, evidence=0)
    assert listed("reviewer")["correction"]["evidence"] == "It waits for review."


def test_the_command_heads_no_column_that_is_empty(shop, cli):
    assert "Lower bounds" not in cli("report", "overview", "--month", "2026-03").stdout


def test_each_role_is_offered_only_what_it_can_do(shop, listed, add_channel, member):
    member("viewer"), member("reviewer")
    Alert.objects.create(channel=add_channel(), topic="sync", key="1", content={"title": "x"}, error="Gone")
    Repository.objects.update(sync_error="No route.")
    assert list(listed("viewer")) == ["sessions"]
    assert list(listed("reviewer")) == ["sessions", "draft"]
    assert list(listed("admin")) == ["sessions", "draft", "repository", "channel", "people"]
    Repository.objects.update(restricted=True)
    assert listed("reviewer") == {}


def test_the_dearest_mistake_and_session_are_named_with_their_cost(shop, cli):
    tables = cli.json("report", "overview")["tables"]
    [pattern] = tables["patterns"]
    assert pattern["failures"] == 3
    assert Decimal(str(pattern["cost_usd"])) == Decimal("0.0135")
    assert tables["sessions"][0]["why"].startswith("Rereading context drove it")
    assert cli.json("report", "overview", "--month", "2026-04")["tables"]["patterns"] == []


def test_the_digest_carries_the_list_and_is_sent_now_from_anywhere(
    shop, listed, add_channel, receiver, client_as, api_as, cli, settings
):
    settings.PUBLIC_URL = "https://signbook.example.com"
    add_channel(topics=["sync"])
    form = {"channel": "webhook", "month": "2026-03"}
    assert client_as("reviewer").post("/alerts/digest/", form).status_code == 403
    client_as("admin").post("/alerts/digest/", form)
    cli("alerts", "digest", "webhook")
    items = listed("admin").values()
    from_page, from_command = (request.json for request in receiver.requests)
    assert from_page["title"] == "Your agents, March 2026"
    assert from_command["title"] == from_page["title"]
    lines = [line for line in from_page["lines"] if re.match(r"\d\. ", line)]
    for line, item in zip(lines, items, strict=True):
        assert item["title"] in line
        assert line.endswith(settings.PUBLIC_URL + item["url"])


def test_a_digest_sent_through_the_api_says_how_it_went(add_channel, receiver, api_as):
    add_channel()
    admin = api_as("admin")
    assert admin.post("/channels/webhook/digest?days=7").json()["state"] == "sent"
    receiver.answers.append((404, b"no_service"))
    assert "no_service" in admin.post("/channels/webhook/digest").json()["detail"]
    assert api_as("reviewer").post("/channels/webhook/digest").status_code == 403
