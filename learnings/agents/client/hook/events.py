"""What an agent sends a hook, and what the hook remembers of a session between events."""

import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

from core.errors import Refused
from learnings.agents.client.hook import folder

SESSIONS = "sessions"
LONGEST_ID = 200
LONGEST_ANSWER = 9500
"""Both agents cut a hook's text at 10,000 characters."""
NOT_CONNECTED = "/"
"""Noted as the repository of a session whose checkout is not connected. None can have this name."""


class HookEvent:
    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self.name = self.text("hook_event_name")
        self.session = self.text("session_id")[:LONGEST_ID]
        self.notes = Notes(self.session)

    @classmethod
    def read(cls, payload: bytes) -> "HookEvent":
        try:
            fields = json.loads(payload.decode("utf-8-sig", errors="replace"))
        except ValueError as error:
            raise Refused(f"The hook's input is not JSON: {error}") from error
        if not isinstance(fields, dict) or not (event := cls(fields)).session:
            raise Refused("The hook's input has no session_id.")
        return event

    def text(self, name: str) -> str:
        """Empty if the field is missing, or is not text."""
        value = self.fields.get(name)
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""

    @property
    def is_from_codex(self) -> bool:
        """Told by its file's name. That is null for a session that Codex does not save."""
        transcript = self.fields.get("transcript_path", "")
        return transcript is None or Path(str(transcript)).name.startswith("rollout-")

    def is_first_copy(self, call: str) -> bool:
        """The hook may be installed twice, as by the plugin and a project. Only one copy acts on a call."""
        return not call or self.notes.is_first(f"{self.name} {call}")

    @property
    def root(self) -> str:
        """The folder in which the session started. `cwd` follows the agent's `cd`."""
        stated = "" if self.is_from_codex else os.environ.get("CLAUDE_PROJECT_DIR")
        root = self.notes.read("root") or stated or self.text("cwd")
        return (root or str(Path.cwd())).rstrip("/\\")


class Notes:
    """A file for each note, so that parallel tool calls need no lock."""

    def __init__(self, session: str) -> None:
        self.session = session

    def read(self, name: str) -> str:
        return folder.read(self._file(name))

    def write(self, name: str, text: str) -> None:
        folder.write(self._file(name), text)

    def is_first(self, name: str) -> bool:
        """True for one caller only."""
        folder.make_room_for(self._file(name))
        try:
            self._file(name).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def take(self, name: str) -> str:
        """Removes the note, and gives it to one caller only."""
        text = self.read(name)
        try:
            self._file(name).unlink()
        except FileNotFoundError:
            return ""
        return text

    def _file(self, name: str) -> Path:
        return folder.path(SESSIONS, file_name(self.session), file_name(name))


def file_name(text: str) -> str:
    """Safe as one part of a path, whatever the text."""
    return f"{re.sub(r'[^A-Za-z0-9-]', '_', text)[:60]}-{zlib.crc32(text.encode()):08x}"
