import pytest

from tests.real_agents.model import bash, subagent
from tests.support.programs import wait_until

TRACKER = """#!/bin/sh
[ "$2" = --ownerId ] && exit
echo "error: unknown option '$2'" >&2
echo "(Did you mean --ownerId?)" >&2
exit 1
"""
WRONG, RIGHT = bash("./tracker list --owner me"), bash("./tracker list --ownerId me")


def session_once_it_costs(api, result):
    """The upload is detached, and the last one comes after Claude Code has ended."""

    def stored():
        session = api.get(f"/sessions/{result['session_id']}").json()
        return session.get("cost_usd") == pytest.approx(result["total_cost_usd"]) and session

    return wait_until(stored, seconds=40)


def test_a_failure_becomes_a_hint_for_a_subagent_and_repeating_it_pauses_the_run(laptop, model, api):
    (laptop.checkout / "tracker").write_text(TRACKER)
    (laptop.checkout / "tracker").chmod(0o755)
    first = laptop.claude(model.plan(WRONG, RIGHT))
    assert session_once_it_costs(api, first)["failures"]["real"] == 1
    [draft] = wait_until(lambda: api.get("/signs").json()["items"])
    solution = "The tracker calls its owner option ownerId."
    api.patch(f"/signs/{draft['id']}", json={"solution": solution}).raise_for_status()
    api.post(f"/signs/{draft['id']}/approve").raise_for_status()

    helpers_job = model.plan(WRONG)
    second = laptop.claude(model.plan(subagent(helpers_job)))
    assert solution in model.heard[helpers_job]
    [failed_call] = session_once_it_costs(api, second)["failed_calls"]
    assert failed_call["subagent"]

    piped = model.plan(bash("./tracker list --owner me 2>&1 | tail -3"))
    behind_a_pipe = laptop.claude(piped)
    assert solution in model.heard[piped]
    assert session_once_it_costs(api, behind_a_pipe)["failures"]["unflagged"] == 1

    api.patch("/recorder", json={"hook_action": "pause"}).raise_for_status()
    stuck = laptop.claude(model.plan(*[bash("no-such-program")] * 8))
    assert stuck["terminal_reason"] == "hook_stopped"
    assert session_once_it_costs(api, stuck)["failures"]["real"] < 8


def test_the_hook_uploads_what_only_claude_codes_own_total_holds(laptop, model, api):
    """A compaction is billed, and is no message in the transcript."""
    first = laptop.claude(model.plan(bash("true")))
    compacted = laptop.claude("/compact", "--resume", first["session_id"])
    assert compacted["total_cost_usd"] > first["total_cost_usd"]
    assert not session_once_it_costs(api, compacted)["unpriced"]


@pytest.mark.parametrize(
    "sources", [["transcripts"], ["streams"], ["streams", "transcripts"]], ids=" and ".join
)
def test_a_run_its_resumption_and_a_fork_cost_what_claude_code_says(laptop, model, installation, sources):
    session = laptop.claude(model.plan(subagent(model.plan(bash("true")))))["session_id"]
    laptop.claude("/compact", "--resume", session)
    laptop.claude(model.plan(bash("true")), "--resume", session, "--model", "claude-sonnet-4-6[1m]")
    fork = laptop.claude(model.plan(), "--resume", session, "--fork-session")
    for source in sources:
        assert installation.run("import", getattr(laptop, source), "--repo", "app").stderr == ""
    totals = installation.json("sessions")
    assert totals["cost_usd"] == pytest.approx(fork["total_cost_usd"])
    assert totals["tokens"]["output"] == sum(used["outputTokens"] for used in fork["modelUsage"].values())


@pytest.mark.parametrize("name", ["claude-opus-5-6", "claude-sonnet-5-6"])
def test_a_running_session_is_priced_as_claude_code_will_price_it(laptop, model, installation, name):
    result = laptop.claude(model.plan(), "--model", name)
    [transcript] = laptop.transcripts.glob("*/*.jsonl")
    lines = transcript.read_text().splitlines(keepends=True)
    transcript.write_text("".join(line for line in lines if '"cost-state"' not in line))
    installation.run("import", transcript, "--repo", "app")
    assert installation.json("sessions")["cost_usd"] == pytest.approx(result["total_cost_usd"])


def test_no_prompt_secret_or_line_of_a_file_leaves_the_laptop(laptop, model, api, installation):
    (laptop.checkout / "plans.txt").write_text("error: the walrus merger is off\n")
    calls = bash("for f in plans.txt gone.txt; do cat $f; done"), bash("uploader -p walrus4Pass9")
    result = laptop.claude(f"Think of the walrus. {model.plan(*calls)}")
    errors = [call["error"] for call in session_once_it_costs(api, result)["failed_calls"]]
    assert "gone.txt: No such file or directory" in errors[0]
    assert "uploader: command not found" in errors[1]
    files = (file for file in installation.home.rglob("*") if file.is_file())
    assert [file.name for file in files if b"walrus" in file.read_bytes()] == []
