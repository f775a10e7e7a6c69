"""From a first run to a commit, through the real command, server, worker and browser."""

import json
import subprocess
import sys
import urllib.request
from pathlib import Path

from playwright.sync_api import expect

from learnings.signs.backlog.entries import BACKLOG_PATH
from tests.learnings.agents.scripts import Script
from tests.learnings.signs.backlogs import NOTES, backlog, entry
from tests.support.browser import create_admin
from tests.support.installation import Installation
from tests.support.programs import wait_until

CHECKOUT = Path(__file__).parent.parent
METADATA = {
    "schema_version": "2.0",
    "project": "tidy",
    "last_updated": "2026-03-02T10:00:00Z",
    "tasks": [{"index": 1, "description": "Split the module", "status": "completed"}],
    "pull_requests": [
        {
            "task_index": 1,
            "pr_number": 7,
            "branch_name": "claude-step-tidy-1",
            "reviewer": "reviewer-a",
            "pr_state": "merged",
            "created_at": "2026-03-02T09:00:00Z",
            "ai_operations": [
                {
                    "type": "PRCreation",
                    "model": "m",
                    "cost_usd": 1.25,
                    "created_at": "2026-03-02T09:00:00Z",
                    "workflow_run_id": 1,
                }
            ],
        }
    ],
}


def with_sign_and_cost(make_remote):
    remote = make_remote(files={"CLAUDE.md": NOTES, **backlog(entry("one"))})
    remote.push({"projects/tidy.json": json.dumps(METADATA)}, "claudestep-metadata")
    return remote


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return reply.read().decode()


def test_from_the_first_run_link_to_the_commit(make_remote, new_installation, page):
    remote = with_sign_and_cost(make_remote)
    with new_installation.serve(remote.path) as server:
        create_admin(page, server.first_run_link)
        expect(page.locator("#total")).to_contain_text("$1.25")
        page.get_by_role("link", name="Signs waiting").click()
        page.wait_for_url("**/review/")  # Until it has loaded, htmx has not wired its buttons.
        page.get_by_role("button", name="Approve").first.click()
        wait_until(lambda: "signbook/signs" in remote.branches())
        assert "### Title of one" in remote.read("CLAUDE.md", "signbook/signs")

        remote.merge("signbook/signs")
        page.goto(f"{server.url}/repositories/app/")
        page.get_by_role("button", name="Sync now").click()
        expect(page.get_by_role("link", name="1 sign", exact=True)).to_have_attribute(
            "href", "/review/?repo=app&show=applied"
        )
        server.process.terminate()
        assert server.process.wait() == 0
        assert "Traceback" not in server.log.read_text()
    assert sorted(file.name for file in new_installation.folder.iterdir()) == ["home", "serve.log"]


def test_the_wheel_does_the_main_job_outside_the_checkout(make_remote, tmp_path):
    uv, venv = Path(sys.executable).with_name("uv"), tmp_path / "venv"
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", tmp_path, CHECKOUT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, venv], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    # The locked versions, without the development group: what the wheel forgot to ask for is then missing.
    export = [uv, "export", "--quiet", "--frozen", "--no-dev", "--no-emit-project", "--no-hashes"]
    (tmp_path / "locked.txt").write_bytes(
        subprocess.run(export, cwd=CHECKOUT, check=True, capture_output=True).stdout
    )
    subprocess.run(
        [uv, "pip", "install", "--quiet", "--python", venv, "-c", "locked.txt", wheel],
        cwd=tmp_path,
        check=True,
    )

    remote, installed = (
        with_sign_and_cost(make_remote),
        Installation(tmp_path / "elsewhere", venv / "bin/signbook"),
    )
    for name in ("config", "core", "dashboard"):
        (installed.folder / f"{name}.py").write_text("raise SystemExit('the project was imported')")
    installed.env["PYTHONPATH"] = "."
    installed.run("repo", "add", remote.path, "--write", "push")
    assert installed.json("stats")["cost_usd"] == 1.25
    transcript = Script().prompt("Always use pnpm").save(tmp_path)
    # `cat` answers with the prompt, whose example is no lesson.
    assert installed.json("reflect", transcript, "--repo", "app", "--with", "cat")["dropped"] == 1
    installed.run("signs", "approve", "--repo", "app", "one")
    with installed.serve() as server:
        assert 'type="password"' in fetch(server.url)
        assert all(
            fetch(f"{server.url}/static/{file}") for file in ("signbook/signbook.css", "signs/queue.js")
        )
        wait_until(lambda: '"applied"' in remote.read(BACKLOG_PATH))
    assert "### Title of one" in remote.read("CLAUDE.md")
