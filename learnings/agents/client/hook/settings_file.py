"""Adds the hook to an agent's settings, and takes it out again, keeping all else."""

import json
import re
from pathlib import Path
from typing import Any

from core.errors import Refused
from core.text.decoding import NotText, decode
from learnings.agents.client.homes import claude_home, codex_home
from learnings.agents.protocol import Agent

SHARED, LOCAL = ".claude/settings.json", ".claude/settings.local.json"
IN_A_PROJECT = {Agent.CLAUDE: (SHARED, LOCAL), Agent.CODEX: (".codex/hooks.json",)}
ENDINGS = ("Stop", "SubagentStop", "SessionEnd")
EVENTS = {
    Agent.CLAUDE: (
        "SessionStart",
        "InstructionsLoaded",
        "PreToolUse",
        "PostToolUseFailure",
        "PostToolBatch",
        *ENDINGS,
    ),
    Agent.CODEX: ("SessionStart", "PreToolUse", "PostToolUse", *ENDINGS),
}
# `|| true` spares a teammate who has no Signbook an error after every tool call.
COMMAND = "signbook hook || true"
IN_POWERSHELL = {Agent.CODEX: {"commandWindows": "signbook hook"}}
"""On Windows, Codex runs hooks in PowerShell, whose version 5 has no `||`."""
OURS = re.compile(r"""(?:^|[\s/\\"'])signbook(?:\.exe)?["']? hook(?:\s|$)""")
TIMEOUT_SECONDS = 5
SHORTER_TIMEOUTS = {(Agent.CODEX, "SessionEnd"): 3}
"""Codex warns of a longer one."""
MATCHERS = {"PreToolUse": "Bash|PowerShell", "PostToolUse": "Bash"}
"""These are about shell commands, so no other tool waits for the hook."""

Json = dict[str, Any]


class SettingsFile:
    def __init__(self, path: Path, agent: Agent = Agent.CLAUDE) -> None:
        self.path, self.agent = path, agent
        try:
            self.saved = decode(path.read_bytes() if path.exists() else b"")
            self.settings = json.loads(self.saved.text) if self.saved.text.strip() else {}
        except json.JSONDecodeError as error:
            raise Refused(f"{path} line {error.lineno}: {error.msg}. Mend the file first.") from error
        except (OSError, NotText) as error:
            raise Refused(f"{path} cannot be read: {getattr(error, 'strerror', error)}") from error
        if not _is_well_formed(self.settings):
            raise Refused(f"{path}: `hooks` must map each event to a list of objects. Mend the file first.")

    @classmethod
    def of_user(cls, agent: Agent = Agent.CLAUDE) -> "SettingsFile":
        return cls(
            codex_home() / "hooks.json" if agent is Agent.CODEX else claude_home() / "settings.json", agent
        )

    @classmethod
    def of_project(cls, project: Path, agent: Agent) -> list["SettingsFile"]:
        """The one that the team shares comes first."""
        return [cls(project / name, agent) for name in IN_A_PROJECT[agent]]

    @property
    def enables_plugin(self) -> bool:
        plugins = self.settings.get("enabledPlugins")
        return isinstance(plugins, dict) and any(
            on for name, on in plugins.items() if name.startswith("signbook@")
        )

    @property
    def events(self) -> list[str]:
        """Those for which the hook is registered."""
        hooks = self.settings.get("hooks", {})
        return [event for event, groups in hooks.items() if any(map(_holds_ours, groups))]

    @property
    def missing_events(self) -> list[str]:
        return [event for event in EVENTS[self.agent] if event not in self.events]

    def install(self) -> bool:
        """Says whether anything changed. An entry that somebody has adapted stays as it is."""
        missing = self.missing_events
        for event in missing:
            timeout = SHORTER_TIMEOUTS.get((self.agent, event), TIMEOUT_SECONDS)
            entry = {"type": "command", "command": COMMAND, "timeout": timeout}
            entry |= IN_POWERSHELL.get(self.agent, {})
            matcher = {"matcher": MATCHERS[event]} if event in MATCHERS else {}
            self.settings.setdefault("hooks", {}).setdefault(event, []).append({**matcher, "hooks": [entry]})
        if missing:
            self._save()
        return bool(missing)

    def uninstall(self) -> bool:
        events = self.events
        if not events:
            return False
        hooks = self.settings["hooks"]
        for event in events:
            hooks[event] = [kept for group in hooks[event] if (kept := _without_ours(group)) is not None]
            if not hooks[event]:
                del hooks[event]
        if not hooks:
            del self.settings["hooks"]
        self._save()
        return True

    def _save(self) -> None:
        try:
            if self.settings or self.path.is_symlink():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.write_bytes(self.saved.encode(self._laid_out()))
            else:
                self.path.unlink()
        except OSError as error:
            raise Refused(f"{self.path} cannot be written: {error.strerror}") from error

    def _laid_out(self) -> str:
        """With the indentation and line ends that the file had."""
        before = self.saved.text
        indent = re.search(r"\n([ \t]+)\S", before)
        text = json.dumps(self.settings, indent=indent[1] if indent else 2, ensure_ascii=False)
        text += "\n" if before.endswith("\n") or not before else ""
        return text.replace("\n", "\r\n") if "\r\n" in before else text


def _is_well_formed(settings: object) -> bool:
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    return isinstance(hooks, dict) and all(
        _is_list_of_objects(groups) and all(_is_list_of_objects(group.get("hooks", [])) for group in groups)
        for groups in hooks.values()
    )


def _is_list_of_objects(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _is_ours(entry: Json) -> bool:
    return OURS.search(str(entry.get("command", ""))) is not None


def _holds_ours(group: Json) -> bool:
    return any(map(_is_ours, group.get("hooks", [])))


def _without_ours(group: Json) -> Json | None:
    if not _holds_ours(group):
        return group
    others = [entry for entry in group["hooks"] if not _is_ours(entry)]
    return group | {"hooks": others} if others else None
