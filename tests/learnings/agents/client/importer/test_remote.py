"""Imports over HTTP, to a server on loopback."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.errors import Refused
from core.repos.tokens.services import issue_token
from learnings.agents import api
from learnings.agents.client.server import Client
from learnings.agents.models import Session
from learnings.agents.sessions.schemas import read_body
from tests.learnings.agents.scripts import PRIVATE, Script, private_script


@pytest.fixture
def server(live_server, shop, monkeypatch):
    monkeypatch.setenv("SIGNBOOK_URL", live_server.url)
    monkeypatch.setenv("SIGNBOOK_TOKEN", issue_token("ci", Role.AGENT, by=COMMAND_LINE)[1])
    return live_server


def test_the_wire_carries_what_a_dry_run_shows_and_nothing_private(cli, server, folder, monkeypatch):
    bodies = []
    monkeypatch.setattr(api, "read_body", lambda body, *rest: bodies.append(body) or read_body(body, *rest))
    private_script().save(folder)
    shown = json.loads(cli("import", folder, "--repo", "shop", "--dry-run").stdout)
    assert bodies == []
    cli("import", folder, "--repo", "shop")
    assert [json.loads(body) for body in bodies] == [upload["body"] for upload in shown]
    assert b"command not found" in bodies[0]
    assert [text for text in [*PRIVATE, "/home/dev"] if text.encode() in bodies[0]] == []
    assert cli.json("import", folder, "--repo", "shop")["files_unchanged"] == 1


def test_a_second_machine_needs_no_database_and_changes_no_total(cli, server, folder, installation):
    Script().mistype_option().save(folder)
    cli("import", folder, "--repo", "shop")
    before = cli.json("sessions")
    remote = {name: os.environ[name] for name in ("SIGNBOOK_URL", "SIGNBOOK_TOKEN")}
    assert "1 session imported" in installation.run("import", folder, "--repo", "shop", **remote).stdout
    assert cli.json("sessions") == before
    assert [file.name for file in installation.home.iterdir()] == ["transcript-cursors.sqlite3"]


def test_other_commands_say_that_they_do_not_use_the_server(installation):
    done = installation.run("sessions", SIGNBOOK_URL="http://127.0.0.1:9")
    assert "this machine's database, not the server" in done.stderr


def test_a_refusal_says_what_to_change(cli, server, folder, monkeypatch):
    Script().mistype_option().save(folder)
    assert "needs a reviewer" in cli("import", folder, "--repo", "shop", "--auto-approve", exits=1).refusal
    assert "no repository called shpo" in cli("import", folder, "--repo", "shpo", exits=1).refusal
    monkeypatch.setenv("SIGNBOOK_TOKEN", "wrong")
    assert "does not accept SIGNBOOK_TOKEN" in cli("import", folder, "--repo", "shop", exits=1).refusal
    assert not Session.objects.exists()


def test_a_busy_server_is_asked_again_and_a_redirect_is_not_followed():
    statuses, asked = [503, 302], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(statuses.pop(0))
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as fake:
        threading.Thread(target=fake.serve_forever, args=[0.01], daemon=True).start()
        with pytest.raises(Refused, match="answered HTTP 302"):
            Client(f"http://127.0.0.1:{fake.server_port}", "token", pauses=(0, 0)).call("GET", "/me")
        fake.shutdown()
    assert asked == ["/api/v1/me", "/api/v1/me"]
