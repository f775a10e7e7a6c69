import msgspec
import pytest

from learnings.agents.models import Failure
from learnings.agents.protocol import Upload
from tests.learnings.agents.scripts import SONNET, TOKEN, Script


def body(script):
    return msgspec.to_builtins(Upload([script.reduced()]))


def test_an_agent_uploads_and_a_viewer_reads(api_as, shop):
    upload, viewer = body(Script(branch="cart").mistype_option()), api_as("viewer")
    assert viewer.post("/repos/shop/sessions", upload).status_code == 403
    assert api_as("agent").post("/repos/shop/sessions", upload).status_code == 201
    [listed] = viewer.get(f"/sessions?repo=shop&branch=cart&model={SONNET}&since=2026-03-02").json()["items"]
    assert (listed["id"], listed["cost_usd"], listed["failures"]["real"]) == ("s1", 0.009, 1)
    assert viewer.get("/sessions/totals?branch=main").json()["sessions"] == 0
    assert viewer.get("/sessions/cost?by=day").json()["items"][0]["name"] == "2026-03-02"
    detail = viewer.get("/repos/shop/sessions/s1").json()
    assert detail["by_model"][0]["name"] == SONNET
    assert "--ownerId" in detail["failed_calls"][0]["fix"]
    assert viewer.get("/repos/shop/sessions/s2").status_code == 404


@pytest.mark.parametrize(
    ("upload", "place"),
    [
        ({"sessions": [{"key": ""}]}, "$.sessions[0].key"),
        (
            {"sessions": [{"key": "s", "messages": [{"key": "m", "model": "x", "input": -1}]}]},
            "messages[0].input",
        ),
        ("{", "not a reduced transcript"),
    ],
)
def test_a_bad_upload_is_refused_with_its_place(api_as, shop, upload, place):
    reply = api_as("agent").post("/repos/shop/sessions", upload)
    assert reply.status_code == 422
    assert place in reply.json()["detail"]


def test_an_upload_over_the_limit_is_refused(api_as, shop, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    reply = api_as("agent").post("/repos/shop/sessions", body(Script().mistype_option()))
    assert (reply.status_code, "SIGNBOOK_MAX_BODY_MB" in reply.json()["detail"]) == (413, True)


def test_the_server_redacts_what_a_sender_did_not(api_as, shop):
    upload = body(Script().mistype_option())
    failure = upload["sessions"][0]["failures"][0]
    failure["error"] = failure["command"] = failure["fix"]["new"] = f"bad\x00 {TOKEN}"
    assert api_as("agent").post("/repos/shop/sessions", upload).status_code == 201
    assert TOKEN not in repr(Failure.objects.values().get())


def test_blocks_are_grouped_by_the_rule_that_would_allow_them(api_as, store):
    approval = "This command requires approval"
    store(
        Script("a").bash("cd web && gh pr view 1", approval).bash("python -c x", approval),
        Script("b").bash("gh pr view 2", approval).bash("make", "PreToolUse:Bash hook error: use just"),
    )
    blocks = api_as("viewer").get("/sessions/blocks").json()["items"]
    assert [(block["rule"], block["refusal"], block["sessions"]) for block in blocks] == [
        ("Bash(gh pr view:*)", "approval", 2),
        ("Bash(make:*)", "policy", 1),
        ("Bash(python:*)", "risky", 1),
    ]


def test_a_nul_is_replaced_and_text_that_quotes_its_escape_is_kept(api_as, shop):
    client, error = api_as("agent"), "ERROR: \\u0000 cannot be converted to text: \\\0"
    failure = {"kind": "real", "tool": "Bash", "command": "psql", "error": error}
    client.post("/repos/shop/hook/failures", {"session": "s", "failure": failure | {"key": "live"}})
    client.post("/repos/shop/sessions", {"sessions": [{"key": "s", "failures": [failure | {"key": "read"}]}]})
    stored = client.get("/repos/shop/sessions/s").json()["failed_calls"]
    assert [call["error"] for call in stored] == [error.replace("\0", "\ufffd")] * 2
