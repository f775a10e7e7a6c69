import json

import pytest

from learnings.agents.client.address import Address
from learnings.agents.client.hook import spool
from learnings.agents.client.hook.events import HookEvent
from learnings.agents.client.hook.main import HANDLERS
from learnings.agents.client.hook.on_result import check_result
from learnings.agents.client.hook.on_start import Checkout
from learnings.agents.client.readers.files import reduce_file
from tests.learnings.agents.rollouts import ROOT, Rollout
from tests.support.git import write_files

NOT_FOUND = "bash: fmtx: command not found"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.mark.parametrize(("options", "path"), [([], "project/.codex"), (["--user"], ".codex")])
def test_install_asks_for_trust_and_uninstall_leaves_nothing(cli, project, tmp_path, options, path):
    file = tmp_path / path / "hooks.json"
    assert "type /hooks" in cli("hook", "install", "--agent", "codex", *options).stdout
    hooks = json.loads(file.read_text())["hooks"]
    assert hooks.keys() <= HANDLERS.keys()
    assert hooks["PostToolUse"][0]["matcher"] == "Bash"
    assert hooks["Stop"][0]["hooks"][0]["commandWindows"] == "signbook hook"
    assert not list(tmp_path.rglob("settings.json"))

    settings, trust, *_ = json.loads(cli("hook", "doctor", "--json", exits=1).stdout)
    assert settings["detail"] == str(file)
    assert "type /hooks" in trust["detail"]

    cli("hook", "uninstall", "--agent", "claude", *options)
    assert file.exists()
    cli("hook", "uninstall", *options)
    assert not file.exists()
    assert "install --agent codex --user" in cli("hook", "doctor", "--agent", "codex", exits=1).refusal


def test_codex_has_no_local_settings(cli, project):
    assert "Give --user" in cli("hook", "install", "--agent", "codex", "--local", exits=2).stderr


def test_codex_loads_the_agents_files_down_to_its_folder_and_no_import(project):
    files = {"AGENTS.md": "@CLAUDE.md", "CLAUDE.md": "a", "api/AGENTS.md": "b", "api/AGENTS.override.md": "c"}
    write_files(project, files)
    checkout = Checkout(str(project / "api"))
    assert checkout.describe(checkout.loaded_by_codex(), 0)["files"] == [
        "AGENTS.md",
        "api/AGENTS.override.md",
    ]


@pytest.mark.parametrize(
    ("command", "code", "flagged"),
    [("fmtx .", 127, [True]), ("fmtx . | tail", 0, [False]), ("cat log", 0, [])],
)
def test_the_exit_code_comes_from_the_rollout_and_both_copies_agree(folder, command, code, flagged):
    rollout = Rollout(records=True).turn().run(command, code, NOT_FOUND, workdir=f"{ROOT}/api")
    item = {
        "type": "CommandExecution",
        "id": rollout.last_call,
        "aggregated_output": NOT_FOUND,
        "exit_code": code,
    }
    path = rollout.add("event_msg", type="item_completed", item=item).reply().save(folder)
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": rollout.last_call}
    event = HookEvent({"session_id": rollout.id, "transcript_path": str(path), "cwd": f"{ROOT}/api", **call})
    event.notes.write("root", ROOT)
    check_result(event, Address("no server", "token"))
    sent = [spool.read(file).body for file in spool.waiting()]
    read = reduce_file(path).sessions[0].failures
    assert [failure.flagged for failure in read] == flagged
    assert [(one["agent"], one["failure"]["command"], one["failure"]["error"]) for one in sent] == [
        ("codex", failure.command, failure.error) for failure in read
    ]
