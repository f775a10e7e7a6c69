import json
import re

import pytest

from core.accounts.models import Token
from learnings.recorder.models import Record

RECORDS = "/repos/app/records"


def failure(error="KeyError: 'id'", **context):
    return {"failure": {"type": "test", "context": {"error": error, **context}, "retry_count": None}}


def nulls_in(value):
    return value is None or (isinstance(value, dict) and any(map(nulls_in, value.values())))


@pytest.fixture
def api(api_as, agent):
    return api_as("agent")


def test_an_agent_records_resolves_classifies_and_reads(api):
    response = api.post(RECORDS, failure(story_id="7-1", line=None, own={"kept": 1}))
    first = response.json()
    assert response.status_code == 201
    assert re.fullmatch(r"lr-\d{4}-\d\d-\d\d-001", first["record_id"])
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", first["created_at"])
    assert first["failure"]["context"] == {"error": "KeyError: 'id'", "story_id": "7-1", "own": {"kept": 1}}
    assert not {"resolution", "classification"} & set(first)

    url = f"{RECORDS}/{first['record_id']}"
    api.post(f"{url}/resolution", {"resolution": {"action": "Used get", "success": True}})
    stated = {
        "category": "logic",
        "pattern": "Missing keys",
        "preventable": True,
        "prevention_rule": "Use get",
    }
    record = api.post(f"{url}/classification", {"classification": stated}).json()
    assert record == api.get(url).json()
    assert record["resolution"]["resolved_at"]
    assert not any(nulls_in(record[section]) for section in ("failure", "resolution", "classification"))

    for query in ("?scope=&category=&limit=", "?scope=cross-project&category=logic&limit=1"):
        [row] = api.get(f"/repos/app/patterns{query}").json()["patterns"]
        assert row.items() >= (stated | {"occurrences": 1, "last_seen": first["created_at"]}).items()
    assert api.get("/repos/app/epics/7").json()["resolved"] == 1
    assert api.get("/repos/app/epics").json()["items"][0]["epic_id"] == "7"
    assert api.get(f"{RECORDS}?epic=7").json()["items"][0]["record_id"] == first["record_id"]


def test_the_third_failure_answers_with_a_diagnosis(api, api_as):
    calm, _, third = (api.post(RECORDS, failure()).json()["cascade"] for _ in range(3))
    assert (calm["cascade_detected"], calm["action"], calm["diagnosis"]) == (False, "continue", None)
    assert (third["failures_in_window"], third["threshold"], third["action"]) == (3, 3, "pause_and_diagnose")
    assert len(third["diagnosis"]["records"]) == 3
    assert third["recommendation"] == "No fix is on record for “KeyError: 'id'”."
    assert api.get("/cascades").json()["items"][0]["id"] == third["id"]
    assert api.post(f"/cascades/{third['id']}/dismiss").status_code == 403
    assert api_as("reviewer").post(f"/cascades/{third['id']}/dismiss").json()["cleared_at"]


def test_a_resend_is_harmless_and_a_reused_key_is_refused(api):
    headers = {"Idempotency-Key": "k" * 500}
    first, again = (api.post(RECORDS, failure(), headers=headers).json() for _ in range(2))
    assert first == again
    assert api.post(RECORDS, failure("Something else"), headers=headers).status_code == 422
    assert Record.objects.count() == 1


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "failure"),
        ({"failure": {"type": "lint", "context": {}}}, "type"),
        ({"failure": {"type": "test"}}, "context"),
        (failure(line="first"), "line"),
        (failure(["a"]), "error"),
        (failure(story_id="7" * 300), "story_id"),
        (failure(own=json.loads("[" * 200 + "]" * 200)), "failure"),
    ],
)
def test_a_bad_record_gets_a_422_that_names_the_field(api, body, field):
    response = api.post(RECORDS, body)
    assert (response.status_code, response.json()["detail"][0]["loc"][-1]) == (422, field)


def test_awkward_text_is_stored_redacted_and_cut(api):
    secret = "ghp_" + "a1B2" * 9
    reply = api.post(RECORDS, failure(f"\x00\ud800 {secret}\n" + "noise\n" * 20_000, story_id=7)).json()
    error = reply["failure"]["context"]["error"]
    assert error.startswith("\ufffd\ufffd [REDACTED]")
    assert "20,000 lines left out by Signbook" in error
    assert api.get(f"{RECORDS}/lr-%00").status_code == 404


def test_reviewers_curate_and_agents_do_not(api, api_as):
    one, other = (api.post(RECORDS, failure(error)).json() for error in ("KeyError: 'a'", "KeyError: 'b'"))
    url, reviewer = f"/patterns/{one['pattern_id']}", api_as("reviewer")
    assert api.get("/repos/app/unclassified").json()["count"] == 2
    assert api.post(f"{url}/mute").status_code == api.patch(url, {"pattern": "Mine"}).status_code == 403
    assert reviewer.post(f"{url}/merge", {"patterns": [other["pattern_id"]]}).json()["occurrences"] == 2
    assert reviewer.get(f"/patterns/{other['pattern_id']}").json()["id"] == one["pattern_id"]
    assert reviewer.patch(url, {"pattern": "Keys", "category": "logic"}).json()["pattern"] == "Keys"
    assert reviewer.post(f"{url}/split", {"name": "B", "records": [other["record_id"]]}).status_code == 201
    assert reviewer.post(f"{url}/mute").json()["state"] == "muted"
    assert [row["pattern"] for row in api.get("/patterns?state=muted&q=key").json()["items"]] == ["Keys"]


def test_only_an_admin_changes_the_settings(api, api_as):
    admin, url = api_as("admin"), "/repos/app/recorder"
    assert api.patch(url, {"threshold": 5}).status_code == 403
    assert admin.patch(url, {"threshold": 1}).json()["detail"].startswith("threshold: ")
    admin.patch(url, {"threshold": 5})
    assert api.get(url).json().items() >= {"threshold": 5, "window_stories": 5, "publish": False}.items()


def test_patterns_travel_through_the_api(api, api_as, agent_in):
    api.post(RECORDS, failure())
    export = api.get("/repos/app/patterns/export").json()
    assert api.post("/patterns/merge", {"exports": [export, export]}).json() == export
    other = api_as("reviewer", [agent_in("other").repository])
    assert [len(other.post("/repos/other/patterns/import", export).json()["imported"]) for _ in "12"] == [
        1,
        0,
    ]
    assert other.get("/repos/other/patterns?scope=cross-project").json()["patterns"][0]["repositories"] == [
        "app"
    ]
    other.delete(f"/repos/other/patterns/import/{export['origins'][0]['id']}")
    assert other.get("/repos/other/patterns?scope=cross-project").json() == {"patterns": []}


def test_tokens_of_one_name_have_their_own_keys(api, api_as):
    other = api_as("reviewer")
    Token.objects.update(name="ci")
    for client in (api, other):
        assert client.post(RECORDS, failure(), headers={"Idempotency-Key": "1"}).status_code == 201
    assert Record.objects.count() == 2


def test_a_failure_first_sent_before_an_upgrade_is_not_stored_twice(api):
    headers = {"Idempotency-Key": "1"}
    sent = failure("Error: no cart for user=annabel")
    first = api.post(RECORDS, sent, headers=headers).json()
    Record.objects.update(external_key=f"token {Token.objects.get().name}: 1", failure=sent["failure"])
    assert api.post(RECORDS, sent, headers=headers).json()["record_id"] == first["record_id"]
    assert api.post(RECORDS, failure("Something else"), headers=headers).status_code == 201
