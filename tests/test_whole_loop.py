"""From a failure to the hint in a teammate's session, through the real command, server and remote."""

import httpx

from tests.learnings.agents.client.hook.claude import Claude, context_of
from tests.learnings.agents.scripts import Script
from tests.support.git import git
from tests.support.programs import wait_until

WRONG, RIGHT = "tracker list --owner kx7qpwmdzt", "tracker list --ownerId kx7qpwmdzt"
ERROR = "Exit code 1\nerror: unknown option '--owner'\n(Did you mean --ownerId?)"


def test_three_failures_a_pause_a_fix_a_draft_approval_the_commit_and_the_hint(installation, remote):
    installation.run("repo", "add", remote.path, "--name", "app", "--write", "push")
    agent, admin = (
        installation.run("token", "create", role, "--role", role).stdout.strip()
        for role in ("agent", "admin")
    )
    checkout = installation.folder / "checkout"
    git(installation.folder, "clone", remote.path, checkout)

    with installation.serve() as server:
        headers = {"Authorization": f"Bearer {admin}"}
        api = httpx.Client(base_url=f"{server.url}/api/v1/repos/app", headers=headers, trust_env=False)
        api.patch("/recorder", json={"hook_action": "pause"}).raise_for_status()
        setup = "--project", checkout, "--url", server.url, "--token-stdin"
        installation.run("hook", "install", *setup, stdin=agent)
        assert agent not in (checkout / ".claude/settings.json").read_text()

        first, script = Claude(installation, checkout, "first"), Script("first", cwd=str(checkout))
        first.send("SessionStart", source="startup")
        first.wait_for_sender()
        for _ in range(3):
            assert first.end_batch() is None
            call = script.ask("Bash", {"command": WRONG})
            first.fail(WRONG, ERROR, tool_use_id=call)
            script.answer(call, ERROR, failed=True).save(first.transcript.parent)
            first.wait_for_sender()
        pause = first.end_batch()
        assert pause["continue"] is False
        assert "3 times in this session" in pause["stopReason"]
        assert first.end_batch() is None

        script.bash(RIGHT).save(first.transcript.parent)
        assert first.send("Stop") is None
        first.wait_for_sender()
        assert api.get("/sessions/first").json()["failures"]["real"] == 3
        assert api.get("/records").json()["count"] == 3
        [draft] = api.get("/signs").json()["items"]
        assert draft["status"] == "pending"
        assert Claude(installation, checkout, "too-early").fail(WRONG, ERROR) is None

        api.post(f"/signs/{draft['id']}/approve").raise_for_status()
        wait_until(lambda: api.get(f"/signs/{draft['id']}").json()["status"] == "applied", seconds=90)
        assert "--ownerId" in remote.read("CLAUDE.md")

        git(checkout, "pull")
        second = Claude(installation, checkout, "second")
        second.send("SessionStart", source="startup")
        second.wait_for_sender()
        hint = context_of(second.fail("tracker list --owner zz81", ERROR))
        assert draft["solution"] in hint
        assert "(CLAUDE.md)" in hint
        assert api.post("/hook/loaded", json={"session": "second"}).json()["signs"] == [draft["id"]]
        second.wait_for_sender()
