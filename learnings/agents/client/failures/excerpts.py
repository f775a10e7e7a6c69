"""Cuts a failed tool call down to what may leave the machine, by the rules of `learnings.privacy`."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from core.text.redaction import redact
from learnings.agents.client.failures import findings
from learnings.agents.client.failures.signals import SHELL_TOOLS as SHELL_TOOLS
from learnings.agents.protocol import TEXT_CHARS, FailureReport, Fix, Kind
from learnings.privacy import commands, output, words
from learnings.privacy.lines import Author, Scrubber
from learnings.privacy.shell import GAP

EDITING_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})
FILE_TOOLS = EDITING_TOOLS | {"Read", "Grep", "Glob"}
PATH_ARGUMENTS = ("file_path", "notebook_path", "path")
NAME_ARGUMENTS = ("skill", "subagent_type")
NO_MESSAGE = "The call failed without a message."
LINE_CHARS = 240

QUOTES_INPUT = re.compile(r"(?:\bString|the user said|\bReceived|\binput was):.*", re.S | re.I)
# What a fix can say that neither of its commands shows.
UNSEEN_CHANGE = re.compile(r"timeout: \d{1,9}|offset and limit")


def call_excerpt(tool: str, arguments: dict[str, Any], root: str) -> str:
    """The outline of a shell command, or a file tool's path. Any other tool's input may be a prompt."""
    if tool in SHELL_TOOLS:
        return _outline(str(arguments.get("command") or ""), root)
    path = next(filter(None, map(arguments.get, PATH_ARGUMENTS)), None)
    return _path(path, root) if isinstance(path, str) and not tool.startswith("mcp__") else ""


def error_excerpt(tool: str, arguments: dict[str, Any], text: str, root: str) -> str:
    """The lines that say what went wrong."""
    if tool in SHELL_TOOLS and not text.startswith("<tool_use_error>"):
        lines = output.excerpt(text, str(arguments.get("command") or ""), root)
    else:
        lines = QUOTES_INPUT.sub("", output.plain(text)).strip().splitlines()
        is_continued = lines and lines[0].endswith("issue:")
        scrubber = _scrubber(tool, arguments, root)
        lines = [output.statement(line, scrubber) for line in lines[: 2 if is_continued else 1]]
        # These tools can answer with anything, such as a page or a subagent's reply.
        if tool in ("", "WebFetch", "Task", "Agent"):
            lines = list(filter(output.speaks_of_failure, lines))
    return "\n".join(_cut(line, LINE_CHARS) for line in lines if line)[:TEXT_CHARS] or NO_MESSAGE


def refusal_excerpt(tool: str, arguments: dict[str, Any], text: str, root: str) -> str:
    """A refusal goes on to quote the command, or what the person typed; only its reason is kept."""
    reason = output.plain(text).strip().partition("\n")[0]
    reason = re.split(r"(?<=\.) The following part| with command |(?i:the user said)", reason)[0].rstrip()
    return _cut(_scrubber(tool, arguments, root).scrub(reason, Author.UNKNOWN), LINE_CHARS)


def redacted(failure: FailureReport) -> FailureReport:
    """A report by today's rules, whoever made it. One that already follows them stays as it is."""
    tool = failure.tool
    arguments = {"command" if tool in SHELL_TOOLS else "path": failure.command}
    command = call_excerpt(tool, arguments, "")
    is_refusal = failure.kind in (Kind.BLOCKED, Kind.IGNORED) and "\n" not in failure.error
    error = (refusal_excerpt if is_refusal else error_excerpt)(tool, arguments, failure.error, "")
    return replace(
        failure,
        command=command,
        error=error,
        fix=failure.fix and _fix(failure.fix, tool, f"{command} {error}"),
        folder=failure.folder and _path(failure.folder, ""),
        findings=findings.redacted(failure.findings, Scrubber()),
    )


def folder_excerpt(folder: str, root: str) -> str:
    """The path of `folder` below `root`. Empty for the root itself, and for any place outside it."""
    is_below = bool(root) and folder.startswith(root) and folder[len(root) : len(root) + 1] in ("/", "\\")
    return _path(folder, root) if is_below else ""


def _fix(fix: Fix, tool: str, failed: str) -> Fix:
    """The words of a change must show in the retry, or in `failed`, the redacted call and its error."""
    command = _outline(fix.command, "") if tool in SHELL_TOOLS else _path(fix.command, "")
    shown = {*words.ATOM.findall(f"{failed} {command}"), "project"}

    def change(text: str) -> str:
        if UNSEEN_CHANGE.fullmatch(text):
            return text
        return " ".join(word if shown.issuperset(words.ATOM.findall(word)) else GAP for word in text.split())

    between = tuple((_path if fix.how == "edited" else _outline)(item, "") for item in fix.between)
    return replace(fix, command=command, old=change(fix.old), new=change(fix.new), between=between)


def _scrubber(tool: str, arguments: dict[str, Any], root: str) -> Scrubber:
    """Removes the call's input wherever the error repeats it."""
    if tool in SHELL_TOOLS:
        given = str(arguments.get("command") or "")
    else:
        given = "\n".join(f'"{text}"' for text in _texts(arguments))
    return Scrubber(given, call_excerpt(tool, arguments, root), root)


def _texts(value: object) -> Iterator[str]:
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            waiting += (inner for name, inner in item.items() if name not in NAME_ARGUMENTS)
        elif isinstance(item, list):
            waiting += item
        elif isinstance(item, str):
            yield item


def _outline(command: str, root: str) -> str:
    outline = commands.outline(command, root)
    return outline if len(outline) <= TEXT_CHARS else f"{outline[: TEXT_CHARS - 2].rpartition(' ')[0]} {GAP}"


def _path(path: str, root: str) -> str:
    path = words.relative(path[: 4 * TEXT_CHARS], root)
    return GAP if "\n" in path else _cut(redact(words.safe_path(path)), TEXT_CHARS)


def _cut(text: str, length: int) -> str:
    """At a space where there is one, as half a word would not be known the next time."""
    if len(text) <= length:
        return text
    return f"{text[: length - 2].rpartition(' ')[0]} {GAP}".lstrip()
