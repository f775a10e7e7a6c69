"""Recognises the errors that name their own cause."""

import re
from enum import Enum, auto
from functools import cache, lru_cache

from msgspec import Struct


class Cause(Enum):
    MISSING_COMMAND = auto()
    MISSING_SCRIPT = auto()
    UNKNOWN_OPTION = auto()
    MISSING_FOLDER = auto()
    MISSING_MODULE = auto()
    NOT_EXECUTABLE = auto()
    WRONG_FOLDER = auto()
    UNQUOTED_GLOB = auto()
    QUOTING = auto()
    TOO_LARGE = auto()
    MISSING_BRANCH = auto()
    MISSING_PATH = auto()
    IGNORED_PATH = auto()
    TIMEOUT = auto()
    MISSING_SKILL = auto()
    NOT_BUILT = auto()
    """The code is left out of the build unless a tag or a feature is asked for."""
    UNKNOWN_NAME = auto()
    """Of a workspace's package, a service, a scheme or the like."""
    PROTECTED_BRANCH = auto()


SUBJECT = r"""[`'"‘]?(?P<subject>[^\s`'"‘’]+?)[`'"’]?"""  # noqa: RUF001
END = r"[.,:?]?(?:\s|$)"
# The first match wins, so the narrower wordings come first.
WORDINGS = {
    Cause.MISSING_FOLDER: (
        rf"\bcd:\d*:? no such file or directory: {SUBJECT}$",
        rf"\bcd: {SUBJECT}: no such file or directory",
        rf"\bcd: can't cd to {SUBJECT}$",
        r"\bcd: too many arguments",
    ),
    Cause.MISSING_COMMAND: (
        rf"command not found: {SUBJECT}$",
        rf"(?:^|\s){SUBJECT}: command not found",
        rf"sh: \d+: {SUBJECT}: not found",
        rf"(?:^|\s){SUBJECT} is not recognized as (?:an internal|the name|a name)",
        rf"^env: {SUBJECT}: no such file",
        r"^python was not found",
        rf"^error: failed to spawn: {SUBJECT}$",
    ),
    Cause.MISSING_SCRIPT: (
        rf"(?:missing script:|script not found|no rule to make target|not contain recipes?) {SUBJECT}{END}",
        rf"(?:no task|command|the task) {SUBJECT} (?:found|not found|could not be found)",
        rf"(?:unknown|no such|unrecognized|invalid) (?:sub)?command:? {SUBJECT}{END}",
        rf"(?:^|\s){SUBJECT} is not a \w+ command",
        rf"(?:don't know how to build task|invalid choice:) {SUBJECT}{END}",
        rf"^task {SUBJECT} (?:not found in|does not exist)",
    ),
    Cause.UNKNOWN_OPTION: (
        rf"(?:illegal|invalid|unknown|unrecognized) option -- {SUBJECT}$",
        r"(?:unknown|unrecognized|invalid|unexpected|no such|bad) (?:shorthand |json )?"
        rf"(?:option|flag|argument|switch|field)s?:? {SUBJECT}{END}",
        rf"flag provided but not defined: {SUBJECT}$",
        rf"(?:option|argument) {SUBJECT} (?:does not exist|which wasn't expected)",
    ),
    Cause.MISSING_MODULE: (
        rf"no module named {SUBJECT}{END}",
        r"cannot find (?:module|package) '(?P<subject>[@\w][^']*)'",
        rf"cannot load such file -- {SUBJECT}{END}",
    ),
    Cause.NOT_EXECUTABLE: (
        r"sh: (?:line \d+: |\d+: )?(?P<subject>\S+): permission denied",
        r"(?:\(eval\)|zsh):\d+: permission denied: (?P<subject>\S+)",
    ),
    Cause.WRONG_FOLDER: (
        r"not a git repository|could not read package\.json|enoent.{0,200}package\.json|no makefile found"
        r"|could not find .?cargo\.toml|go\.mod file not found|cannot find main module|no justfile found"
        r"|no .?pyproject\.toml.? found|could not find a mix\.project|could not locate gemfile"
        r"|no configuration file provided|there is no pom in this directory|does not contain a gradle build"
        r"|could not find (?:a composer\.json|package\.swift)|error: no configuration files|error msb1003",
    ),
    Cause.NOT_BUILT: (
        r"build constraints exclude all go files in (?P<subject>\S+)",
        rf"target {SUBJECT} in package \S+ requires the features",
    ),
    Cause.UNKNOWN_NAME: (
        rf"(?:no package found with name|no such service:|cannot find project|a scheme named) {SUBJECT}{END}",
        rf"package id specification {SUBJECT} did not match",
        rf"no workspaces found:\n.*--workspace={SUBJECT}$",
    ),
    Cause.PROTECTED_BRANCH: (
        r"\[remote rejected\] \S+ -> (?P<subject>\S+) \((?:protected branch|.* repository rule)",
    ),
    Cause.UNQUOTED_GLOB: (r"no matches found: (?P<subject>\S+)",),
    Cause.QUOTING: (
        r"unexpected eof while looking|syntax error near unexpected|parse error near|unmatched ['\"`]"
        r"|bad substitution|event not found",
    ),
    Cause.TOO_LARGE: (r"^file content \(.{1,30}\) exceeds maximum allowed",),
    Cause.IGNORED_PATH: (r"ignored by one of your \.gitignore files:\n(?P<subject>[^\s:]+)$",),
    Cause.MISSING_SKILL: (rf"^(?:unknown skill:|agent type) {SUBJECT}(?:$| not found)",),
    Cause.TIMEOUT: (r"^command timed out",),
    Cause.MISSING_BRANCH: (
        r"(?:pathspec|ambiguous argument|bad revision|remote ref) '?"
        r"(?P<subject>(?:origin/)?(?:main|master)(?:\.\.\.?\w*)?)(?:'|$)",
    ),
    Cause.MISSING_PATH: (
        rf"^(?:path|directory) does not exist: {SUBJECT}{END}",
        r"^(?:file|path|directory) does not exist",
        rf"can(?:not|'t) (?:access|read|stat|open) {SUBJECT}(?: for reading)?: no such file",
        rf"can't open file {SUBJECT}:",
        rf"(?:no such file or directory|file or directory not found)(?::|, \w+) {SUBJECT}{END}",
        rf"(?:^|\s){SUBJECT}: no such file or directory",
        rf"pathspec {SUBJECT} did not match",
    ),
}
# Each wording of a cause holds one of its cues. Looking for those first spares most of the searches.
CUES = {
    Cause.MISSING_FOLDER: ("cd:",),
    Cause.MISSING_COMMAND: ("not found", "not recognized", "env: ", "to spawn"),
    Cause.MISSING_SCRIPT: (
        *("missing script", "found", "no rule", "recipe", "command", "build task", "choice:", "not exist"),
    ),
    Cause.UNKNOWN_OPTION: ("option", "flag", "argument", "switch", "field"),
    Cause.MISSING_MODULE: ("no module", "cannot find", "cannot load"),
    Cause.NOT_EXECUTABLE: ("permission denied",),
    Cause.WRONG_FOLDER: (
        *("not a git", "could not", "enoent", "found", "cannot find", "no configuration", "no pom"),
        *("gradle build", "msb1003"),
    ),
    Cause.NOT_BUILT: ("build constraints", "the features"),
    Cause.UNKNOWN_NAME: (
        "no package",
        "no such service",
        "find project",
        "scheme",
        "package id",
        "workspaces",
    ),
    Cause.PROTECTED_BRANCH: ("remote rejected",),
    Cause.UNQUOTED_GLOB: ("no matches",),
    Cause.QUOTING: ("unexpected", "parse error", "unmatched", "substitution", "event not"),
    Cause.TOO_LARGE: ("exceeds",),
    Cause.IGNORED_PATH: (".gitignore",),
    Cause.MISSING_SKILL: ("skill:", "agent type"),
    Cause.TIMEOUT: ("timed out",),
    Cause.MISSING_BRANCH: ("pathspec", "ambiguous", "revision", "remote ref"),
    Cause.MISSING_PATH: ("not exist", "no such file", "open file", "directory not found", "pathspec"),
}
SUGGESTION = re.compile(
    r"(?:did you mean(?: this\?| one of these\?)?|the most similar command is|a similar \w+ exists):?\s+"
    r"""[`'"]?([\w./:@-][\w./:@ -]*?)[`'"]?(?:[?)]|\s+#|$)""",
    re.I | re.M,
)


class Diagnosis(Struct, frozen=True):
    cause: Cause | None
    subject: str = ""
    """The command, option, script, module or path that the error blames."""
    suggestion: str = ""
    """What the error proposes in its place."""


@lru_cache(maxsize=512)
def diagnose(error: str) -> Diagnosis:
    lower = error.lower()
    suggested = SUGGESTION.search(error) if "you mean" in lower or "similar" in lower else None
    suggestion = suggested[1] if suggested else ""
    for cause, wordings in WORDINGS.items():
        for wording in wordings if any(cue in lower for cue in CUES[cause]) else ():
            if found := _compiled(wording).search(error):
                return Diagnosis(cause, found.groupdict().get("subject", ""), suggestion)
    return Diagnosis(None, suggestion=suggestion)


@cache
def _compiled(wording: str) -> re.Pattern[str]:
    """On first use: the hook starts anew for each failure, and seldom needs them all."""
    return re.compile(wording, re.I | re.M)
