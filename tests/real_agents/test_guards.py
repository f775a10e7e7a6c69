import json
import shlex

import httpx
import pytest

from tests.real_agents.model import bash, subagent
from tests.support.programs import wait_until

SOLUTION = "Write to the new place instead."


def add_guard(api, command, mode):
    wording = {"title": "Leave the old place", "problem": "It is gone.", "solution": SOLUTION}
    sign = api.post("/signs", json=wording).raise_for_status().json()["id"]
    api.post(f"/signs/{sign}/approve").raise_for_status()
    api.put(f"/signs/{sign}/guard", json={"command": command, "mode": mode}).raise_for_status()


def hits_once(api, **wanted):
    """The hook sends them as the turn ends, from a detached process."""

    def counted():
        [guard] = api.get(api.base_url.join("/api/v1/guards")).json()["items"]
        return wanted.items() <= guard["hits"].items() and guard["hits"]

    return wait_until(counted, seconds=60)


def lift_command(laptop):
    """As the person reads it in the session."""
    [transcript] = laptop.transcripts.glob("*/*.jsonl")
    attachments = [json.loads(line).get("attachment", {}) for line in transcript.read_text().splitlines()]
    notice, *_ = (one["content"] for one in attachments if one.get("type") == "hook_system_message")
    assert "by the sign “Leave the old place”" in notice
    return notice.rpartition("run this yourself: ")[2]


def test_a_reminder_comes_once_and_once_more_for_a_subagent(laptop, model, api):
    add_guard(api, "mkdir old", "remind")
    helpers_job = model.plan(bash("mkdir old -p"))
    job = model.plan(bash("mkdir old/a/b"), bash("mkdir old"), bash("mkdir old"), subagent(helpers_job))
    laptop.claude(job)
    assert (laptop.checkout / "old").exists()
    assert model.heard[job].count(SOLUTION) == 1
    assert model.heard[helpers_job].count(SOLUTION) == 1
    laptop.claude(model.plan(bash("mkdir old")))
    hits_once(api, reminded=3, still_failed=1, stopped=0)


def test_a_block_holds_until_the_person_lifts_it_for_that_session(laptop, model, api):
    add_guard(api, "touch old", "block")
    job = model.plan(bash("touch first; touch old | cat"), subagent(model.plan(bash("bash -c 'touch old'"))))
    session = laptop.claude(job)["session_id"]
    assert SOLUTION in model.heard[job]
    assert "hook lift" not in model.heard[job]
    assert not (laptop.checkout / "first").exists()

    lift = lift_command(laptop)
    laptop.claude(model.plan(bash(lift), bash("touch old")), "--resume", session)
    assert not (laptop.checkout / "old").exists()

    laptop.run(*shlex.split(lift))
    laptop.claude(model.plan(bash("touch old")))
    assert not (laptop.checkout / "old").exists()
    laptop.claude(model.plan(bash("touch old")), "--resume", session)
    assert (laptop.checkout / "old").exists()
    hits_once(api, stopped=4, stopped_sessions=2, lifted=1)
    failures = api.get(f"/sessions/{session}").json()["failures"]
    assert failures == dict.fromkeys(failures, 0) | {"ignored": 4}


def test_an_agent_that_keeps_on_is_paused(laptop, model, api):
    add_guard(api, "touch old", "block")
    assert laptop.claude(model.plan(*[bash("touch old")] * 12))["terminal_reason"] == "hook_stopped"
    hits_once(api, stopped=6, cascades=1)


@pytest.fixture
def server_went_down(laptop, model, installation):
    """The laptop has had one session with the guard. Returns the server's port and an admin's token."""
    token = installation.run("token", "create", "admin", "--role", "admin").stdout.strip()
    with installation.serve() as server, client(server, token) as api:
        laptop.run("signbook", "hook", "install", "--url", server.url, "--token-stdin", stdin=token)
        add_guard(api, "touch old", "block")
        laptop.claude(model.plan())
    return api.base_url.port, token


def client(server, token):
    headers = {"Authorization": f"Bearer {token}"}
    return httpx.Client(base_url=f"{server.url}/api/v1/repos/app", headers=headers, trust_env=False)


def test_with_the_server_down_it_blocks_and_counts_later(laptop, model, installation, server_went_down):
    port, token = server_went_down
    laptop.claude(model.plan(bash("touch old"), bash("touch new")))
    assert not (laptop.checkout / "old").exists()
    assert (laptop.checkout / "new").exists()
    with installation.serve("--port", port) as server, client(server, token) as api:
        laptop.claude(model.plan())
        hits_once(api, stopped=1)
