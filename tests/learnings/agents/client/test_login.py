"""Signing a machine in: the real command, a real server and a browser."""

import json
import re
import time
from importlib.metadata import version

import pytest
from playwright.sync_api import expect

from core.accounts.actors import COMMAND_LINE, Actor
from core.accounts.machines import logins
from core.accounts.machines.services import issue_personal_token
from core.accounts.models import MachineLogin, Role, Token
from core.repos.tokens.services import issue_token
from learnings.agents.client import login
from learnings.agents.client.address import Address, address_for_import, find_address, save_address
from learnings.agents.client.server import VERSION
from learnings.agents.models import Session
from tests.learnings.agents.scripts import Script
from tests.support.git import git, write_files
from tests.support.installation import Installation
from tests.support.programs import wait_until


def work_on(home, name):
    """A checkout, and a session of it in Claude Code's usual folder."""
    git(home, "init", name)
    git(home / name, "remote", "add", "origin", f"git@git.example.com:team/{name}.git")
    script = Script(name, cwd=str(home / name)).bash("fmtx src", "Exit code 127\nfmtx: command not found")
    script.save(home, f".claude/projects/{name}/{name}.jsonl")


@pytest.fixture
def answers(monkeypatch, member):
    """Stands for the time between two polls, in which a member does each of these in turn."""

    class Clock:
        monotonic = time.monotonic

        def __init__(self):
            self.due, self.waits = ["confirmed"], []

        def sleep(self, seconds):
            self.waits.append(seconds)
            if answer := self.due.pop(0):
                waiting = MachineLogin.objects.get(answer="")
                logins.answer_login(waiting, answer, by=Actor.of_user(member("viewer")))

    monkeypatch.setattr(login, "time", clock := Clock())
    return clock


def test_a_browser_signs_a_machine_in_and_out(live_server, visit, shop, tmp_path, monkeypatch):
    monkeypatch.setattr(logins, "INTERVAL_SECONDS", 1)
    laptop = Installation(tmp_path / "laptop")
    for name in ("shop", "diary"):
        work_on(laptop.folder, name)
    process = laptop.start("login", live_server.url, "--name", "walnut", "--yes")
    try:
        path = wait_until(lambda: re.search(r"/device/\S+", laptop.log.read_text()), seconds=90)[0]
        page = visit(path, "viewer")
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_text("Sign walnut in as viewer-a?")).to_be_visible()
        page.get_by_role("button", name="Confirm").click()
        expect(page.get_by_text("walnut is confirmed")).to_be_visible()
        assert process.wait(120) == 0, laptop.log.read_text()
    finally:
        process.kill()
    assert "signbook hook" in (laptop.folder / ".claude/settings.json").read_text()
    assert [session.key for session in Session.objects.all()] == ["shop"]
    assert laptop.json("whoami")["name"] == "viewer-a"

    page.goto(f"{live_server.url}/machines/")
    expect(page.get_by_role("row", name="walnut")).to_contain_text(VERSION)
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("No machine of yours is signed in")).to_be_visible()
    assert f"signbook login {live_server.url}" in laptop.run("whoami", exits=1).stderr


@pytest.mark.parametrize(("typed", "sessions"), [("n\nshow\nno\n", 0), ("n\n\n", 1)])
def test_nothing_is_installed_or_sent_unasked(
    cli, live_server, shop, answers, tmp_path, terminal, typed, sessions
):
    for name in ("shop", "diary"):
        work_on(tmp_path, name)
    output = cli("login", live_server.url, stdin=typed).output
    assert "shop: 1 session" in output
    assert "Of 1 session in projects that are not connected, nothing is sent" in output
    assert ("fmtx: command not found" in output) == ("show" in typed)
    assert Session.objects.count() == sessions
    assert not (tmp_path / ".claude/settings.json").exists()
    assert "hooks.json" not in output  # This machine has no Codex.


def test_it_slows_down_when_told_and_stops_when_denied(cli, live_server, answers):
    answers.due = ["", "", "denied"]
    assert "denied in the browser" in cli("login", live_server.url, exits=1).refusal
    assert answers.waits == [5, 5, 10]
    assert find_address() is None


def test_a_second_login_replaces_the_first_and_logout_revokes_it(cli, live_server, answers):
    answers.due *= 2
    for name in ("old", "new"):
        assert "signbook hook install --user" in cli("login", live_server.url, "--name", name).output
    assert [token.name for token in Token.objects.filter(revoked_at=None)] == ["new"]
    assert cli("whoami").output == f"{live_server.url} as viewer-a, from new\n"
    cli("logout")
    assert not Token.objects.filter(revoked_at=None).exists()
    assert "signbook login" in cli("whoami", exits=1).refusal


@pytest.mark.parametrize("forgets", [True, False])
def test_the_hooks_commands_leave_no_token_of_a_login_behind(cli, live_server, member, forgets):
    save_address(Address(live_server.url, issue_personal_token(member("viewer"), "a")), personal=True)
    if forgets:
        cli("hook", "uninstall", "--user", "--forget")
    else:
        shared = issue_token("laptops", Role.AGENT, by=COMMAND_LINE)[1]
        done = cli("hook", "install", "--user", "--url", live_server.url, "--token-stdin", stdin=shared)
        assert "replaces your login" in done.stderr
    assert not Token.objects.get(name="a").is_usable


def test_logout_does_not_revoke_a_token_that_others_share(cli, live_server):
    token, secret = issue_token("laptops", Role.AGENT, by=COMMAND_LINE)
    save_address(Address(live_server.url, secret))
    assert json.loads(cli("whoami", "--json").stdout)["machine"] is None
    cli("logout")
    token.refresh_from_db()
    assert token.is_usable
    assert find_address() is None


def test_logout_forgets_a_token_that_it_cannot_revoke_and_says_so(cli, live_server, member):
    save_address(
        Address(f"{live_server.url}/moved", issue_personal_token(member("viewer"), "a")), personal=True
    )
    assert "could not be revoked" in cli("logout").stderr
    assert find_address() is None


@pytest.mark.parametrize(
    "url", ["signbook.example.com", "http://[x", "https://a b", "https://me:secret@host"]
)
def test_an_address_that_cannot_be_right_is_refused(cli, url):
    assert "must look like" in cli("login", url, exits=1).refusal


def test_a_plugin_from_managed_settings_counts_as_the_hook_but_not_codexs(
    cli, live_server, answers, tmp_path
):
    (tmp_path / ".codex").mkdir()
    installed = {"version": 2, "plugins": {"signbook@signbook": [{"scope": "managed"}]}}
    write_files(tmp_path, {".claude/plugins/installed_plugins.json": json.dumps(installed)})
    cli("login", live_server.url, "--yes")
    assert not (tmp_path / ".claude/settings.json").exists()
    assert "signbook hook" in (tmp_path / ".codex/hooks.json").read_text()
    assert cli.json("hook", "doctor", "--project", tmp_path, exits=1)[0]["ok"]


def test_a_viewers_token_is_told_how_to_get_one_that_can_send(cli, live_server, monkeypatch):
    monkeypatch.setenv("SIGNBOOK_URL", live_server.url)
    monkeypatch.setenv("SIGNBOOK_TOKEN", issue_token("wall", Role.VIEWER, by=COMMAND_LINE)[1])
    refusal = cli("reflect", "--with", "none", exits=1).refusal
    assert f"cannot send anything. Run `signbook login {live_server.url}`" in refusal


def test_only_a_login_moves_imports_to_the_saved_server(monkeypatch):
    address = Address("https://signbook.example.com", "saved")
    save_address(address)
    assert address_for_import() is None
    save_address(address, personal=True)
    assert address_for_import() == address
    monkeypatch.setenv("SIGNBOOK_URL", "https://other.example.com")
    assert address_for_import() == ("https://other.example.com", "")


def test_the_version_that_a_machine_reports_is_the_packages():
    assert version("signbook") == VERSION
