import json

import pytest

from learnings.agents.client.hook.guards.on_command import STOP_AND_ASK
from tests.real_agents.conftest import CLAUDE
from tests.real_agents.model import bash
from tests.real_agents.test_claude_code import RIGHT, TRACKER, WRONG
from tests.real_agents.test_guards import SOLUTION, add_guard, hits_once
from tests.support.programs import wait_until

CODEX = CLAUDE.with_name("codex")
SETTINGS = """model = "gpt-5.4"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", wire_api = "responses" }}
projects."{checkout}".trust_level = "trusted"
"""
REPLY_USD = 0.0073


@pytest.fixture
def codex(laptop, model):
    """codex(prompt, *options) runs it with its hooks trusted, and returns the session's id."""
    (laptop.home / ".codex").mkdir()
    (laptop.home / ".codex/config.toml").write_text(SETTINGS.format(url=model.url, checkout=laptop.checkout))

    def run(prompt, *options):
        trusting = "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"
        stream = laptop.run(CODEX, "exec", "--json", *trusting, *options, prompt)
        return json.loads(stream.splitlines()[0])["thread_id"]

    return run


def session_after(api, key, *, replies):
    def stored():
        session = api.get(f"/sessions/{key}").json()
        return session.get("cost_usd") == pytest.approx(replies * REPLY_USD) and session

    return wait_until(stored, seconds=60)


def test_a_failure_is_uploaded_and_drafted_and_its_sign_becomes_a_hint(laptop, model, api, codex):
    assert "/hooks" in laptop.run("signbook", "hook", "install", "--agent", "codex")
    (laptop.checkout / "tracker").write_text(TRACKER)
    (laptop.checkout / "tracker").chmod(0o755)
    first = session_after(api, codex(model.plan(WRONG, RIGHT)), replies=3)
    assert first["agent"] == "codex"
    assert first["failures"]["real"] == 1
    [draft] = wait_until(lambda: api.get("/signs").json()["items"])
    api.patch(f"/signs/{draft['id']}", json={"solution": SOLUTION}).raise_for_status()
    api.post(f"/signs/{draft['id']}/approve").raise_for_status()

    quoting = model.plan(bash("echo \"error: unknown option '--owner'\""))
    piped, plain = model.plan(bash("./tracker list --owner me 2>&1 | tail -3")), model.plan(WRONG)
    for job in quoting, piped, plain:
        codex(job)
    assert SOLUTION not in model.heard[quoting]
    assert SOLUTION in model.heard[piped]
    assert SOLUTION in model.heard[plain]
    assert "Codex last ran it" in laptop.run("signbook", "hook", "doctor", "--agent", "codex")


def test_a_guard_blocks_through_the_users_own_hook(laptop, model, api, codex):
    laptop.run("signbook", "hook", "install", "--agent", "codex", "--user")
    add_guard(api, "touch old", "block")
    job = model.plan(bash("cd . && touch old"), bash("touch older"))
    session = session_after(api, codex(job), replies=3)
    assert not (laptop.checkout / "old").exists()
    assert (laptop.checkout / "older").exists()
    assert SOLUTION.removesuffix(".") in model.heard[job]  # Codex trims a reason's last full stop.
    assert session["failures"] == dict.fromkeys(session["failures"], 0) | {"ignored": 1}
    hits_once(api, stopped=1)


def test_a_reminder_comes_once_and_a_switch_of_branch_is_followed(laptop, model, api, codex):
    laptop.run("signbook", "hook", "install", "--agent", "codex", "--user")
    add_guard(api, "touch old", "remind")
    job = model.plan(bash("touch old"), bash("git switch -c cart"), bash("touch old"))
    assert session_after(api, codex(job), replies=4)["branch"] == "cart"
    assert (laptop.checkout / "old").exists()
    assert model.heard[job].count(SOLUTION) == 1
    hits_once(api, reminded=1, stopped=0)


def test_an_agent_that_keeps_on_is_told_to_ask_and_the_person_lifts_the_guard(laptop, model, api, codex):
    laptop.run("signbook", "hook", "install", "--agent", "codex", "--user")
    add_guard(api, "touch old", "block")
    job = model.plan(*[bash("touch old")] * 7)
    session = codex(job)
    assert model.heard[job].count(STOP_AND_ASK.removesuffix(".")) == 2
    assert "hook lift" not in model.heard[job]
    assert not (laptop.checkout / "old").exists()

    [sign] = api.get("/signs").json()["items"]
    laptop.run("signbook", "hook", "lift", sign["id"], "--session", session)
    codex(model.plan(bash("touch old")), "resume", session)
    assert (laptop.checkout / "old").exists()
    hits_once(api, stopped=7, cascades=1, lifted=1)


def test_a_resumption_and_a_fork_are_uploaded_and_imported_once(laptop, model, api, codex, installation):
    laptop.run("signbook", "hook", "install", "--agent", "codex", "--user")
    parent = codex(model.plan(bash("no-such-program")))
    fork = codex(model.plan(bash("true")), "fork", parent)
    codex(model.plan(), "resume", parent)
    session_after(api, parent, replies=3)
    session_after(api, fork, replies=2)
    assert installation.run("import", laptop.home / ".codex/sessions", "--repo", "app").stderr == ""
    totals = installation.json("sessions")
    assert totals["cost_usd"] == pytest.approx(5 * REPLY_USD)
    assert totals["failures"]["real"] == 1
