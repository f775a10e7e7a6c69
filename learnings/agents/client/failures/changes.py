"""Decides whether a shell command that worked is a second try at one that failed, and what changed."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from learnings.agents.client.failures.causes import Cause, Diagnosis, diagnose
from learnings.privacy import shell

Words = tuple[str, ...]
MAX_CHANGED_WORDS = 4
# These make the error go away by skipping or overriding whatever raised it, which is no lesson.
EVASIONS = re.compile(
    r"(?:^| )(?:sudo|rm|p?kill|killall|reset|clean|--no-verify|--force\S*|-f|-D|--hard|--insecure|-k|--admin"
    r"|--break-system-packages|--dry-run|--skip\S*|--dangerously\S*|--no-gpg-sign|HUSKY=0|SKIP=\S+)(?: |$)"
)
RUNNER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|conda|npm|bun|devbox) (?:run|exec)|npx|bunx|uvx|uv|pnpm|yarn|bash|sh"
    r"|node|\S*python[\d.]*|(?:bundle|mise|direnv|asdf) (?:exec|x)|nix(?:-shell| develop| shell)"
    r"|docker[ -]compose (?:exec|run)|[A-Z_][A-Z\d_]*=\S*)(?: |$)"
)
TRUNK = re.compile(r"(?:origin/)?(?:main|master|develop|trunk)\b")
WRAPPERS = frozenset({"timeout", "time", "nohup", "setsid", "stdbuf"})
HELP = frozenset({"--help", "-h", "--version"})
# Causes that another folder mends, and those that another way of starting the program mends.
ELSEWHERE = (Cause.WRONG_FOLDER, Cause.MISSING_SCRIPT)
ENVIRONMENT = (Cause.MISSING_COMMAND, Cause.MISSING_MODULE, Cause.NOT_EXECUTABLE, Cause.MISSING_PATH)


@dataclass(frozen=True)
class Change:
    old: str = ""
    new: str = ""
    explained: bool = False


UNCHANGED = Change()


def compare(failed: str, error: str, retry: str) -> Change | None:
    """None unless `retry` does the same work on the same target."""
    found = diagnose(error)
    before, after = shell.work(failed), shell.work(retry)
    blamed = [step for step in before if blames(found, step)]
    for old in blamed or before:
        if any(old.words == new.words for new in after):
            continue
        for new in after:
            if new.only_looks <= old.only_looks and (change := _edit(old, new, error, found)):
                # With several steps and no word on which one failed, the others must be there too.
                return change if blamed or change.explained or len(after) >= len(before) else None
    needed = blamed or (before[:1] if found.cause is Cause.MISSING_FOLDER else before)
    if needed and {step.words for step in needed} <= {step.words for step in after}:
        return _surroundings(failed, retry, needed[0], found)
    return None


def _surroundings(failed: str, retry: str, step: shell.Step, found: Diagnosis) -> Change:
    """What differs in the steps that lead up to `step`, such as a `cd`."""
    before, after = _leading(failed, step), _leading(retry, step)
    old = " && ".join(str(lead) for lead in before if lead.is_setup and str(lead) not in map(str, after))
    new = " && ".join(str(lead) for lead in after if str(lead) not in map(str, before))
    if found.cause is Cause.MISSING_FOLDER or (found.subject and found.subject in old):
        explained = found.subject in old
    elif new.startswith("cd "):
        explained = found.cause in (*ELSEWHERE, Cause.MISSING_PATH)
    else:
        explained = found.cause in ENVIRONMENT and found.cause is not Cause.MISSING_PATH
    return Change(old and f"{old} &&", new and f"{new} &&", explained) if old or new else UNCHANGED


def _leading(command: str, step: shell.Step) -> list[shell.Step]:
    steps = shell.steps(command)
    end = [other.words for other in steps].index(step.words)
    return [lead for lead in steps[:end] if not lead.only_looks]


def _edit(old: shell.Step, new: shell.Step, error: str, found: Diagnosis) -> Change | None:
    if old.program != new.program or (old.call == new.call and len(new.words) > len(old.words)):
        return _new_launcher(old, new, found)
    removed, added = _difference(old.words, new.words)
    if not (removed or added) or max(len(removed), len(added)) > MAX_CHANGED_WORDS or HELP & set(added):
        return None
    change = Change(" ".join(removed), " ".join(added), explained=True)
    if added and _spelled_out(old, new, error):
        return change
    if _unquoted(removed) == _unquoted(added):
        return change if found.cause in (Cause.UNQUOTED_GLOB, Cause.QUOTING) else None
    if any(_names(found.subject, word) for word in removed):
        return change if _is_correction(old, removed, added, found) else None
    if (old.program, removed, added) == ("sed", (), ("''",)):  # BSD's -i takes an argument.
        return change
    if _operands(removed) or (_operands(added) and not added[0].startswith("-")):
        return None
    named = set(_options(removed + added)) & set(re.findall(r"--?\w[\w-]*", error))
    return Change(change.old, change.new, bool(named) or found.cause in ELSEWHERE)


def _spelled_out(old: shell.Step, new: shell.Step, error: str) -> bool:
    """Whether the error gave the command to run, perhaps with an option spelled another way."""
    extended = set(old.words) < set(new.words)
    return str(new) in error or (extended and any(line.startswith(f"{old} -") for line in error.splitlines()))


def _new_launcher(old: shell.Step, new: shell.Step, found: Diagnosis) -> Change | None:
    """The same arguments, started another way: `python3` for `python`, or `uv run` in front."""
    missing = found.cause is Cause.MISSING_COMMAND and found.subject == old.program
    if missing and new.call and old.call[-len(new.call) :] == new.call and old.program in WRAPPERS:
        return Change(old.program, explained=True)
    arguments = old.call[1:]
    start = new.words[: len(new.words) - len(arguments)]
    if not 1 <= len(start) <= MAX_CHANGED_WORDS + 2 or new.words[len(start) :] != arguments:
        return None
    launcher = " ".join(start)
    runs_it = RUNNER.match(launcher) is not None
    if PurePosixPath(old.program).name.rstrip("0123456789.") in launcher.replace(" compose", "-compose"):
        is_launched = runs_it or len(start) == 1 or old.program not in start
        return Change(old.program, launcher, found.cause in ENVIRONMENT) if is_launched else None
    if not missing or not arguments or shell.GAP in str(old) or new.program in shell.HOUSEKEEPING:
        return None
    is_equivalent = runs_it or (old.only_looks and new.only_looks) or " " in old.name
    return Change(old.program, launcher, explained=is_equivalent)


def _is_correction(old: shell.Step, removed: Words, added: Words, found: Diagnosis) -> bool:
    """Whether the word that the error blames was mended, rather than the agent turning to something else."""
    if found.suggestion and found.suggestion.split()[-1] in added:
        return True
    if found.cause is Cause.UNKNOWN_OPTION:
        return not set(old.name.split()) & set(removed)
    if len(removed) != 1 or not added:
        return False
    if found.cause is Cause.MISSING_BRANCH:
        return len(added) == 1 and TRUNK.sub("", removed[0]) == TRUNK.sub("", added[0])
    if found.cause is Cause.MISSING_PATH:
        return len(added) == 1 and same_file(removed[0].strip("\"'"), added[0].strip("\"'"))
    return found.cause is Cause.MISSING_SCRIPT and _resemble(removed[0], " ".join(added))


def same_file(missing: str, found: str) -> bool:
    """Whether two paths plausibly mean one file: the same name elsewhere, or another extension in place."""
    first, second = (PurePosixPath(path.replace("\\", "/")) for path in (missing, found))
    if first.name == second.name:
        # Every package has an index, so the folder must agree as well.
        common = first.stem.lower() in (
            "index",
            "__init__",
            "main",
            "mod",
            "readme",
            "page",
            "route",
            "types",
        )
        return not common or first.parent.name == second.parent.name
    return (first.parent, first.stem) == (second.parent, second.stem)


def _resemble(first: str, second: str) -> bool:
    shared = set(re.findall(r"[a-z]{3,}", first)) & set(re.findall(r"[a-z]{3,}", second))
    return bool(shared) or SequenceMatcher(None, first, second).ratio() >= 0.6


def _difference(old: Words, new: Words) -> tuple[Words, Words]:
    """The words taken out and put in. Of a list such as `title,merged`, only the items that differ."""
    removed, added = [word for word in old if word not in new], [word for word in new if word not in old]
    if len(removed) == len(added) == 1 and re.fullmatch(r"\w+(?:,\w+)+", removed[0]):
        return _difference(tuple(removed[0].split(",")), tuple(added[0].split(",")))
    return tuple(removed), tuple(added)


def blames(found: Diagnosis, step: shell.Step) -> bool:
    return found.cause is not Cause.MISSING_FOLDER and any(_names(found.subject, word) for word in step.words)


def _names(subject: str, word: str) -> bool:
    """Whether `word` is, or holds, what an error calls `subject`."""
    if not subject:
        return False
    if len(subject) == 1:
        return re.fullmatch(rf"-\w*{re.escape(subject)}\w*", word) is not None
    bare = subject.partition("=")[0].lstrip("-")
    return bare in re.split(r"[=,]", word.strip("\"'").lstrip("-")) or subject.endswith(f"/{word}")


def _options(words: Words) -> list[str]:
    return [word.partition("=")[0] for word in words if word.startswith("-")]


def _operands(words: Words) -> list[str]:
    return [word for word in words if not word.startswith("-")]


def _unquoted(words: Words) -> list[str]:
    return [re.sub(r"""["'\\]""", "", word) for word in words]
