import json
import shutil

import pytest

from tests.learnings.agents.scripts import Script

CORRECTION = "No, we never install with npm here, it breaks the lock file"
LESSON = {
    "title": "Install with pnpm",
    "problem": "npm rewrites the lock file.",
    "solution": "Use `pnpm add`.",
    "quote": "we never install with npm here",
}
PLAYER = """#!/bin/sh
number=$(ls "{folder}" | grep -c prompt)
cat > "{folder}/prompt-$number"
[ -e "{folder}/reply-$number" ] && . "{folder}/reply-$number" || echo '{{"lessons": []}}'
"""


class FakeModel:
    """A program that saves each prompt, and gives the planned replies in turn."""

    def __init__(self, folder, program):
        self.folder, self.program = folder, program
        folder.mkdir()
        program.write_text(PLAYER.format(folder=folder))
        program.chmod(0o755)
        self.planned = 0

    def runs(self, shell):
        (self.folder / f"reply-{self.planned}").write_text(shell)
        self.planned += 1

    def prints(self, text):
        self.runs(f"cat <<'END'\n{text}\nEND\n")

    def finds(self, *lessons, **more):
        self.prints(json.dumps({"lessons": lessons, **more}))

    @property
    def prompts(self):
        return [file.read_text() for file in sorted(self.folder.glob("prompt-*"))]


def corrected(session="s1", words=CORRECTION, **options):
    return Script(session, **options).prompt("Add a date picker.").bash("npm install dayjs").prompt(words)


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The whole PATH, beside an empty home folder: no test can reach a developer's own agent or sessions."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("git", "cat", "ls", "grep", "sleep", "touch"):
        (folder / name).symlink_to(shutil.which(name))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("HOME", str(tmp_path / "person"))
    monkeypatch.delenv("CLAUDE_CONFIG_DIR", raising=False)
    return folder


@pytest.fixture
def model(tmp_path, programs):
    return FakeModel(tmp_path / "model", programs / "wordsmith")


@pytest.fixture
def reflect(cli, shop, folder, model):
    def run(*options, **expected):
        return cli("reflect", folder, "--repo", "shop", "--with", "wordsmith", *options, **expected)

    return run
