"""Real `web`, `worker` and `beat` processes. scripts/test-postgresql provides their servers."""

import json
import os
import re
import time
from contextlib import suppress
from http.client import HTTPConnection

import httpx
import pytest

from config.cli import serve
from tests.learnings.signs.backlogs import NOTES, backlog, entry
from tests.support.installation import Installation
from tests.support.programs import free_port, wait_until
from tests.support.scaled import machine
from tests.support.services import empty_database
from tests.support.stalls import hanging_repositories, idle_connections


@pytest.fixture
def make_machine(tmp_path):
    if not (redis_url := os.environ.get("SIGNBOOK_TEST_REDIS_URL")):
        pytest.skip("scripts/test-postgresql runs this.")
    with empty_database(os.environ["SIGNBOOK_TEST_DATABASE_URL"]) as database_url:
        yield lambda name: machine(tmp_path / name, database_url, redis_url)


@pytest.fixture
def start():
    processes = []
    yield lambda where, *arguments: processes.append(where.start(*arguments)) or processes[-1]
    for process in processes:
        process.terminate()
    assert [process.wait() for process in processes] == [0] * len(processes)


def is_healthy(port, query=""):
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/healthz{query}", trust_env=False).is_success
    return False


def logged(installation):
    return [json.loads(line) for line in installation.log.read_text().splitlines()]


def test_the_main_job_through_redis_and_two_workers(make_machine, make_remote, start, tmp_path):
    web, beat, *workers = map(make_machine, ("web", "beat", "worker-1", "worker-2"))
    port = free_port()
    # All at once on an empty database: one of them migrates it, and the others wait.
    start(web, "web", "--port", port)
    start(beat, "beat")
    for worker in workers:
        start(worker, "worker", "--threads", 1)
    wait_until(lambda: is_healthy(port) and all("is running" in w.log.read_text() for w in workers), 180)
    before_the_first_sweep = [line for line in logged(web) if line["message"].endswith(": /healthz")]
    token = web.run("token", "create", "t", "--role", "admin").stdout.strip()
    headers = {"Authorization": f"Bearer {token}"}

    remotes = {name: make_remote(name, {"CLAUDE.md": NOTES, **backlog(entry("one"))}) for name in "abcd"}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}/api/v1", headers=headers, trust_env=False) as api:
        for name, remote in remotes.items():
            # No push ends until two have begun, which takes both workers.
            two_have_begun = f"[ $(ls {tmp_path}/*.pushing | wc -l) -gt 1 ]"
            remote.hook(
                "pre-receive", f"touch {tmp_path}/{name}.pushing; until {two_have_begun}; do sleep 0.1; done"
            )
            api.post("/repos", json={"url": str(remote.path), "write_mode": "push"}).raise_for_status()
        for name in remotes:
            wait_until(lambda name=name: api.post(f"/repos/{name}/signs/one/approve").is_success)
        for name in remotes:
            wait_until(lambda name=name: api.get(f"/repos/{name}/signs/one").json()["status"] == "applied")
        link = re.search(r"http://\S+", logged(web)[0]["message"])[0]
        assert 'type="password"' in api.get(link).text

    assert all(remote.read("CLAUDE.md").count("### Title of one") == 1 for remote in remotes.values())
    assert all(list((worker.home / "mirrors").glob("*.git")) for worker in workers)
    assert not (web.home / "mirrors").exists()
    errors = [line for each in (web, beat, *workers) for line in logged(each) if line["level"] == "error"]
    assert [line for line in errors if line not in before_the_first_sweep] == []
    assert {finding["status"] for finding in beat.json("doctor")} <= {"ok", "warning"}


def test_the_roles_go_on_beside_idle_connections_and_a_host_that_hangs(make_machine, remote, start):
    web, worker = make_machine("web"), make_machine("worker")
    port, token = free_port(), web.run("token", "create", "t", "--role", "admin").stdout.strip()
    url, headers = f"http://127.0.0.1:{port}/api/v1", {"Authorization": f"Bearer {token}"}
    with hanging_repositories(web, 3) as wait_for_a_caller:
        start(web, "web", "--port", port, "--processes", 1, "--threads", 1)
        start(worker, "worker", "--threads", 1)
        start(worker, "beat")
        wait_for_a_caller()
        wait_until(lambda: is_healthy(port), 180)
        with (
            idle_connections(port, 100),
            httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as api,
        ):
            api.post("/repos", json={"url": str(remote.path)}).raise_for_status()
            wait_until(lambda: api.get("/repos/app").json()["synced_at"])


@pytest.mark.parametrize(
    ("host", "url"),
    [("0.0.0.0", "http://localhost:8000"), ("::", "http://localhost:8000"), ("::1", "http://[::1]:8000")],
)
def test_the_first_link_is_one_that_a_browser_can_open(db, monkeypatch, caplog, settings, host, url):
    settings.ALLOWED_HOSTS = []
    monkeypatch.setattr(serve, "_start_scaled_out", lambda role: None)
    monkeypatch.setattr(serve.connection, "close", lambda: None)
    monkeypatch.setattr(pytest.importorskip("config.cli.gunicorn").Gunicorn, "run", lambda self: None)
    serve.web(["--host", host], standalone_mode=False)
    assert f"one-time link: {url}/welcome/" in caplog.text


def test_a_backup_moves_sqlite_to_postgresql_and_back(make_machine, make_remote, tmp_path):
    embedded, scaled, again = Installation(tmp_path / "a"), make_machine("b"), Installation(tmp_path / "c")
    with embedded.serve("--demo"):
        embedded.env["SIGNBOOK_HOME"] += "/demo"
        embedded.run("backup", tmp_path / "from-sqlite")
    scaled.run("restore", tmp_path / "from-sqlite")
    assert "--overwrite" in scaled.run("restore", tmp_path / "from-sqlite", exits=1).stderr
    scaled.run("backup", tmp_path / "from-postgresql")
    again.run("restore", tmp_path / "from-postgresql")
    for listing in (["signs", "list"], ["stats"], ["records", "list"], ["sessions"]):
        assert embedded.json(*listing) == scaled.json(*listing) == again.json(*listing)
    scaled.run("repo", "add", make_remote("another").path)


def test_a_connection_stays_alive_after_a_body_that_came_late(make_machine, start):
    port = free_port()
    start(make_machine("web"), "web", "--port", port)
    wait_until(lambda: is_healthy(port, "?only=database"))
    client = HTTPConnection("127.0.0.1", port)
    client.request("POST", "/api/v1/nothing", headers={"Content-Length": "2"})
    refusal = client.getresponse()
    refusal.read()
    assert not refusal.will_close
    time.sleep(0.05)
    client.send(b"{}")
    client.request("GET", "/healthz?only=database")
    assert client.getresponse().status == 200


def test_a_role_says_what_it_needs(installation):
    assert "needs SIGNBOOK_DATABASE_URL (PostgreSQL) and" in installation.run("worker", exits=1).stderr
