"""Picks from a command's output the lines that a program wrote about its own failure."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import pairwise

from core.text.wrappers import with_cause_stated
from learnings.privacy import commands, shell, words
from learnings.privacy.lines import LONGEST_LINE, QUOTES_COMMAND, Author, Scrubber
from learnings.privacy.shell import GAP

EXCERPT_LINES = 6
LOG_LINES = 120
SHORT_TEXT_LINES = 3
START_CHARS = 240

COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
TAG = re.compile(r"</?(?:tool_use_error|error)>|<system-reminder>.*?(?:</system-reminder>|\Z)", re.S)
EXIT_CODE = re.compile(r"(?:Error: )?Exit code -?\d{1,10}$")
LEFT_OUT = re.compile(rf"\[{GAP} [\d,]{{1,12}} (?:lines? left out|characters cut) by Signbook {GAP}\]$")

# Programs that print a file, a record or the environment.
VIEWERS = re.compile(
    r"[a-z]{0,4}cat|bat|tac|head|tail|less|more|nl|g?sed|g?awk|jq|yq|[efz]?grep|rg|ag|[a-z]{0,5}diff|cmp|comm|xxd|od|hexdump"
    r"|strings|cut|sort|uniq|paste|column|fold|rev|tr|tee|dd|iconv|base64|envsubst|printenv|pygmentize"
    r"|pdftotext|journalctl|Get-Content|Select-String"
)
TAKES_PATTERN = re.compile(r"g?sed|g?awk|jq|yq|[efz]?grep|rg|ag|tr")
VIEWING = re.compile(
    r"(?:^| )(?:git(?: -\S+(?: [^-\s]\S*)??)* (?:show|diff|log|blame|grep|cat-file|stash show|format-patch)"
    r"|git range-diff|g(?:un)?zip -\w*c\w*|openssl enc -d|sops -d"
    r"|gh (?:pr diff|gist view)|(?:docker|podman|kubectl) (?:\S+ ){0,3}logs|unzip -\w*p|tar -?\w*O\w*"
    r"|ssh \S+ .*['\"]|s3 cp \S+ -|read|/dev/std(?:out|err)|json\.tool)(?= |$)|(?:^| )(?:print)?env$"
    r"|^(?:set|type \S+\.\w+)$|^(?:echo|printf) .*\$[({a-zA-Z_]|^(?:source|\.) \S*\.env\b"
)
INLINE_SCRIPT = re.compile(
    r"(?:^|[ /])(?:python[\d.]*|node|bun|deno|ruby|perl|php|pwsh|powershell) (?:-\S+ )*"
    r"(?:-\w*[cepr]|--eval|--print|eval|-Command|-|<<\S*)(?: |$)|(?:^|[ /])(?:ba|z)?sh (?:-\S* )*<<"
)
DATA_CLIENTS = frozenset(
    {"curl", "wget", "http", "gh", "glab", "psql", "mysql", "sqlite3", "mongosh", "redis-cli"}
)
DOCUMENT = re.compile(rf"\.(?:{words.DOCUMENT_KINDS}|json|ya?ml|xml|html)['\"]?$")

FAILURE_WORD = re.compile(
    r"error|exception|fatal|panic|fail|err[!_]|✗|✘|cannot|can't|could ?n.t|unable|invalid|unknown|unexpected"
    r"|unrecogni[sz]ed|illegal|missing|denied|refused|rejected|timed? ?out|ignored by|required|must be"
    r"|not (?:found|a |an |recogni|exist|allowed|set|support|permit|install|running|logged|valid|defined"
    r"|formatted)"
    r"|no (?:such|module|rule|match|task|space)|already|conflict|unmatched|bad |did not|does not|did you mean"
    r"|similar|unauthori|forbidden|killed|segmentation|exceed|violat|would reformat|^run "
    r"|constraints exclude"
)
EXCEPTION = r"(?:[\w$]+(?:\.|::))*\w*(?:Error|Exception|Exit|DoesNotExist|NotFound|Timeout)\b"
SOURCE_PLACE = r"[^\s:()]+\.\w{1,6}(?::\d+:\d+|:\d+(?=: (?:error|fatal))|\(\d+,\d+\)|:\[\d+,\d+\])"
# What a task runner, a container or a logger puts before a program's line.
PREFIX = re.compile(
    r"(?:\[(?!ERROR)[\w:. -]{1,30}\] +|#\d+ [\d.]+ |[\w-]+[-_]\d +\| +|##\[error\]|│ (?=Error: )"
    r"|\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+Z? +)*"
)
# The shapes in which programs report. A finding is recognised even in the midst of a file's lines.
FINDING = re.compile(
    rf"{SOURCE_PLACE}:? +\S+ |\s*--- FAIL: |FAIL(?:ED)?\s+\S+(?:::|\s+[\d.]+s$|\s+\[)|npm (?:error|ERR!) \S"
)
DIAGNOSTIC = re.compile(
    r"(?:[\w./-]+:? )?(?i:error|fatal|panic|err!)(?:\[\w+\]| [A-Z]*\d+(?: \(\w+\))?| \([^()]*\))?:"
    rf"| {{0,5}}(?:E {{2,}}|Uncaught |Caused by: |Exception in thread \S+ )?"
    rf"{EXCEPTION}(?: \[\w+\])?[:)]"
    r"|(?:\S+ )?\[?ERROR\b|E {2,}assert |E: |E[A-Z]{4,}: |\s*\d+:\d+ +error |[A-Z]{1,4}\d{3,4} |CONFLICT \("
    r"|(?:(?:[a-z_]\w*\.)+[A-Z]\w+|(?:[A-Z][a-z]+){2,})(?:: |$)"  # An exception of any other name.
    r"|\s?ERR_PNPM_\w+\s| +error [•-] "
    r"|\*\* \(\w|\s*! \[|thread '.*panicked|HTTP/[\d.]+ [45]\d\d|> Task \S+ FAILED| +\^-+\^? SC\d"
    r"|\s*(?:FAIL|FAILED|\(fail\)|[●×✖]) |\s*FAIL$| +error: (?:undefined|unused) "  # noqa: RUF001
)
# Ruby puts a place before the message, as a search does. From `for` or a bracket on, it may show an object.
RUBY_ERROR = re.compile(
    r"^\S{1,300}\.rb>?:\d+:in [`'][^']+': (?=((?:(?! for |#<|[{\[\"]).){0,500}?)(?: for |#<|[{\[\"]| \(\S+$))"
    r".{1,1000} \(((?:[A-Z]\w*::)*\w*Error)\)$"
)
GRADLE_CAUSE = re.compile(r"^\* What went wrong:\n[^*>\n].*\n(?: *> .*\n)* *> (.+)", re.M)
SHELL_SIGNATURE = re.compile(r"(?:\(eval\)|(?:\S*/)?(?:ba|z|da)?sh):")
SIGNATURE = re.compile(r"(?:\S*/)?([\w.+-]+)(?:\[\d+\])?:(?: |\d+: )")
KNOWN_CAUSE = re.compile(
    r"no such file|does not exist|not found|permission denied|no module named|cannot find (?:module|package)"
    r"|(?:unknown|unrecognized|unexpected|invalid|illegal|ambiguous|bad) "
    r"(?:option|flag|argument|subcommand|revision|object)|could not (?:get|read|open)|not a git repository"
    r"|exists on disk|did not match|timed out|ignored by one of|InputValidationError",
    re.I,
)
# Compilers and test runners quote the source around an error.
SOURCE = re.compile(
    r"\s|>?\s*\d+\s*[|│:→\t]|[|│┃>+$^#*]|-(?!--)|//|/\*|LINE \d|Traceback |[\w.\[\]]+ [-+:]?= |.*[;{]$"
    r"|\S+\.\w+[-:]\d+[-:](?!\d)|--- PASS|=== RUN"
    r"|(?:raise|throw|return|if|def|class|import|from|const|let|var|func|assert|except|catch)\b"
)
POINTER = re.compile(r"\s*+[~^]++\s*+$")
ANNOUNCEMENTS = ("use", "run", "try", "mean this?", "of these?", "command is", "gitignore files")
ENDS_LONGER_WORD = re.compile(r"\w(?:use|run|try)$")
HINT = re.compile(r" {0,2}(?:hint|tip|[uU]sage): ")
HINT_TO_RUN = re.compile(r"""hint: .*['"`][a-z]+ [a-z]""")
JSON_MESSAGE = re.compile(r'"(?:message|error|detail)": ?"((?>[^"\\]|\\.)*+)"')
# What a stored log keeps besides: where the program was, which test it ran, and what it compared.
DETAIL = re.compile(
    r"Traceback \(most|\s*File \"[^\"]*\", line \d|\s*at \S.*(?:\)|:\d+)$|_{3,} \S+ _{3,}$|\s+\d+\) \w"
    r"|\s*(?:--> )?\S+\.\w+:\d+(?::\d+)?(?: \+0x\w+|:in .*)?$|\s+\S+_test\.go:\d+: "
    r"|\s*(?:E +)?(?i:expected|received|actual|left|right|symbol)(?: \w+)? *: "
)


class Risk(Enum):
    """How likely the output is to hold the lines of a file."""

    NONE = auto()
    HANDLES_DATA = auto()
    SHOWS_FILES = auto()


class Line(Enum):
    """Why a line is kept, in the order of preference."""

    REPORT = auto()
    """It has the shape of a program's report."""
    STATEMENT = auto()
    """It only speaks of failure."""
    SUGGESTION = auto()
    """The command or path that the line before it announces."""
    DETAIL = auto()


def plain(output: str) -> str:
    return TAG.sub("", COLOUR.sub("", output))


def excerpt(output: str, command: str, root: str = "") -> list[str]:
    """The exit code, and the few lines that say best what went wrong."""
    lines = [RUBY_ERROR.sub(r"\2: \1", line) for line in _lines(output)]
    if "* What went wrong:" in lines and (cause := GRADLE_CAUSE.search("\n".join(lines))):
        lines.append(f"Caused by: {cause[1]}")
    status = [lines.pop(0)] if lines and EXIT_CODE.match(lines[0]) else []
    reader = _Reader(lines, command, root)
    kept = reader.reports(EXCERPT_LINES, details=False)
    if not kept and len(lines) <= 2 and reader.risk is Risk.NONE:
        kept = list(filter(None, (reader.statement(line) for line in lines if not SOURCE.match(line))))
    return status + [line.strip() for line in kept]


def log(text: str, command: str = "") -> str:
    """A record's error. A short one is the sender's own account; of a log, the reports and trace stay."""
    lines = _lines(text)
    note = [lines.pop()] if lines and LEFT_OUT.match(lines[-1]) else []
    reader = _Reader(lines, command, "")
    if len(lines) <= SHORT_TEXT_LINES and reader.risk is Risk.NONE:
        said = [line for line in _without_source(lines) if len(lines) == 1 or not _is_source(line)]
        kept = [reader.scrubber.scrub(line, Author.SENDER) for line in said]
    else:
        kept = reader.reports(LOG_LINES, details=True)
    if not kept and lines and reader.risk is Risk.NONE and not SOURCE.match(lines[0]):
        kept = [reader.scrubber.scrub(lines[0], Author.UNKNOWN)]
    if (missing := len(lines) - len(kept)) and not note:
        note = [f"[{GAP} {missing:,} line{'s' * (missing > 1)} left out by Signbook {GAP}]"]
    return "\n".join(kept + note)


def statement(line: str, scrubber: Scrubber) -> str:
    """A line that nothing shows to be a program's own: its known words, or nothing if much else is in it."""
    if line.startswith("{"):  # A reply's body holds data beside its message.
        line = " ".join(JSON_MESSAGE.findall(line[:LONGEST_LINE])).replace("\\n", " ").replace("\\", "")
        line = line and f"error: {line}"
    kept = scrubber.scrub(line, Author.UNKNOWN)
    unknown = [word for word in line.split() if word.isalpha() and word not in kept]
    return kept if 3 * len(unknown) <= len(line.split()) and words.ATOM.search(kept) else ""


class _Reader:
    def __init__(self, lines: list[str], command: str, root: str) -> None:
        self.lines = lines
        # A wrapper often says which command failed.
        ends = (line[:LONGEST_LINE] for line in lines[:5] + lines[-5:])
        quoted = [line[found.end() :] for line in ends if (found := QUOTES_COMMAND.search(line))]
        outline = " ".join(commands.outline(text, root) for text in (command, *quoted))
        self.scrubber = Scrubber(" ".join((command, *quoted)), outline, root)
        steps = [step for text in (command, *quoted) for step in _all_steps(text, commands.MAX_DEPTH)]
        self.programs = {word.rpartition("/")[2] for step in steps for word in step.call[:6]}
        self.runs_script = any(INLINE_SCRIPT.search(_start(step)) for step in steps)
        self.does_more = any(not (step.is_setup or step.only_looks or _shows_files(step)) for step in steps)
        self.risk = Risk.NONE
        if self.runs_script or any(map(_shows_files, steps)) or (not command and self._viewer_signed()):
            self.risk = Risk.SHOWS_FILES
        elif any(map(_handles_data, steps)):
            self.risk = Risk.HANDLES_DATA

    def statement(self, line: str) -> str:
        return statement(line, self.scrubber)

    def reports(self, most: int, *, details: bool) -> list[str]:
        """At most `most` lines, in their order. Of too many of one kind, the first and the last few."""
        found: dict[Line, dict[str, int]] = {kind: {} for kind in Line}
        lines = _without_source(self.lines)
        for index, (before, line) in enumerate(pairwise(["", *lines])):
            if kind := self._kind(before[:START_CHARS], line[:START_CHARS], details):
                found[kind].setdefault(line, index)
        if self.runs_script and (raised := self._raised_by_script(lines)) is not None:
            found[Line.REPORT][lines[raised]] = raised
        kept: dict[str, int] = {}
        for kind, places in found.items():
            room, chosen = most - len(kept), list(places)
            if len(chosen) > room:
                last = min(room // 3, 20)
                chosen = chosen[: room - last] + chosen[len(chosen) - last :]
            for line in chosen:
                if text := self._scrub(line, kind):
                    kept.setdefault(text, places[line])
        return sorted(kept, key=kept.__getitem__)

    def _kind(self, before: str, line: str, details: bool) -> Line | None:
        said = line[_prefix_length(line) :]
        is_signed = self._is_signed(said)
        if self.risk is Risk.SHOWS_FILES:
            is_own = is_signed or EXIT_CODE.match(line) or self._is_report_among_files(said)
            return Line.REPORT if is_own else None
        if said[:8].lower().startswith(("warn", "npm warn")) or "warning: " in said.lower():
            return None
        if is_signed or FINDING.match(said) or EXIT_CODE.match(line) or _is_diagnostic(said):
            return Line.REPORT
        if (before.endswith(":") and "panicked at" in before) or HINT_TO_RUN.match(said):
            return Line.REPORT
        if _announces(before) and not _announces(line) and len(line) < 100:
            return Line.SUGGESTION
        if HINT.match(said) or (details and DETAIL.match(said)):
            return Line.DETAIL
        speaks = speaks_of_failure(line) or _announces(line)
        return Line.STATEMENT if speaks and not SOURCE.match(said) else None

    def _scrub(self, line: str, kind: Line) -> str:
        if kind is Line.STATEMENT:
            return self.statement(line)
        if kind is Line.SUGGESTION:
            return self.scrubber.without_values(commands.outline(line, self.scrubber.root)).strip(GAP)
        is_finding = FINDING.match(line[_prefix_length(line) : START_CHARS])
        return self.scrubber.scrub(
            line, Author.PROGRAM if self.risk is Risk.NONE or is_finding else Author.UNKNOWN
        )

    def _is_signed(self, line: str) -> bool:
        """Whether it starts with the name of the shell or of one of the command's programs."""
        if SHELL_SIGNATURE.match(line):
            return not re.search(r": (?:line \d+|-c: line \d+): `", line)  # There bash quotes the script.
        signed = SIGNATURE.match(line)
        if not signed or (words.EXTENSION.search(signed[1]) and not signed[1].endswith(".sh")):
            return False
        if self.risk is Risk.SHOWS_FILES:
            return signed[1] in self.programs and (
                speaks_of_failure(line) or words.is_known(line.split(":")[-1])
            )
        return signed[1] in self.programs or (signed[1].islower() and speaks_of_failure(line))

    def _is_report_among_files(self, line: str) -> bool:
        """A file can hold any line, so this one must give a well-known cause, or be a checker's finding."""
        if self.does_more and FINDING.match(line):
            return True
        if not KNOWN_CAUSE.search(line) or SOURCE.match(line):
            return False
        named = (word.strip("'\"`:,.") for word in line.split()[1:])
        is_about_command = any(word in self.scrubber.kept_words and not word.isalpha() for word in named)
        return is_about_command or words.is_known(line) or (self.does_more and _is_diagnostic(line))

    def _raised_by_script(self, lines: list[str]) -> int | None:
        """The place of the exception that ended an inline script: the last one, if a trace comes with it."""
        is_traced = len(lines) <= 2 or any(DETAIL.match(line[:START_CHARS]) for line in lines)
        raised = [index for index, line in enumerate(lines) if re.match(rf"{EXCEPTION}:", line[:START_CHARS])]
        return raised[-1] if raised and is_traced else None

    def _viewer_signed(self) -> bool:
        """With no command to go by, a line such as `cat: a.txt: No such file` shows what ran."""
        signed = {found[1] for line in self.lines[-20:] if (found := SIGNATURE.match(line[:START_CHARS]))}
        viewers = set(filter(VIEWERS.fullmatch, signed))
        self.programs |= viewers
        return bool(viewers)


def _lines(output: str) -> list[str]:
    text = plain(output)
    if r"\n\n" in text[:200]:  # Hooks often print their line breaks unexpanded.
        text = text.replace(r"\n", "\n")
    text = re.sub(r"\}(?=[a-z]{2,10}: )", "}\n", text)  # A reply's body often lacks its last line break.
    return with_cause_stated([line for line in map(str.rstrip, text.splitlines()) if line])


def _without_source(lines: list[str]) -> list[str]:
    """Less each line that a row of carets points at."""
    return [line for line, below in pairwise([*lines, ""]) if not ("^" in below and POINTER.match(below))]


def _prefix_length(line: str) -> int:
    found = PREFIX.match(line)
    return found.end() if found else 0


def _announces(line: str) -> bool:
    end = line[-30:].lower().removesuffix(":")
    return end.endswith(ANNOUNCEMENTS) and not ENDS_LONGER_WORD.search(end) and not SOURCE.match(line)


@lru_cache(maxsize=4096)
def _is_diagnostic(line: str) -> bool:
    return DIAGNOSTIC.match(line) is not None and not line.endswith((";", "{"))


def _is_source(line: str) -> bool:
    start = line[:START_CHARS]
    return bool(SOURCE.match(start)) and not (
        _is_diagnostic(start) or FINDING.match(start) or DETAIL.match(start)
    )


def shows_other_text(command: str) -> bool:
    """Whether its output can hold lines that none of its programs wrote: a file's, a log's or a reply's."""
    steps = _all_steps(command, commands.MAX_DEPTH)
    return any(_shows_files(step) or _handles_data(step) for step in steps)


@lru_cache(maxsize=4096)
def speaks_of_failure(line: str) -> bool:
    return FAILURE_WORD.search(line.lower()) is not None


def _start(step: shell.Step) -> str:
    return " ".join(word[:START_CHARS] for word in step.call[:12])


def _all_steps(command: str, depth: int) -> list[shell.Step]:
    """The command's steps, and those in its substitutions and in what it hands to a shell."""
    steps = list(shell.steps(command))
    inner = shell.substitutions(command) + [
        word[1:-1]
        for step in steps
        for before, word in pairwise(step.words)
        if re.fullmatch(r"-[a-z]*c|eval|watch", before)
        and word[0] in "'\""
        and not INLINE_SCRIPT.search(_start(step))
    ]
    return steps + [step for text in inner if depth for step in _all_steps(text, depth - 1)]


@lru_cache(maxsize=1024)
def _shows_files(step: shell.Step) -> bool:
    if VIEWING.search(_start(step)):
        return True
    names = [word.rpartition("/")[2].lstrip("\\") for word in step.call]
    position = next((index for index, name in enumerate(names) if VIEWERS.fullmatch(name)), None)
    if position is None:
        return False
    if position:  # After `sudo`, `xargs`, `find -exec` or `docker exec`, but not `alembic upgrade head`.
        is_named = step.program in commands.PROSE_PROGRAMS or names[position - 1] in ("install", "add")
        return not is_named and (position < len(names) - 1 or "xargs" in names or names[-2].startswith("-"))
    arguments = re.sub(r"\d?>>? ?\S+|<<\S+", "", " ".join(word.replace(" ", "_") for word in step.call[1:]))
    operands = [word for word in arguments.split() if not re.match(r"[-+]|\d+$", word)]
    if names[0] == "tee":
        return shell.HERE_DOCUMENT in step.words or "<" in step.words
    is_redirected = any(word.startswith(">") for word in step.words)
    is_filter = len(operands) <= bool(TAKES_PATTERN.fullmatch(names[0]))
    return not is_filter or (
        step.joint != "|" and not is_redirected and shell.HERE_DOCUMENT not in step.words
    )


def _handles_data(step: shell.Step) -> bool:
    """A client prints what it fetches, and an unfamiliar program may print the document that it is given."""
    if step.program in DATA_CLIENTS:
        return True
    if step.program in commands.PROJECT_TOOLS | commands.FILE_TOOLS:
        return False
    return any(DOCUMENT.search(word) and ">" not in before + word for before, word in pairwise(step.call))
