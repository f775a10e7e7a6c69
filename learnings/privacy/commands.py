"""The outline of a shell command: its programs, subcommands, option names, paths and harmless values."""

import re
from enum import IntEnum
from functools import lru_cache

from core.text.redaction import redact
from learnings.privacy import shell, words
from learnings.privacy.shell import GAP


class Trust(IntEnum):
    """How much of a value may be kept, by where it stands. Each level includes those before it."""

    VARIABLES = 0
    PLACES = 1
    """Paths, URLs and hosts."""
    KNOWN = 2
    """Words of the vocabulary, and small numbers."""
    NAMES = 3


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Their operands are files, targets or tests.
FILE_TOOLS = _set(
    "ls cd pushd mkdir rmdir rm cp mv ln touch chmod cat head tail wc find stat file du tree diff tar which"
    " type source . make pytest tox jest vitest mocha rspec tsc eslint prettier biome ruff mypy black"
    " golangci-lint gofmt gcc clang unset"
)
# With one of NAMING_SUBCOMMANDS, their operands are packages, branches or tests.
PROJECT_TOOLS = _set(
    "git go cargo npm pnpm yarn bun deno pip pip3 pipx uv poetry pdm conda brew apt apt-get apk dnf gem"
    " bundle composer mise just task mix dotnet mvn gradle gradlew rake rails manage.py turbo nx"
)
NAMING_SUBCOMMANDS = _set(
    "add install i uninstall remove rm get update upgrade sync show info view why pip test build vet check"
    " clippy fmt checkout switch branch merge rebase push pull fetch diff log restore reset mv worktree"
    " rev-parse workspace"
)
NAMING_OPTIONS = _set(
    "--filter --workspace --prefix --cwd --with --package --project --features --extra --group -tags"
)
WRAPPERS = _set("sudo env time timeout gtimeout nohup nice xargs exec command watch npx bunx uvx")
SHELLS = _set("sh bash zsh dash")
PROSE_PROGRAMS = _set("echo printf say logger yes claude codex gemini llm Write-Output Write-Host")
VERBS = _set("add create delete get list login logout read refresh remove set setup show status switch token")

PROSE_OPTION = re.compile(
    r"--(?:message|body|title|subject|content|description|prompt|print|reason|notes?|text|comment|data[\w-]*"
    r"|header|query|search|grep|author|e?mail|value|from-literal|eval|command)"
)
RISKY_SHORT_OPTION = re.compile(r"-[A-Za-z]{0,4}[pPawuUkKNH]")
AMOUNT_OPTION = re.compile(r"port|time|limit|max|size|count|lines|depth", re.I)
NUMBER = re.compile(
    r"[-+]?(?:\d{1,3}(?:\.\d{1,3}){0,2}[a-zA-Z]{0,2}|\d{1,4}00)|[\d$]{1,5}(?:,[\d$]{1,5})?[pdq]"
)
PORTS = re.compile(r"22|80|443|3306|5173|5432|6379|8080|8443|[3-9]000|\d{2,5}:\d{2,5}")
VARIABLE = re.compile(rf"\$(?:[A-Z_]+\d?|[a-z_]{{1,12}}|[\d?@#*!$]|\{{\w+\}}|\({GAP}\))")
VALUE = re.compile(rf"(?![\d,$]*[sy][/|#])[\w.,:/\\@~*?+=^%|(){{}}\[\]$<>{GAP}-]+")
OPERATOR = re.compile(
    rf"\\?[;()]|[!=]=?|[-+.*/]|--|&&|\|\||\{{\}}|\[\[?|\]\]?|\d?[<>]>?|&>>?|{shell.HERE_DOCUMENT}"
)
REDIRECTION = re.compile(r"(\d?[<>]>?|&>>?)([^(<].*)?", re.S)
PROGRAM = re.compile(r"[a-z_.@~/$\[:][^\s'\"]*|[A-Z][a-z]+-[A-Z]\w+|[A-Z][\w:.-]*[/\\]\S+|R|Rscript")
SUBCOMMAND = re.compile(r"[a-z]+(?:[:_-][a-z]+)*")
MAX_DEPTH = 3
LONGEST_VALUE = 300


@lru_cache(maxsize=512)
def outline(command: str, root: str = "") -> str:
    """The command on one line, with a gap for all that is not known to be safe."""
    return redact(_outline(words.relative(command[: shell.MAX_COMMAND_CHARS], root), MAX_DEPTH))


@lru_cache(maxsize=1024)
def option(word: str, *, letters_are_flags: bool = False) -> str:
    """An option's name, and its attached value if that is harmless."""
    name, equals, attached = word.partition("=")
    letters = name.lstrip("-")
    is_flags = letters.isalpha() and (
        len(letters) <= 3 or (len(letters) <= 5 and (letters_are_flags or letters[0] not in "pPawu"))
    )
    if not re.fullmatch(r"--?[\w.:-]*", name):
        is_safe = False
    elif name.startswith(("--", "-D")) or (letters_are_flags and re.fullmatch("[a-ln-z][a-z]{5,}", letters)):
        is_safe = words.is_name(letters)
    else:
        is_safe = (
            is_flags or bool(re.fullmatch(r"[A-OQ-Zb-oq-t]?\d{1,3}", letters)) or _is_plain_word(letters)
        )
    if not is_safe:
        return ("--" if name.startswith("--") else name[:2].rstrip(GAP)) + GAP
    trust = Trust.NAMES if letters_are_flags and not name.startswith("--") else Trust.KNOWN
    return name + equals + value_of(name, attached, trust)


def value_of(name: str, text: str, trust: Trust = Trust.KNOWN) -> str:
    """The value of the option, variable or key `name`."""
    if PROSE_OPTION.fullmatch(name):
        return value(text, Trust.VARIABLES)
    if words.names_secret(name):
        is_place = re.search(r"(?:file|path|dir|url|credentials)$", name, re.I)
        return value(text, Trust.PLACES if is_place else Trust.VARIABLES)
    if AMOUNT_OPTION.search(name) and re.fullmatch(r"\d{1,7}", text):
        return text
    if trust < Trust.NAMES and RISKY_SHORT_OPTION.fullmatch(name):
        return text if PORTS.fullmatch(text) else value(text, Trust.PLACES)
    return value(text, trust)


@lru_cache(maxsize=4096)
def value(word: str, trust: Trust) -> str:
    """A word of a command, with its quotes, or a gap."""
    quote = word[0] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else ""
    text = word[1:-1] if quote else word
    if not text or (VARIABLE.fullmatch(text) and quote != "'" and words.is_name(text)):
        return word
    if word.startswith("$("):
        return f"$({GAP})"
    may_stay = trust > Trust.VARIABLES and len(text) <= LONGEST_VALUE
    return quote + (_bare_value(text, trust) if may_stay else GAP) + quote


def _bare_value(text: str, trust: Trust) -> str:
    if words.URL.match(text) and " " not in text:
        return words.safe_url(text)
    if (pair := re.match(r"([A-Za-z_][\w.-]*)(\+?=)(?!=)(.*)", text, re.S)) and trust >= Trust.KNOWN:
        is_key = words.is_name(pair[1]) and pair[3].strip("=")
        return pair[1] + pair[2] + value_of(pair[1], pair[3]) if is_key or words.is_known(text) else GAP
    is_spaced_path = "/" in text and text.count(" ") <= 2 and trust is Trust.NAMES and words.is_path(text)
    if not VALUE.fullmatch(re.sub(r"[ &]" if is_spaced_path else r"&(?=\w+=)", "", text)):
        return GAP
    if words.is_host(text):
        return text
    if words.ACCOUNT.search(text):
        return GAP
    if (words.is_path(text) and not re.match(r"\w\w+:(?!:)", text)) or ("/" in text and trust >= Trust.KNOWN):
        return words.safe_path(text)
    if trust is Trust.NAMES:
        return text if words.is_name(text) else GAP
    return text if trust is Trust.KNOWN and _is_harmless(text) else GAP


def _is_harmless(text: str) -> bool:
    if NUMBER.fullmatch(text) or PORTS.fullmatch(text) or re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return True
    if words.VARIABLE_NAME.fullmatch(text) or re.match(r"Test[A-Z]|test_", text):
        return words.is_name(text)
    is_credential = words.names_secret(text) and not text.isalpha()
    return words.is_known(text) and not is_credential and not re.search(r"(?<![A-Z\d])\d{3}|\d-\d", text)


def _is_plain_word(letters: str) -> bool:
    """Such as `name` in `find -name`. `-proot` is `-p` and a password."""
    return letters.replace("-", "").isalpha() and letters.islower() and words.is_known(letters)


def _outline(command: str, depth: int) -> str:
    parts: list[str] = []
    for step in shell.steps(command):
        parts += [step.joint, *_StepOutline(depth).of(step), *step.tidying]
    text = " ".join(filter(None, parts)).replace(" ; ", "; ")
    return re.sub(f"{GAP}(?: {GAP}(?= |;|$))+", GAP, text)


class _StepOutline:
    """Reads a step from left to right. What it has passed decides how far the next word is trusted."""

    def __init__(self, depth: int) -> None:
        self.depth = depth
        self.program, self.previous = "", ""
        self.operands: list[str] = []
        self.trust = Trust.KNOWN

    def of(self, step: shell.Step) -> list[str]:
        kept = []
        for word in step.words:
            kept.append(self._word(word))
            self.previous = word
        return kept

    def _word(self, word: str) -> str:
        if self.program and OPERATOR.fullmatch(word):
            if word == "--" and self.program not in FILE_TOOLS | {"git"}:
                self.trust = min(self.trust, Trust.KNOWN)
            return word
        if redirection := REDIRECTION.fullmatch(word):
            return redirection[1] + value(redirection[2] or "", Trust.NAMES)
        if REDIRECTION.fullmatch(self.previous) and self.previous[-1] in "<>":
            return value(word, Trust.NAMES)
        if (assigned := shell.ASSIGNMENT.match(word)) and (not self.program or self.program == "export"):
            name = assigned[0].rstrip("+=")
            return assigned[0] + value_of(name, word[assigned.end() :]) if words.is_name(name) else GAP
        return self._argument(word) if self.program else self._start(word)

    def _argument(self, word: str) -> str:
        if self.program in PROSE_PROGRAMS and not re.fullmatch(r"-[a-zA-Z]|--[a-z][\w-]*", word):
            return GAP
        follows_option = re.fullmatch(r"--?[A-Za-z][\w-]*", self.previous)
        if follows_option and words.names_secret(self.previous) and not word.startswith("--"):
            return value_of(self.previous, word)
        if word.startswith("-"):
            return option(word, letters_are_flags=self.trust is Trust.NAMES)
        return self._option_value(word) if follows_option else self._operand(word)

    def _start(self, word: str) -> str:
        """Takes `word` as the program that the following words belong to."""
        word = word.removeprefix("\\")
        bare = word.strip("'\"")
        kept = value(word, Trust.NAMES) if PROGRAM.fullmatch(bare) else GAP
        self.program, self.operands = re.split(r"[/\\]", bare)[-1] or bare or GAP, []
        if kept == GAP:
            self.trust = Trust.VARIABLES
        elif words.names_secret(self.program):
            self.trust = Trust.PLACES
        else:
            self.trust = Trust.NAMES if self.program in FILE_TOOLS | {"git"} else Trust.KNOWN
        return kept

    def _option_value(self, word: str) -> str:
        """The word after an option, which may also be an operand after a flag."""
        name = self.previous
        if self.program in SHELLS and name.endswith("c") and word[0] in "'\"" and self.depth:
            inner = _outline(word[1:-1], self.depth - 1)
            return word[0] + (GAP if word[0] in inner else inner) + word[0]
        is_launched = word in FILE_TOOLS | PROJECT_TOOLS and self.program in WRAPPERS
        if is_launched or name == "-exec" or (name == "-m" and self.program.startswith("python")):
            return self._start(word)
        is_script = name in ("-c", "-e") and self.program not in FILE_TOOLS and word[0] in "'\""
        if is_script or (self.program == "git" and re.fullmatch(r"-[a-z]*m|-[SG]", name)):
            return value(word, Trust.VARIABLES)
        if self.program in PROJECT_TOOLS and name in NAMING_OPTIONS:
            return value(word, Trust.NAMES)
        # A test runner takes any long option that its plugins add.
        is_foreign = self.program in FILE_TOOLS and name.startswith("--")
        return value_of(name, word, min(self.trust, Trust.KNOWN) if is_foreign else self.trust)

    def _operand(self, word: str) -> str:
        if self._is_program(word):
            return self._start(word)
        trust = self._operand_trust(word)
        self.operands.append(word)
        if self.trust is Trust.KNOWN and words.names_secret(word) and not words.is_path(word):
            self.trust = Trust.PLACES
            is_label = word.isupper() or (words.is_known(word) and len(self.operands) <= 3)
            return value(word, Trust.NAMES if is_label else trust)
        is_label = word in VERBS or bool(words.VARIABLE_NAME.fullmatch(word) and words.is_known(word))
        is_id = self.program == "gh" and re.fullmatch(r"\d{1,12}", word) and trust is Trust.KNOWN
        return word if (is_label and trust > Trust.VARIABLES) or is_id else value(word, trust)

    def _is_program(self, word: str) -> bool:
        """Such as the word after `sudo` or `uv run`, or a familiar program after an unfamiliar wrapper."""
        if self.program in PROJECT_TOOLS:
            launches = self.operands in (["run"], ["exec"], ["x"], ["dlx"], ["tool", "run"])
            return launches and self.previous != "--"
        if self.program in WRAPPERS:
            return not re.match(r"\d|\w+=", word)
        return self.trust is Trust.KNOWN and word in PROJECT_TOOLS | SHELLS | {"echo", "printf"}

    def _operand_trust(self, word: str) -> Trust:
        if self.program in ("grep", "egrep", "rg"):
            return Trust.NAMES if self.operands else Trust.KNOWN
        if self.operands:
            return self.trust
        if self.program in PROJECT_TOOLS:
            self.trust = Trust.NAMES if word in NAMING_SUBCOMMANDS else Trust.KNOWN
            return Trust.NAMES
        # A script's first argument is as likely a value.
        is_subcommand = SUBCOMMAND.fullmatch(word) and not words.is_path(self.previous)
        is_first = self.trust is Trust.KNOWN and self.previous.endswith(self.program)
        return Trust.NAMES if is_subcommand and is_first else self.trust
