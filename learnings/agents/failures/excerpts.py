"""Cuts a failed call down to what may leave the machine: no prose, file contents, secrets or home folders."""

import re
from typing import Any

from core.text.redaction import MARK, redact
from learnings.agents.failures import shell
from learnings.agents.reports import TEXT_CHARS

SHELL_TOOLS = frozenset({"Bash", "PowerShell"})
EDITING_TOOLS = frozenset({"Edit", "MultiEdit", "Write", "NotebookEdit"})
MAX_LINES = 6
LINE_CHARS = 240
SCANNED_LINES = 150
MAX_COMMAND_CHARS = 50_000

COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
TAG = re.compile(r"</?(?:tool_use_error|error)>|<system-reminder>.*?(?:</system-reminder>|\Z)", re.S)
HOME = re.compile(
    r"(?<![\w.~-])(?:(?:/mnt)?/[a-z](?=/Users)|[A-Za-z]:)?[/\\](?:Users|home)[/\\][^/\\\s'\":]+|(?<![\w.~-])/root\b"
)
FLATTENED_HOME = re.compile(r"(?<=[/\\])(?:[A-Z]-)?-(?:Users|home)-[^/\\\s'\"]+")
# In a command, whatever stands in one of these places is a secret, however harmless it looks.
CREDENTIAL = re.compile(
    r"""((?:PASS(?:WORD|WD)?|_PWD|SECRET|TOKEN|_KEY)=|--(?:password|token|secret|api-key)[ =]"""
    r"""|\bsshpass -p ?|\bmysql\w* [^|;&]{0,200}?-p)(?!["']?\$)(?:"[^"]*"|'[^']*'|[^\s;]+)"""
)
EXIT_CODE = re.compile(r"(?:Error: )?Exit code -?\d+$")
TELLING = re.compile(
    r"error|exception|fatal|panic|fail|err!|✗|✘|cannot|can't|could ?n.t|unable|invalid|unknown|unexpected"
    r"|unrecogni[sz]ed|illegal|missing|denied|refused|rejected|timed? ?out|ignored by|required|must be"
    r"|not (?:found|a |an |recogni|exist|allowed|set|support)|no (?:such|module|rule|match|task|\S+ found)"
    r"|already|conflict|unmatched|bad |did not|does not|did you mean|similar|^hint:|^tip:|^usage:|^run "
    r"|^\S+:\d+:\d+: "
)
# Compilers and test runners quote the source around an error.
SOURCE = re.compile(
    r"\s*(?:>?\s*\d+\s*[|│:→\t]|[|│┃>+]|-(?!--)|\^|//|#|\*\s|at\s|from\s|File \"|Traceback )|\s{2,}|\t"
    r"|.*[;{]$|(?:raise|throw|return|if|def|class|import|const|let|func|assert|except|catch)\b"
)
DIAGNOSTIC = re.compile(r"\s*(?:\*\* \(|E {2,})?(?:error|[\w.]+(?:Error|Exception))\b[:)\[]")
FROM_A_PROGRAM = re.compile(r"(?:\(eval\)|\S*sh|fatal|error|npm|\w+Error)[: ]")
ANNOUNCES = re.compile(r"(?:\buse|\brun|\btry|mean this\?|of these\?|command is|gitignore files):?$", re.I)
# An error that quotes six words or more is quoting its input.
QUOTED_SENTENCE = re.compile(r"""(?<!\w)(["'])(?:(?!\1)[^ ]){1,99}(?: (?:(?!\1)[^ ]){1,99}){5,}\1""")
QUOTES_INPUT = re.compile(r"(?:\bString|the user said|\bReceived|\binput was):.*", re.S | re.I)


def call_excerpt(tool: str, arguments: dict[str, Any], root: str) -> str:
    """The outline of a shell command, or a file tool's path. Any other tool's input may be a prompt."""
    if tool in SHELL_TOOLS:
        command = shell.outline(str(arguments.get("command") or "")[:MAX_COMMAND_CHARS])
        return scrub(CREDENTIAL.sub(rf"\1{MARK}", command), root)
    if tool.startswith("mcp__"):
        return ""
    path = arguments.get("file_path") or arguments.get("notebook_path") or arguments.get("path")
    return scrub(path, root) if isinstance(path, str) else ""


def error_excerpt(tool: str, command: str, output: str, root: str) -> str:
    """The lines that say what went wrong. `command` is the call's excerpt."""
    text = plain(output)
    if tool not in SHELL_TOOLS or output.startswith("<tool_use_error>"):
        lines = QUOTES_INPUT.sub("", text).strip().splitlines()
        lines = lines[: 2 if lines and lines[0].endswith(":") and tool not in EDITING_TOOLS else 1]
    else:
        lines = _telling_lines(text, shell.steps(command))
    return "\n".join(_line_excerpt(line, root) for line in lines)[:TEXT_CHARS]


def refusal_excerpt(output: str, root: str) -> str:
    """A refusal goes on to quote the command, or what the person typed; only its reason is kept."""
    reason = plain(output).strip().partition("\n")[0]
    reason = re.split(r"(?<=\.) The following part| with command |(?i:the user said)", reason)[0]
    return _line_excerpt(reason, root)


def without_echoes(output: str, command: str) -> str:
    """Programs repeat their arguments in errors, which would bring back what the outline leaves out."""
    for prose in shell.left_out(command[:MAX_COMMAND_CHARS]):
        output = output.replace(prose, shell.GAP)
    return output


def plain(output: str) -> str:
    return TAG.sub("", COLOUR.sub("", output))


def scrub(text: str, root: str) -> str:
    """Paths inside `root` become relative, home folders become `~`, and secrets are redacted."""
    text = text[: 4 * TEXT_CHARS]
    if len(root) > 3 and root in text:
        inside = rf"(?<![\w.-]){re.escape(root)}(?:[/\\](?=[\w.@\[(*])|(?P<itself>[/\\]?(?![\w-]|\.\w)))"
        text = re.sub(inside, lambda found: "" if found["itself"] is None else ".", text)
    return _cut(redact(FLATTENED_HOME.sub("~", HOME.sub("~", text))), TEXT_CHARS)


def _telling_lines(text: str, steps: tuple[shell.Step, ...]) -> list[str]:
    if r"\n\n" in text[:200]:  # Hooks often print their line breaks unexpanded.
        text = text.replace(r"\n", "\n")
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    status = [lines.pop(0)] if lines and EXIT_CODE.match(lines[0]) else []
    if len(lines) > 2 * SCANNED_LINES:
        lines = lines[:SCANNED_LINES] + lines[-SCANNED_LINES:]
    if any(step.shows_files and step.joint != "|" for step in steps):
        # The output may be a file's text, so only lines that a program signed are kept.
        signed = tuple(f"{step.program}: " for step in steps)
        lines = [line for line in lines if line.startswith(signed) or FROM_A_PROGRAM.match(line)]
    kept = [
        line
        for before, line in zip(["", *lines], lines, strict=False)
        if _tells(line) or ANNOUNCES.search(line) or (ANNOUNCES.search(before[-30:]) and len(line) < 100)
    ]
    if not kept and len(lines) <= 2 and not any(step.program in shell.PROSE_PROGRAMS for step in steps):
        kept = [line for line in lines if not SOURCE.match(line)]
    kept = list(dict.fromkeys(kept))
    return status + (kept if len(kept) <= MAX_LINES else kept[: MAX_LINES - 2] + kept[-2:])


def _tells(line: str) -> bool:
    start = line[:LINE_CHARS]
    if not TELLING.search(start.lower()) or start.lower().startswith(("warning", "npm warn")):
        return False
    return DIAGNOSTIC.match(start) is not None or SOURCE.match(start) is None


def _line_excerpt(line: str, root: str) -> str:
    line = QUOTED_SENTENCE.sub(rf"\1{shell.GAP}\1", line.strip()[:2000])
    return _cut(scrub(line, root), LINE_CHARS)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + shell.GAP
