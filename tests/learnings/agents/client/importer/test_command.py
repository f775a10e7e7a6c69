import json
import multiprocessing
import subprocess

import pytest
from django.apps import apps

from learnings.agents.client.importer import workers
from learnings.agents.client.repositories import identity
from learnings.agents.models import Receipt, Session
from learnings.recorder.models import Pattern, Record
from tests.learnings.agents.scripts import PRIVATE, Script, private_script


def test_an_import_fills_the_sessions_totals(cli, shop, folder):
    Script("a").mistype_option().bash("pytest", "Exit code 1\n1 failed").save(folder)
    Script("clean").reply().save(folder / "deeper")
    assert "shop: 2 sessions imported. 1 sign drafted." in cli("import", folder, "--repo", "shop").stdout
    totals = cli.json("sessions", "--repo", "shop")
    assert (totals["sessions"], totals["cost_usd"]) == (2, 0.018)
    assert totals["tokens"] == {"input": 4000, "output": 400, "cache_write": 0, "cache_read": 0}
    assert totals["failures"] == {"real": 1, "check": 1, "blocked": 0, "ignored": 0, "unflagged": 0}
    assert "2026-03-02" in cli("sessions", "--by", "day").stdout
    assert cli.json("sessions", "--since", "2026-03-03")["cost_usd"] is None


def test_real_failures_become_records_in_one_pattern_with_the_retry_as_resolution(cli, shop, folder):
    for name in "abc":
        Script(name).mistype_option().bash("make", "This command requires approval").save(folder)
    cli("import", folder, "--repo", "shop")
    assert Pattern.objects.get().occurrences == 3
    assert Record.objects.first().resolution["action"].startswith("Replaced `--owner` with `--ownerId`")


def test_odd_files_each_get_a_word_and_the_rest_is_imported(cli, shop, folder):
    (folder / "empty.jsonl").touch()
    (folder / "notes.md").write_text("# Notes\n")
    (folder / "torn.jsonl").write_text(Script().reply().reply().text[:-30])
    warnings = cli("import", folder, folder / "gone.jsonl", "--repo", "shop").stderr
    assert "empty.jsonl: The file is empty." in warnings
    assert "notes.md: The file is not a Claude Code transcript or a Codex rollout." in warnings
    assert "torn.jsonl line 2: The last line is cut off." in warnings
    assert "gone.jsonl: It cannot be read: No such file" in warnings
    assert Session.objects.get().tokens_input == 1000


def test_an_import_fails_with_no_transcript_or_no_such_repository(cli, shop, folder):
    assert "No transcript was found" in cli("import", folder, "--repo", "shop", exits=1).refusal
    assert "no repository called shpo" in cli("import", folder, "--repo", "shpo", exits=1).refusal


def test_only_what_is_new_in_a_file_is_read(cli, shop, folder):
    script = Script().bash("python a.py", "Exit code 127\nbash: python: command not found")
    size = script.save(folder).stat().st_size
    assert cli.json("import", folder, "--repo", "shop")["bytes_read"] == size
    assert cli.json("import", folder, "--repo", "shop")["files_unchanged"] == 1
    grown = script.bash("python3 a.py").save(folder).stat().st_size
    assert cli.json("import", folder, "--repo", "shop")["bytes_read"] == grown - size
    assert "python3" in Record.objects.get().resolution["action"]
    assert cli.json("import", folder, "--repo", "shop", "--again")["bytes_read"] == grown


def test_a_database_that_lost_an_import_gets_it_again(cli, shop, folder):
    Script().reply().save(folder)
    cli("import", folder, "--repo", "shop")
    Session.objects.all().delete()
    Receipt.objects.all().delete()
    cli("import", folder, "--repo", "shop")
    assert Session.objects.count() == 1


def test_a_refusal_that_comes_in_a_later_read_takes_back_the_record(cli, shop, folder):
    script = Script(stream=True)
    call = script.ask("Bash", {"command": "deploy"})
    script.answer(call, "Not on Fridays", failed=True).save(folder)
    cli("import", folder, "--repo", "shop")
    script.result(0.1, denied=[call]).save(folder)
    cli("import", folder, "--repo", "shop")
    assert (Session.objects.get().failures_blocked, Record.objects.count()) == (1, 0)


def test_a_workflow_run_is_taken_from_the_environment(cli, shop, folder, monkeypatch):
    Script(stream=True).result(0.1).save(folder)
    cli("import", folder, "--repo", "shop")
    for name, value in {"RUN_ID": "812", "HEAD_REF": "cart", "REF": "refs/pull/7/merge"}.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    cli("import", folder, "--repo", "shop")
    assert Session.objects.values_list("run_id", "branch", "pull_request", "dated").get() == (
        "812",
        "cart",
        7,
        False,
    )


def test_sessions_find_their_repository_by_their_folders_remote(cli, shop, folder, tmp_path):
    checkout = tmp_path / "checkout"
    subprocess.run(["git", "init", "-q", checkout], check=True)
    subprocess.run(
        ["git", "-C", checkout, "remote", "add", "origin", "git@git.example.com:Team/shop"], check=True
    )
    Script("here", cwd=str(checkout)).reply().save(folder)
    Script("worktree", cwd=f"{checkout}/.claude/worktrees/gone").reply().save(folder)
    Script("linked", cwd="/gone").add("pr-link", prNumber=7, prRepository="team/shop").save(folder)
    Script("stray", cwd="/gone").reply().save(folder)
    assert "Left over: 1 session (stray) from /gone." in cli("import", folder).stderr
    assert {session.key for session in shop.sessions.all()} == {"here", "worktree", "linked"}
    assert cli.json("import", folder)["left_over"] == [{"folder": "/gone", "sessions": ["stray"]}]
    assert "Nothing was imported" in cli("import", next(folder.rglob("stray.jsonl"))).stdout


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("https://user:pw@host.example/team/app.git/", "ssh://git@host.example:2222/team/app"),
        ("/srv/app/.git", "file:///srv/app"),
    ],
)
def test_a_remote_is_the_same_however_it_is_written(first, second):
    assert identity(first) == identity(second) != identity("https://host.example/other/app")


@pytest.mark.parametrize(
    ("remote", "is_matched"),
    [
        ("work:team/shop.git", True),
        ("ssh://git@work/team/shop", True),
        ("ssh://git@ssh.git.example.com:443/team/shop.git", True),
        ("git@private:team/shop.git", False),
    ],
)
def test_a_remote_through_an_ssh_alias_or_port_443_finds_its_repository(
    cli, shop, folder, tmp_path, monkeypatch, remote, is_matched
):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/config").write_text(
        "Host work\n HostName ssh.git.example.com\n Port 443\nHost private\n HostName git.example.org\n"
    )
    subprocess.run(["git", "init", "-q", tmp_path / "checkout"], check=True)
    subprocess.run(["git", "-C", tmp_path / "checkout", "remote", "add", "origin", remote], check=True)
    Script(cwd=str(tmp_path / "checkout")).reply().save(folder)
    cli("import", folder)
    assert shop.sessions.exists() == is_matched


def test_the_preview_shows_each_failure_once_and_stores_nothing(cli, shop, folder):
    for name in "ab":
        Script(name).mistype_option().save(folder)
    shown = cli("import", folder, "--repo", "shop", "--preview").stdout
    assert "shop: 2 sessions" in shown
    assert shown.count("Bash: tracker list --owner …  (2 times)") == 1
    assert "error: unknown option '--owner'" in shown
    assert "-> worked: tracker list --ownerId …" in shown
    assert not shop.sessions.exists()


def test_several_cores_give_the_same_totals(cli, shop, folder, monkeypatch):
    monkeypatch.setattr(workers, "PARALLEL_FROM_BYTES", 1)
    monkeypatch.setattr(workers, "BYTES_PER_TASK", 1)
    monkeypatch.setattr(workers, "TASKS_AHEAD", 2)
    for name in "abc":
        Script(name).mistype_option().save(folder)
    (folder / "empty").touch()
    assert "no repository called shpo" in cli("import", folder, "--repo", "shpo", exits=1).refusal
    assert multiprocessing.active_children() == []
    assert "is empty" in cli("import", folder, "--repo", "shop").stderr
    assert cli.json("sessions")["cost_usd"] == 0.027


def test_the_command_opens_the_database_by_itself(installation, folder):
    Script().mistype_option().save(folder)
    assert "Left over: 1 session" in installation.run("import", folder).stderr


def test_a_dry_run_stores_nothing(cli, shop, folder, tmp_path):
    Script().mistype_option().save(folder)
    [upload] = json.loads(cli("import", folder, "--repo", "shop", "--dry-run").stdout)
    assert upload["body"]["sessions"][0]["failures"][0]["fix"]["new"] == "--ownerId"
    assert not Session.objects.exists()
    assert not (tmp_path / "home").exists()


def test_no_prompt_or_secret_reaches_the_database_or_the_data_folder(cli, shop, folder, tmp_path):
    private_script().save(folder)
    cli("import", folder, "--repo", "shop", "--confidence-min", "low")
    rows = repr([list(model.objects.values()) for model in apps.get_models()])
    files = repr([file.read_bytes() for file in (tmp_path / "home").iterdir()])
    assert "command not found" in rows
    assert "command not found" in files
    assert [text for text in PRIVATE if text in rows + files] == []
    assert "/home/dev" not in rows
