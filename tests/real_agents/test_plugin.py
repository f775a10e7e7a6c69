"""The plugin, as Claude Code validates, installs and runs it."""

import json
from pathlib import Path

import pytest

from tests.real_agents.conftest import CLAUDE
from tests.real_agents.model import bash
from tests.real_agents.test_claude_code import session_once_it_costs
from tests.support.git import git

MARKETPLACE = Path(__file__).parents[2]
TOOLS = "mcp__plugin_signbook_signbook"
SOLUTION = "Run just fmt instead."


@pytest.fixture
def plugin(laptop):
    laptop.run(CLAUDE, "plugin", "marketplace", "add", MARKETPLACE)
    laptop.run(CLAUDE, "plugin", "install", "signbook@signbook")


def test_claude_code_finds_nothing_to_warn_of(laptop):
    for folder in (MARKETPLACE, MARKETPLACE / "learnings/agents/client/plugin"):
        laptop.run(CLAUDE, "plugin", "validate", "--strict", folder)


def test_its_skill_and_tool_propose_a_sign_that_its_hook_then_serves_once(
    laptop, model, api, plugin, installation
):
    laptop.run("signbook", "hook", "uninstall")
    assert "The plugin" in laptop.run("signbook", "hook", "doctor")
    lesson = {"title": "Format with just", "problem": "There is no fmtx.", "solution": SOLUTION}
    failure = {"command": "fmtx .", "error": "bash: fmtx: command not found"}
    corrected = model.plan(
        ("Skill", {"skill": "signbook:propose-sign"}), (f"{TOOLS}__propose_sign", lesson | failure)
    )
    session_once_it_costs(api, laptop.claude(corrected, "--allowedTools", f"Skill,{TOOLS}"))
    assert "never quote the user" in model.heard[corrected]
    [sign] = api.get("/signs").json()["items"]
    assert sign["status"] == "pending"
    api.post(f"/signs/{sign['id']}/approve").raise_for_status()

    laptop.run("signbook", "hook", "install")
    laptop.run("signbook", "hook", "install", "--user")
    failing = model.plan(bash("fmtx ."))
    assert session_once_it_costs(api, laptop.claude(failing))["failures"]["real"] == 1
    assert model.heard[failing].count(SOLUTION) == 1

    installation.run("signs", "guard", "--repo", "app", sign["id"], "--command", "fmtx", "--mode", "block")
    guarded = model.plan(bash("fmtx ."))
    stopped = laptop.claude(guarded)
    assert model.heard[guarded].count(SOLUTION) == 1
    assert (laptop.streams / f"{stopped['uuid']}.jsonl").read_text().count("Signbook stopped `fmtx`") == 1


def test_it_says_and_sends_nothing_in_a_project_that_is_not_connected(
    laptop, model, api, plugin, installation
):
    git(laptop.checkout, "remote", "set-url", "origin", "https://git.example.com/me/diary.git")
    result = laptop.claude(model.plan(bash("fmtx .")))
    stream = (laptop.streams / f"{result['uuid']}.jsonl").read_text()
    answers = [
        line for line in map(json.loads, stream.splitlines()) if line.get("subtype") == "hook_response"
    ]
    assert {answer["output"] for answer in answers} == {""}
    assert "Nothing waits" in laptop.run("sh", "-c", "signbook hook doctor; signbook hook doctor || true")
    assert installation.json("sessions")["sessions"] == 0
    files = (file for file in installation.home.rglob("*") if file.is_file())
    assert [file.name for file in files if b"diary" in file.read_bytes()] == []
