"""Takes a shell command apart, well enough to compare two of them and to leave out the prose in one."""

import re
from functools import cached_property, lru_cache
from itertools import dropwhile

from msgspec import Struct

GAP = "…"
QUOTED = r""""(?:[^"\\]|\\.)*+(?:"|\\?\Z)|'[^']*+(?:'|\Z)"""
TOKEN = re.compile(
    rf"""(?P<comment>(?<!\S)\#[^\n]*) | (?P<operator>&&|\|\||[;|\n]|&(?!>))
    | (?P<word>(?:[<>]&|&>|\\.|{QUOTED}|[^\s;|&"'\\])++)""",
    re.X | re.S,
)
HEREDOC = re.compile(
    r"""(?<!<)<<-?[ \t]*\\?(["']?)([A-Za-z_][\w.-]*)\1([^\n]*)(?:\n.*?(?:^[ \t]*\2\b|\Z)|\Z)""", re.S | re.M
)
ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
REDIRECTION = re.compile(r"[\d&]?>>?(?:&\d|/dev/null)")
PROSE_OPTION = re.compile(
    r"-[a-z]?m|-[pbtd]|--(?:message|body|title|content|description|prompt|print|reason|notes?|text|comment|data\S*)"
)
PROSE_PROGRAMS = frozenset({"echo", "printf", "claude", "say", "Write-Output"})
HOUSEKEEPING = frozenset({"git", "mkdir", "rm", "cp", "mv", "touch", "chmod", "curl", "sed", "tar", "ln"})
SETUP_PROGRAMS = frozenset({"cd", "pushd", "source", ".", "export", "unset", "set", "nvm", "conda"})
VIEWERS = re.compile(
    r"(?:cat|head|tail|less|nl|sed -n|awk|jq|yq|grep|egrep|rg|diff|cmp|xxd|od|strings|env|printenv"
    r"|git (?:show|diff|log|blame|grep))(?: |$)"
)
LOOKUPS = re.compile(
    r"(?:ls|find|fd|tree|pwd|wc|stat|file|du|df|which|whereis|type|command -v|test|\[\[?|ps|pgrep|lsof|echo"
    r"|printf|sleep|true|date|whoami|git (?:status|branch|remote|rev-parse|ls-files|check-ignore))(?: |$)"
    r"|.* (?:--help|-h|--version|help)$"
)


class Step(Struct, frozen=True, dict=True):
    """One simple command. `joint` is the operator before it."""

    words: tuple[str, ...]
    joint: str = ""

    def __str__(self) -> str:
        return " ".join(self.words)

    @cached_property
    def call(self) -> tuple[str, ...]:
        """The words from the program on, without the variables set before it."""
        return tuple(dropwhile(ASSIGNMENT.match, self.words))

    @cached_property
    def program(self) -> str:
        return self.call[0].lstrip("(") if self.call else ""

    @cached_property
    def name(self) -> str:
        """The program with its subcommands, such as `gh pr view`."""
        words = [self.program]
        for word in self.call[1:3]:
            if not re.fullmatch(r"[a-z][a-z:-]*(?:\d[a-z])?", word):
                break
            words.append(word)
        return " ".join(words)

    @cached_property
    def is_setup(self) -> bool:
        return not self.call or self.program in SETUP_PROGRAMS

    @cached_property
    def shows_files(self) -> bool:
        return VIEWERS.match(" ".join(self.call)) is not None

    @cached_property
    def only_looks(self) -> bool:
        writes = any(word.startswith(">") for word in self.words)
        return not writes and (self.shows_files or LOOKUPS.match(" ".join(self.call)) is not None)


@lru_cache(maxsize=512)
def steps(command: str) -> tuple[Step, ...]:
    """The simple commands in `command`, less comments and the redirections that only tidy output."""
    found: list[Step] = []
    words: list[str] = []
    joint = ""
    for token in TOKEN.finditer(command + "\n"):
        if token["word"] and not REDIRECTION.fullmatch(token["word"]):
            words.append(token["word"])
        elif token["operator"] and words:
            found.append(Step(tuple(words), joint))
            words, joint = [], token["operator"]
    return (*found, Step(tuple(words), joint)) if words else tuple(found)


def work(command: str) -> list[Step]:
    """The steps that the command is run for: not its setup, its filters or its `echo`s."""
    return [
        step
        for step in steps(command)
        if not step.is_setup
        and not (step.joint == "|" and step.only_looks)
        and step.program not in ("echo", "true")
    ]


def hides_exit_code(command: str) -> bool:
    return any(step.joint not in ("", "&&") for step in steps(command))


def outline(command: str) -> str:
    """The command on one line, with a gap for each here-document, inline script, message and comment."""
    command = HEREDOC.sub(lambda found: f"<<{GAP}{found[3]}", command.replace("\r\n", "\n"))
    parts: list[str] = []
    step: list[str] = []
    for token in TOKEN.finditer(command.replace("\\\n", " ")):
        if token["word"]:
            word = _without_prose(token["word"], step)
            if word != GAP or parts[-1:] != [GAP]:
                parts.append(word)
            step.append(word)
        elif token["operator"] and step:
            parts.append(";" if token["operator"] == "\n" else token["operator"])
            step = []
    return " ".join(parts).removesuffix(" ;").replace(" ; ", "; ")


def left_out(command: str) -> list[str]:
    """The lines of prose and code that the outline of `command` lacks, the longest first."""
    kept = outline(command)
    pieces = (piece.strip() for piece in re.split(r"""["'\n]""", command))
    quoted = "\n".join(
        [*re.findall(QUOTED, command, re.S), *(found[0] for found in HEREDOC.finditer(command))]
    )
    found = {
        piece for piece in pieces if " " in piece and len(piece) > 8 and piece in quoted and piece not in kept
    }
    return sorted(found, key=lambda piece: (-len(piece), piece))


def _without_prose(word: str, before: list[str]) -> str:
    program = next(dropwhile(ASSIGNMENT.match, before), "").lstrip("(")
    if program in PROSE_PROGRAMS and not re.match(r"[\d&]?[<>]|-\w|--\w", word):
        return word if before[-1] in (">", ">>") else GAP
    if program in ("sed", "perl") and re.match(r"""["']?[\d,$]*(?:s[/|#@]|[aic]\\)""", word):
        return GAP  # An edit, which quotes the file.
    option = word.partition("=")[0] if word.startswith("-") else "".join(before[-1:])
    # The spaces that make a quoted value prose. A short option can mean anything, such as a branch's name.
    wordy = 3 if not PROSE_OPTION.fullmatch(option) else 0 if option.startswith(("--", "-m")) else 1

    def keep_if_short(quoted: re.Match[str]) -> str:
        text = quoted[0]
        is_long = len(text) > (60 if " " in text else 160) or "\n" in text or text.count(" ") >= wordy
        return text[0] + GAP + text[0] if is_long else text

    return re.sub(QUOTED, keep_if_short, word, flags=re.S) if '"' in word or "'" in word else word
