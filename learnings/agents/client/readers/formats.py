"""Tells from a file's first bytes which agent wrote it, and so which reader it needs."""

import json
import re
from typing import BinaryIO

from learnings.agents.client.readers.claude_code.reader import ClaudeCodeReader
from learnings.agents.client.readers.codex.reader import CodexReader
from learnings.agents.client.readers.stream import HEAD_BYTES

Reader = ClaudeCodeReader | CodexReader

TELLING_KEY = re.compile(r'"(?:(?P<codex>payload|instructions|record_type)|message|session_?[iI]d)"\s*:')
# Asked only of a file in which neither reader found a session. The first match wins.
OTHER_AGENTS = {
    "codex exec --json": r'"type":\s*"thread\.started"',
    "GitHub Copilot": r'"type":\s*"session\.start"',
    "Gemini CLI": r'"projectHash"\s*:|"type":\s*"gemini"',
    "OpenCode": r'"(?:id|sessionID)":\s*"ses_',
    "Factory Droid": r'"type":\s*"session_start"',
    "Pi": r'\A\{"type":\s*"session",.*"cwd"',
    "Cursor": r'\A\{"role":\s*"(?:user|assistant)",\s*"message"',
}


def reader_for(file: BinaryIO) -> Reader:
    found = TELLING_KEY.search(_head(file))
    return CodexReader() if found and found["codex"] else ClaudeCodeReader()


def other_agent(file: BinaryIO) -> str:
    """The name of the program that wrote it, if that is a known one whose files are not read. Else empty."""
    head = _head(file)
    return next((name for name, mark in OTHER_AGENTS.items() if re.search(mark, head)), "")


def _head(file: BinaryIO) -> str:
    file.seek(0)
    head = file.read(HEAD_BYTES)
    file.seek(0)
    return head.decode(json.detect_encoding(head), "replace")
