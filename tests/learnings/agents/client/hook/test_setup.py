import json

import pytest

from learnings.agents.client.address import Address, find_address, save_address
from learnings.agents.client.hook import spool
from learnings.agents.client.hook.events import HookEvent
from learnings.agents.client.hook.main import HANDLERS
from learnings.agents.client.hook.on_start import Checkout
from learnings.agents.client.hook.settings_file import EVENTS
from tests.support.git import write_files

THEIRS = {
    "permissions": {"allow": ["Bash(make test:*)"]},
    "env": {"GREETING": "grüß dich"},
    "hooks": {"Stop": [{"matcher": "", "hooks": [{"type": "command", "command": "notify done"}]}]},
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "project" / ".git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    return tmp_path / "project"


@pytest.mark.parametrize(
    "saved",
    [
        (json.dumps(THEIRS, indent=2, ensure_ascii=False) + "\n").encode(),
        json.dumps(THEIRS, indent="\t", ensure_ascii=False).replace("\n", "\r\n").encode("utf-8-sig"),
    ],
    ids=["plain", "windows"],
)
def test_install_keeps_what_is_there_and_uninstall_gives_back_the_same_bytes(cli, project, saved):
    write_files(project, {".claude/settings.json": saved})
    file = project / ".claude/settings.json"
    cli("hook", "install")
    installed = file.read_bytes()
    settings = json.loads(installed)
    assert set(settings["hooks"]) == set(HANDLERS) - {"PostToolUse"}
    assert settings["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    assert settings["permissions"] == THEIRS["permissions"]
    assert "already" in cli("hook", "install").output
    assert file.read_bytes() == installed
    cli("hook", "uninstall")
    assert file.read_bytes() == saved


def test_uninstall_removes_a_file_that_install_made_from_anywhere_in_the_checkout(cli, project, monkeypatch):
    (project / "src").mkdir()
    monkeypatch.chdir(project / "src")
    assert "No server is set" in cli("hook", "install", "--local").stderr
    assert (project / ".claude/settings.local.json").exists()
    cli("hook", "uninstall")
    assert not list((project / ".claude").iterdir())


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{\n"hooks": {,}}', "line 2"), ("[]", "must map"), ('{"hooks": {"Stop": 1}}', "must map")],
)
def test_settings_that_cannot_be_read_are_left_alone(cli, project, text, cause):
    write_files(project, {".claude/settings.json": text})
    assert cause in cli("hook", "install", exits=1).refusal
    assert (project / ".claude/settings.json").read_text() == text


def test_the_first_releases_settings_gain_the_event_for_guards(cli, project):
    ours = [{"hooks": [{"type": "command", "command": "signbook hook || true", "timeout": 5}]}]
    events = ("SessionStart", "InstructionsLoaded", "PostToolUseFailure", "PostToolBatch")
    released = dict.fromkeys((*events, "Stop", "SubagentStop", "SessionEnd"), ours)
    write_files(project, {".claude/settings.json": json.dumps({"hooks": released})})
    assert "lacks PreToolUse. Run `signbook hook install`" in cli("hook", "doctor", exits=1).refusal
    cli("hook", "install")
    hooks = json.loads((project / ".claude/settings.json").read_text())["hooks"]
    assert hooks == released | {"PreToolUse": [ours[0] | {"matcher": "Bash|PowerShell"}]}


def test_the_saved_token_goes_to_the_saved_server_only(monkeypatch):
    save_address(Address("https://signbook.example.com", "saved"))
    assert find_address().token == "saved"
    monkeypatch.setenv("SIGNBOOK_URL", "https://other.example.com")
    assert find_address() == ("https://other.example.com", "")


def test_the_spool_drops_its_oldest_and_keeps_one_parcel_for_a_transcript(monkeypatch):
    monkeypatch.setattr(spool, "MOST_PARCELS", 3)
    event, address = (
        HookEvent({"session_id": "s", "cwd": "/work"}),
        Address("https://signbook.example.com", "t"),
    )
    for number in range(4):
        spool.add(event, address, "failure", number)
    for _ in range(2):
        spool.add(event, address, "transcript", "s.jsonl", replacing="s.jsonl")
    assert [spool.read(file).body for file in spool.waiting()] == [2, 3, "s.jsonl"]


def marked(name):
    return f"<!-- signbook:sign id={name} -->\n### {name}\n"


@pytest.mark.parametrize(
    ("files", "start", "signs"),
    [
        ({"AGENTS.md": marked("agents")}, ".", ["agents"]),
        ({"AGENTS.md": marked("agents"), "CLAUDE.md": "Mail `@AGENTS.md`"}, ".", []),
        ({"AGENTS.md": marked("a%20b") + "@CLAUDE.md", "CLAUDE.md": "See @AGENTS.md."}, ".", ["a b"]),
        ({"CLAUDE.md": marked("top"), "web/CLAUDE.md": marked("web")}, ".", ["top"]),
        ({"CLAUDE.md": marked("top"), "web/CLAUDE.md": marked("web")}, "web", ["top", "web"]),
        ({"CLAUDE.md": "@../private.md", "../private.md": marked("private")}, ".", []),
        (
            {
                ".claude/rules/a/always.md": marked("always").replace("\n", "\r\n"),
                ".claude/rules/web.md": "---\r\npaths:\r\n  - web/**\r\n---\r\n" + marked("web"),
            },
            ".",
            ["always"],
        ),
    ],
)
def test_the_signs_that_load_at_launch(project, files, start, signs):
    write_files(project, files)
    checkout = Checkout(str(project / start))
    assert checkout.describe(checkout.loaded_at_launch())["signs"] == signs


def test_a_user_wide_install_changes_no_project(cli, project, tmp_path):
    cli("hook", "install", "--user")
    assert set(json.loads((tmp_path / ".claude/settings.json").read_text())["hooks"]) == set(EVENTS["claude"])
    assert not (project / ".claude").exists()
    assert json.loads(cli("hook", "doctor", "--json", exits=1).stdout)[0]["ok"]
    assert "uninstall --user" in cli("hook", "uninstall").output
    cli("hook", "uninstall", "--user")
    assert not (tmp_path / ".claude/settings.json").exists()
