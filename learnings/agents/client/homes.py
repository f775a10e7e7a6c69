"""Where the agents keep their settings and transcripts on this machine."""

import json
import os
from pathlib import Path


def claude_home() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()


def codex_home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser()


def has_managed_plugin() -> bool:
    """Whether an organization's managed settings have had Claude Code install Signbook's plugin."""
    try:
        installed = json.loads((claude_home() / "plugins/installed_plugins.json").read_bytes())["plugins"]
        return any(one["scope"] == "managed" for one in installed["signbook@signbook"])
    except (OSError, ValueError, LookupError, TypeError):
        return False


def where_to_look() -> str:
    claude, codex = claude_home() / "projects", codex_home() / "sessions"
    return f"Claude Code keeps its own in {claude}, and Codex in {codex}."


def usual_folders() -> list[Path]:
    """Those that exist, of the folders in which the agents keep their transcripts."""
    folders = claude_home() / "projects", codex_home() / "sessions", codex_home() / "archived_sessions"
    return [folder for folder in folders if folder.is_dir()]
