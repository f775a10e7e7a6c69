"""The plugin's files. tests/real_agents has Claude Code install and use it."""

import json
from importlib.metadata import version
from pathlib import Path

from learnings.agents import client

PLUGIN = Path(client.__file__).with_name("plugin")


def test_its_hooks_are_what_hook_install_writes(cli, tmp_path):
    cli("hook", "install", "--user")
    written = tmp_path / ".claude/settings.json"
    assert (PLUGIN / "hooks/hooks.json").read_text() == written.read_text(), f"Copy {written} over it."


def test_it_has_the_packages_version():
    """Claude Code updates a plugin only when this changes."""
    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["version"] == version("signbook")
