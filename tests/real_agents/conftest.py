import json
import os
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.real_agents.model import ScriptedModel
from tests.support.git import git

CLAUDE = Path(__file__).parents[2] / ".tools/agents/node_modules/.bin/claude"


class Laptop:
    """An engineer's machine: an empty home folder, a clone, and none of this process's environment."""

    def __init__(self, folder, remote, signbook, model):
        self.home, self.checkout, self.model = folder / "laptop", folder / "checkout", model
        self.home.mkdir()
        git(folder, "clone", remote.path, self.checkout)
        self.streams = folder / "streams"
        self.streams.mkdir()
        self.transcripts = self.home / ".claude/projects"
        self.env = {
            "PATH": f"{signbook.parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "SHELL": "/bin/bash",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "not-a-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "SIGNBOOK_HOOK_WAIT_SECONDS": "4",
        }

    def run(self, *words, stdin="", exits=0):
        done = subprocess.run(
            words, cwd=self.checkout, env=self.env, input=stdin, capture_output=True, text=True, timeout=180
        )
        assert done.returncode == exits, done.stderr or done.stdout
        return done.stderr if exits else done.stdout

    def claude(self, prompt, *options):
        """Returns the run's result line, and keeps its stream in `streams`."""
        output = "--output-format", "stream-json", "--verbose"
        permissions = "--permission-mode", "default", "--allowedTools", "Bash,Agent"
        stream = self.run(CLAUDE, "--print", prompt, *output, *permissions, *options)
        result = [line for line in map(json.loads, stream.splitlines()) if line["type"] == "result"][-1]
        (self.streams / f"{result['uuid']}.jsonl").write_text(stream)
        return result


@pytest.fixture
def model():
    with ScriptedModel() as server:
        yield server
        server.shutdown()


@pytest.fixture
def laptop(tmp_path, remote, installation, model):
    if not CLAUDE.exists():
        pytest.fail("Run these tests with scripts/test-agents, which installs Claude Code.")
    installation.run("repo", "add", remote.path, "--name", "app", "--write", "off")
    return Laptop(tmp_path, remote, installation.command, model)


@pytest.fixture
def api(installation, laptop):
    """Starts a server, installs the hook on the laptop, and gives an admin's client for the repository."""
    agent, admin = (
        installation.run("token", "create", role, "--role", role).stdout.strip()
        for role in ("agent", "admin")
    )
    with installation.serve() as server:
        laptop.run("signbook", "hook", "install", "--url", server.url, "--token-stdin", stdin=agent)
        headers = {"Authorization": f"Bearer {admin}"}
        with httpx.Client(
            base_url=f"{server.url}/api/v1/repos/app", headers=headers, trust_env=False
        ) as client:
            yield client
