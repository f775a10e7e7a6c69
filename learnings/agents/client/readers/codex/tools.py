"""Puts Codex's shell commands and patches, and their results, into the words of `events`."""

import re
import shlex
from enum import StrEnum
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

import msgspec
from msgspec import Raw, Struct

from learnings.agents.client.failures.signals import ends_of, was_stopped_by_guard
from learnings.agents.client.readers.events import decode_raw, text_of

SHELL, EDIT = "Bash", "Edit"
PATCH_TOOL, POLL_TOOL = "apply_patch", "write_stdin"
SHELL_TOOLS = frozenset({"exec_command", "shell_command", "shell", "container.exec", None})
"""A `local_shell_call` has no name."""
SCRIPT_OPTIONS = frozenset({"-lc", "-c", "-command", "/c"})
DRIVE = re.compile(r"[A-Za-z]:")
PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.M)
# It is matched against JSON, so that the output of a command that worked need not be decoded.
HEADER = re.compile(
    rb'"(?:(?:Exit code: |Process exited with code )(?P<code>-?\d{1,12})\\n'
    rb"|Process running with session ID (?P<process>\d{1,12})\\n"
    rb"|(?:Chunk ID|Wall time|Original token count|Total output lines): [^\\]*\\n)+Output:(?:\\n)?"
)
DECLINED, INTERRUPTED = "The user declined the call.", "Interrupted by user."
SANDBOXED = "The call was blocked by Codex's sandbox."
# The first match wins. Codex's own words are dropped, since they go on to quote the command.
REFUSALS = {
    "The call was blocked by a hook.": r"blocked by \w+ hook",
    DECLINED: r"rejected by user(?! approval)",
    INTERRUPTED: r"^aborted$|aborted by user",
    SANDBOXED: r"failed in sandbox|sandbox ?(?:error|denied)|Sandbox\(Denied|read-only sandbox",
    "The call was blocked by Codex's approval policy.": r"\breject|blocked by policy|approval",
}
NO_WRITING = re.compile(r"read-only file system|operation not permitted|\bE(?:PERM|ROFS)\b", re.I)
NO_NETWORK = re.compile(
    r"(?:could not|couldn't|failed to) (?:resolve host|lookup address)|failure in name resolution"
    r"|nodename nor servname|\bE(?:NOTFOUND|AI_AGAIN)\b|error connecting to [\w.]+\n|network is unreachable",
    re.I,
)
OWN_ERROR = re.compile(r"(?:\w+ ){0,2}(?:failed|error)\b|unsupported ", re.I)
QUOTES_PATCH = re.compile(r"(?:[,\n]|:? ['\"`]).*", re.S)


class Confinement(StrEnum):
    """What the sandbox keeps a command from."""

    NONE = "none"
    FILES = "files"
    FILES_AND_NETWORK = "files and network"


class Output(Struct, gc=False):
    content: bytes
    """A JSON string."""
    exit_code: int | None = None
    process: str | None = None
    """Set while the command is still running. With neither, it never ran."""


def arguments_of(raw: Raw) -> dict[str, Any]:
    """A function's arguments are JSON inside a JSON string."""
    value = decode_raw(raw)
    if isinstance(value, str):
        value = decode_raw(Raw(value))
    return value if isinstance(value, dict) else {}


def shell_call(command: Any, folder: Any, root: str) -> tuple[str, dict[str, str]]:
    """The tool and its arguments. `command` is a script, or a list of words that may hand one to a shell."""
    if isinstance(command, list):
        words = list(map(str, command))
        is_script = len(words) > 2 and words[-2].lower() in SCRIPT_OPTIONS and _is_shell(words[0])
        command = words[-1] if is_script else shlex.join(words)
    command = str(command or "")
    if command.startswith(PATCH_TOOL):
        return patch_call(command)
    return SHELL, {"command": in_folder(command, str(folder or ""), root)}


def in_folder(command: str, folder: str, root: str) -> str:
    """Codex names a folder beside the command. As a `cd`, a move to the right one is a fix like any other."""
    if folder in ("", root) or command.startswith("cd "):
        return command
    # The drive of a `file:` address comes after a slash.
    path = PureWindowsPath(folder.removeprefix("/")) if DRIVE.match(root) else PurePosixPath(folder)
    below = (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
    return command if below == "." else f"cd {shlex.quote(below)} && {command}"


def patch_call(patch: str) -> tuple[str, dict[str, str]]:
    found = PATCHED_FILE.search(patch)
    return EDIT, {"file_path": found[1].strip() if found else ""}


def read_output(raw: Raw) -> Output:
    if header := HEADER.match(raw):
        code, process = header["code"], header["process"]
        content = b'"' + memoryview(raw)[header.end() :]
        return Output(content, int(code) if code else None, process.decode() if process else None)
    if memoryview(raw)[0] == ord("["):  # Blocks of text.
        return read_output(Raw(msgspec.json.encode(text_of(raw))))
    old = arguments_of(raw)  # Of 2025.
    if isinstance(metadata := old.get("metadata"), dict) and type(code := metadata.get("exit_code")) is int:
        return Output(msgspec.json.encode(str(old.get("output", ""))), code)
    return Output(msgspec.json.encode(text_of(raw)))


def error_of(tool: str, exit_code: int | None, text: str, confinement: Confinement) -> str:
    """What a failed call said, in the words that `failures.classes` knows.

    Empty if the text does not tell how the call ended, as where a hook has replaced it or a poll has failed.
    """
    if exit_code is None:
        if was_stopped_by_guard(text):
            return text
        first = text[:5000].partition("\n")[0]
        if not first.startswith("apply_patch verification"):
            for reason, wording in REFUSALS.items():
                if re.search(wording, first, re.I):
                    return reason
        if first.startswith(POLL_TOOL) or not OWN_ERROR.match(first):
            return ""
    if tool == EDIT or exit_code is None:
        return f"<tool_use_error>{QUOTES_PATCH.sub('', text.strip()).rstrip(':')}</tool_use_error>"
    if confinement is not Confinement.NONE:
        ends = ends_of(text)
        if NO_WRITING.search(ends) or (confinement is not Confinement.FILES and NO_NETWORK.search(ends)):
            return SANDBOXED
    return f"Exit code {exit_code}\n{text}"


def _is_shell(program: str) -> bool:
    return program.lower().removesuffix(".exe").endswith(("sh", "shell", "cmd"))
