"""`signbook import` with no path, from nothing."""

import re
import subprocess

import pytest

from core.repos.models import Repository
from learnings.agents.models import Session
from tests.learnings.agents.scripts import Script
from tests.support.git import git


@pytest.fixture
def work(tmp_path, make_remote):
    """work(home) leaves sessions in two clones of shop, in diary, and in a folder that is gone."""

    def leave_sessions(home=tmp_path):
        shop, diary = make_remote("shop"), make_remote("diary")
        for remote, clone in (shop, "shop"), (shop, "shop-2"), (diary, "diary"):
            git(home, "clone", remote.path, clone)
        folders = "shop", "shop/.claude/worktrees/removed", "shop-2", "diary", "gone"
        for number, folder in enumerate(folders):
            script = Script(f"s{number}", cwd=str(home / folder)).bash("ls")
            script.save(home, f".claude/projects/{number}/s{number}.jsonl")

    return leave_sessions


def sessions_by_repository():
    return {one.name: one.sessions.count() for one in Repository.objects.all()}


def test_it_offers_each_repository_once_and_connects_those_chosen(cli, work, terminal, tmp_path):
    work()
    result = cli("import", stdin="7\n1\n")
    assert f"1  {tmp_path}/shop  (3 sessions)" in result.stderr
    assert "numbers from 1 to 2" in result.stderr
    assert "shop: 3 sessions imported" in result.stdout
    assert sessions_by_repository() == {"shop": 3}
    assert Repository.objects.get().write_mode == "off"

    cli("import", stdin="\n")
    assert sessions_by_repository() == {"shop": 3}


def test_a_repository_that_was_declined_brings_no_warning(cli, work, terminal):
    work()
    said = cli("import", stdin="1\n").stderr
    assert "Left out 1 session of the repositories that you did not choose." in said
    assert re.findall(r"Left over: 1 session \((\w+)\)", said) == ["s4"]
    assert "--connect" not in said


def test_without_a_terminal_it_connects_only_when_told(cli, work):
    work()
    assert "--connect" in cli("import").stderr
    cli("import", "--connect", "--dry-run")
    assert not Repository.objects.exists()
    result = cli.json("import", "--connect")
    assert sessions_by_repository() == {"shop": 3, "diary": 1}
    assert [one["sessions"] for one in result["left_over"]] == [["s4"]]


def test_with_no_path_a_named_repository_gets_only_its_own_sessions(cli, work, tmp_path):
    work()
    for name in ("shop", "diary"):
        Repository.objects.create(name=name, url=str(tmp_path / f"{name}.git"))
    assert cli("import", "--repo", "diary").stderr == ""
    assert [session.key for session in Session.objects.all()] == ["s3"]


def test_it_follows_claude_codes_setting_for_its_folder(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    assert f"{tmp_path}/elsewhere/projects" in cli("import", exits=1).refusal


def test_the_command_that_a_fresh_server_prints_works_in_another_terminal(new_installation, work):
    work(new_installation.folder)
    with new_installation.serve() as server:
        command = re.search(r"^  (.*signbook import)$", server.log.read_text(), re.M)[1]
        env = {name: value for name, value in new_installation.env.items() if name != "SIGNBOOK_HOME"}
        subprocess.run(f"{command} --connect", shell=True, env=env, check=True, timeout=180)
    assert new_installation.json("sessions")["cost_usd"] > 0
