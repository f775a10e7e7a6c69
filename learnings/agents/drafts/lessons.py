"""Words the lesson in a failure and its fix, as the draft of a sign.

High confidence takes a matched retry whose change the error explains. Medium takes a likely fix that is
less well shown. Low is a fix that may hold for that one occasion only. Most failures teach nothing.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import PurePosixPath
from typing import NamedTuple

from core.text.redaction import MARK
from learnings.agents.client.failures import changes, excerpts
from learnings.agents.client.failures.causes import Cause, Diagnosis, diagnose
from learnings.agents.protocol import FailureReport, Fix, Kind
from learnings.privacy import output, shell
from learnings.signs.confidence import HIGH, LEVELS, LOW, MEDIUM

MAX_EXAMPLE_CHARS = 120
MAX_TITLE_CHARS = 120
SECRET = "<secret>"
ONE_OFFS = (
    (re.compile(re.escape(MARK)), SECRET),
    (re.compile(r"\b(?!git@)[\w.+-]+@[a-z][\w-]*(?:\.[a-z]{2,})+"), "<e-mail>"),
    (re.compile(r"""(?:/private)?/(?:tmp|var/folders)/[^\s'"`:]+"""), "<temporary path>"),
    (re.compile(r"""(?<!\w)~[/\\][^\s'"`:]*[/\\]"""), "<folder>/"),
    (re.compile(r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b|\b(?=[a-f]*\d)[\da-f]{7,64}\b"), "<id>"),
    (re.compile(r"(?<=[ ='\"])(?=[a-z]*\d+[a-z]{2})(?!sha\d|base\d|utf\d)[a-z\d]{10,}(?![\w./-])"), "<id>"),
    (re.compile(r"\b(?!SHA|UTF|ISO|RFC|PEP)[A-Z]{2,6}-\d+\b"), "<id>"),
    (re.compile(r"(?:(?<=/pull/)|(?<=/issues/)|(?<=/pulls/)|(?<=/runs/)|(?<=#))\d+\b"), "<number>"),
    (re.compile(r"(\b(?:pr|issue|run) [a-z]+ )\d+\b"), r"\1<number>"),
)
SHELL_PREFIX = re.compile(r"^(?:\(eval\)|\S*sh)(?::(?: line)? ?\d+)?: ?(?:eval: )?")
OUTSIDE_THE_PROJECT = re.compile(r"^(?:[/~]|[A-Za-z]:|\.\.)")


@dataclass(frozen=True)
class Lesson:
    title: str
    problem: str
    solution: str
    confidence: str
    path: str = ""
    """The file that it is about. A lesson about the shell has none."""

    @property
    def rank(self) -> int:
        return LEVELS.index(self.confidence)


class Taught(NamedTuple):
    lesson: Lesson
    session: str
    failure: FailureReport


def best_lesson(failures: Iterable[tuple[str, FailureReport]]) -> Taught | None:
    """The best-supported lesson among a pattern's failures, each given with its session, oldest first."""
    by_title: dict[str, list[Taught]] = defaultdict(list)
    for session, failure in failures:
        if found := lesson(failure):
            by_title[found.title].append(Taught(found, session, failure))
    ranked = []
    for examples in by_title.values():
        best = max(examples, key=lambda example: example.lesson.rank)
        sessions = len({example.session for example in examples})
        if best.lesson.confidence == LOW and sessions > 1:  # The same fix in two sessions is no accident.
            best = best._replace(lesson=replace(best.lesson, confidence=MEDIUM))
        ranked.append(((best.lesson.rank, sessions), best))
    return max(ranked, key=itemgetter(0))[1] if ranked else None


def lesson(failure: FailureReport) -> Lesson | None:
    if failure.kind != Kind.REAL or not failure.command:
        return None
    found = diagnose(failure.error)
    drafted = (
        _shell_lesson(failure, found)
        if failure.tool in excerpts.SHELL_TOOLS
        else _file_lesson(failure, found)
    )
    if drafted is None:
        return None
    title, problem, solution = (
        _general(text, failure.branch) for text in (drafted.title, drafted.problem, drafted.solution)
    )
    if len(title) > MAX_TITLE_CHARS or "<temporary path>" in title or "<folder>" in title:
        return None
    return replace(drafted, title=title, problem=problem, solution=solution)


def _file_lesson(failure: FailureReport, found: Diagnosis) -> Lesson | None:
    """Most errors of the file tools are their own protocol, such as "read before edit", and make no sign."""
    path, fix = failure.command, failure.fix
    if OUTSIDE_THE_PROJECT.match(path):
        return None
    if found.cause is Cause.TOO_LARGE:
        return Lesson(
            f"Read {PurePosixPath(path).name} in parts",
            f"`{path}` is too large for the Read tool, so reading it whole fails.",
            "Find the place with Grep, then read that range with `offset` and `limit`.",
            MEDIUM,
            path,
        )
    if (
        found.cause is Cause.MISSING_PATH
        and fix
        and fix.how == "changed"
        and not OUTSIDE_THE_PROJECT.match(fix.new)
    ):
        return Lesson(
            f"Look for {PurePosixPath(path).name} at {fix.new}",
            f"`{path}` does not exist, so the {failure.tool} tool fails on it.",
            f"Use `{fix.new}`.",
            LOW,
            fix.new,
        )
    return None


def _shell_lesson(failure: FailureReport, found: Diagnosis) -> Lesson | None:
    fix = failure.fix
    if not shell.work(failure.command):
        return None
    step = _culprit(failure, found)
    problem = f"`{_example(step)}` fails{_with_error(failure.error, found)}"
    if found.cause is Cause.IGNORED_PATH:
        return _ignored(found.subject)
    if fix is None or fix.how in ("edited", "repeated"):
        return _suggested(step, problem, found)
    if changes.EVASIONS.search(" ".join((step.program, fix.new, *fix.between))):
        return None
    if fix.how == "prepared":
        return _prepare_first(step, problem, fix.between, fix.explained)
    if (fix.old or fix.new).endswith(" &&"):
        return _other_surroundings(step, failure, fix, found)
    if not fix.explained and shell.GAP in fix.old + fix.new:
        return None
    title, solution = _advice(step, fix, found)
    # A mistyped path says little about the next task, however surely it was mended.
    is_slip = found.cause is Cause.MISSING_PATH and fix.old != step.program
    return Lesson(title, problem, solution, HIGH if fix.explained and not is_slip else LOW)


def _advice(step: shell.Step, fix: Fix, found: Diagnosis) -> tuple[str, str]:
    """The title and solution for a command that worked once some of its words were changed."""
    old, new = fix.old, fix.new
    retried = max(
        shell.work(fix.command) or [step],
        key=lambda other: len(set(other.words) & {*step.words, *new.split()}),
    )
    example = _example(retried)
    if old == step.program:
        return _other_launcher(old, new, example)
    if found.cause is Cause.TIMEOUT and new.startswith("timeout: "):
        return f"Give {step.name} a longer timeout", f"Set the Bash tool's `{new}` when running `{example}`."
    if found.cause is Cause.UNQUOTED_GLOB:
        return "Quote arguments that hold *, ? or brackets", (
            f"Quote the argument, as in `{example}`. zsh stops at a pattern that matches no file."
        )
    if (step.program, new) == ("sed", "''"):
        return "Give sed -i an empty suffix on macOS", "Write `sed -i '' SCRIPT FILE`, or use the Edit tool."
    if found.cause is Cause.MISSING_SCRIPT and old:
        return f"Use {retried.name}, not {step.name}", f"Run `{example}` instead."
    if found.cause is Cause.MISSING_BRANCH:
        wrong, right = (words.partition("..")[0] for words in (old, new))
        return f"Use the branch {right}, not {wrong}", f"Name the branch `{right}`, as in `{example}`."
    return _other_words(step, old, new, example)


def _other_launcher(old: str, new: str, example: str) -> tuple[str, str]:
    if not new:
        return f"Do not wrap commands in {old}", f"`{old}` is not installed. Run `{example}` alone."
    as_in = "" if example == new else f", as in `{example}`"
    if new.endswith(f" {old}"):
        return f"Run {old} with {new.removesuffix(f' {old}')}", f"Run it as `{new}`{as_in}."
    return f"Use {new} instead of {old}", f"Use `{new}` instead of `{old}`{as_in}."


def _other_words(step: shell.Step, old: str, new: str, example: str) -> tuple[str, str]:
    name = " ".join(word for word in step.name.split() if word not in old.split())
    if old and new:
        return (
            f"Use {_brief(new)} instead of {_brief(old)} with {name}",
            f"Use `{new}` instead of `{old}`: `{example}`.",
        )
    if new:
        return f"Pass {_brief(new)} to {name}", f"Add `{_brief(new)}`: `{example}`."
    return f"Do not pass {_brief(old)} to {name}", f"Leave out `{old}`: `{example}`."


def _other_surroundings(
    step: shell.Step, failure: FailureReport, fix: Fix, found: Diagnosis
) -> Lesson | None:
    """The command was right, and what led up to it was not."""
    new = fix.new.removesuffix(" &&")
    if found.cause is Cause.MISSING_FOLDER and fix.explained:
        folder = found.subject
        problem = f"`cd {folder} && {_example(step)}` fails with `no such file or directory`"
        if OUTSIDE_THE_PROJECT.match(folder):
            return None
        if new and not new.endswith(folder):
            return Lesson(
                f"Use {new}, not cd {folder}", f"{problem}.", f"Run `{new} && {_example(step)}`.", MEDIUM
            )
        return Lesson(
            f"Check the shell's folder before cd {folder}",
            f"{problem}. The shell keeps its folder between commands, so it may be there already.",
            f"If `pwd` shows the right folder, run `{_example(step)}` without the `cd`. "
            "Otherwise give `cd` an absolute path.",
            HIGH,
        )
    problem = f"`{_example(step)}` fails{_with_error(failure.error, found)}"
    if re.fullmatch(r"cd \S+", new):
        folder = new.removeprefix("cd ").strip("\"'")
        if OUTSIDE_THE_PROJECT.match(folder):
            return None
        place, named = ("the project root",) * 2 if folder == "." else (folder, f"`{folder}`")
        solution = f"Run it from {named}. The shell keeps its folder between commands, so check where it is."
        return Lesson(f"Run {step.name} from {place}", problem, solution, HIGH if fix.explained else LOW)
    drafted = _prepare_first(step, problem, (new,), fix.explained) if new else None
    return replace(drafted, confidence=HIGH) if drafted and fix.explained else drafted


def _prepare_first(
    step: shell.Step, problem: str, commands: tuple[str, ...], explained: bool
) -> Lesson | None:
    first = [other for command in commands for other in shell.steps(command) if not other.only_looks]
    if not 1 <= len(first) <= 2 or any(shell.GAP in str(other) for other in first):
        return None
    return Lesson(
        f"Run {_short_name(first[-1])} before {step.name}",
        problem,
        f"Run `{' && '.join(map(_example, first))}` first.",
        MEDIUM if explained else LOW,
    )


def _ignored(path: str) -> Lesson:
    return Lesson(
        f"Do not git add {path}",
        f"`git add` fails when it is given `{path}` or a path in it, because `.gitignore` excludes it.",
        f"Leave `{path}` out when staging files. `git check-ignore -v PATH` shows the rule.",
        MEDIUM,
    )


def _suggested(step: shell.Step, problem: str, found: Diagnosis) -> Lesson | None:
    """No retry shows the fix, but the program itself proposed one."""
    if not found.suggestion or found.cause not in (Cause.UNKNOWN_OPTION, Cause.MISSING_SCRIPT):
        return None
    name = step.name.partition(f" {found.subject}")[0]
    return Lesson(
        f"Use {found.suggestion} instead of {found.subject} with {name}",
        problem,
        f"Use `{found.suggestion}` instead of `{found.subject}`, as the error suggests.",
        MEDIUM,
    )


def _culprit(failure: FailureReport, found: Diagnosis) -> shell.Step:
    """The step that the error names, else the one that the fix changed, else the first."""
    steps = shell.work(failure.command)
    retried = {step.words for step in shell.work(failure.fix.command)} if failure.fix else set()
    return max(
        steps, key=lambda step: (changes.blames(found, step), bool(retried) and step.words not in retried)
    )


def _with_error(error: str, found: Diagnosis) -> str:
    lines = [line for line in error.splitlines() if not output.EXIT_CODE.match(line)]
    line = next(
        (line for line in lines if found.cause and diagnose(line).cause is found.cause), "".join(lines[:1])
    )
    if line.endswith(":") and line != lines[-1]:
        line += " " + lines[lines.index(line) + 1]
    line = SHELL_PREFIX.sub("", line).replace("`", "'").rstrip(".")
    return f" with `{line}`." if line else "."


def _example(step: shell.Step) -> str:
    text = str(step).replace("`", "'")
    return (
        text
        if len(text) <= MAX_EXAMPLE_CHARS
        else f"{text[:MAX_EXAMPLE_CHARS].rpartition(' ')[0]} {shell.GAP}"
    )


def _short_name(step: shell.Step) -> str:
    return str(step) if len(step.words) <= 4 else step.name


def _brief(words: str) -> str:
    """An option without its values, which belong to the occasion."""
    options = [word.partition("=")[0] for word in words.split() if word.startswith("-")]
    return " ".join(options) or words


def _general(text: str, branch: str) -> str:
    """`text` with a placeholder for whatever belongs to one occasion."""
    # A branch named `test` or `docs` cannot be told from the word.
    if re.search(r"[-/_\d]", branch):
        text = re.sub(rf"(?<![\w-]){re.escape(branch)}(?![\w/-])", "<branch>", text)
    text = re.sub(r"(current branch |(?:--set-upstream|-u) origin )[\w./-]*\w", r"\1<branch>", text)
    for pattern, placeholder in ONE_OFFS:
        text = pattern.sub(placeholder, text)
    return text
