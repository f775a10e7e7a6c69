"""Finds the step of a later command that did a failed step's job, and what was changed."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

from msgspec import Struct

from learnings.agents.client.failures.blame import blames, failed_step, has_signed, names
from learnings.agents.client.failures.causes import Cause, Diagnosis, diagnose
from learnings.agents.client.failures.likeness import same_file, same_job, starts
from learnings.privacy import shell
from learnings.privacy.shell import GAP, Step

Words = Sequence[str]
MAX_CHANGED_WORDS = 4
RUNNER = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|conda|npm|bun|devbox|pixi|rye) (?:run|exec)|npx|bunx|uvx|uv|pnpm|yarn"
    r"|bash|sh|node|\S*python[\d.]*|(?:bundle|mise|direnv|asdf) (?:exec|x)|nix(?:-shell| develop| shell)"
    r"|go (?:run|tool)|docker[ -]compose (?:exec|run)|[A-Z_][A-Z\d_]*=\S*)(?: |$)"
)
TRUNK = re.compile(r"(?:origin/)?(?:main|master|develop|trunk)\b")
BUILD_OPTION = re.compile(r"-tags[ =]|--features[ =]|--all-features$")
HELP = frozenset({"--help", "-h", "--version"})
# Causes that another folder mends, and those that another way of starting the program mends.
ELSEWHERE = (Cause.WRONG_FOLDER, Cause.MISSING_SCRIPT, Cause.MISSING_PATH)
ENVIRONMENT = (Cause.MISSING_COMMAND, Cause.MISSING_MODULE, Cause.NOT_EXECUTABLE)
CHECK_TOOLS = {
    r"type-?check|check[-:]types|types|tsc": ("tsc", "vue-tsc", "mypy", "pyright"),
    "lint": ("eslint", "biome", "oxlint", "ruff", "flake8", "golangci-lint", "clippy", "rubocop"),
    "format|fmt": ("prettier", "biome", "black", "ruff", "gofmt"),
    "test": ("pytest", "jest", "vitest", "mocha", "rspec", "phpunit"),
}
TASK_RUNNER = r"(?:make|just|task|(?:mise|npm|bun) run|(?:pnpm|yarn)(?: run)?)"
RIVALS = ({"npm", "pnpm", "yarn", "bun"}, {"pip", "pip3", "uv"})
TEST_RUNNERS = frozenset({"jest", "vitest", "mocha", "bun test"})
RUNS_TESTS = re.compile(r"(?:^(?:npm|pnpm|yarn|bun)(?: run)? test|\b(?:jest|vitest|mocha))(?= |$)")
SOLUTION_FILE = re.compile(r"[\w./-]+\.slnx?")
IN_ITS_PLACE = re.compile(r"instead|you mean|similar|renamed|replaced|deprecated", re.I)
# Agents vary these from one try to the next, with no bearing on whether a program starts.
VERBOSITY = re.compile(r"-[vqxs]{1,3}|--(?:verbose|quiet|no-header|tb=\w+)")


class How(Enum):
    UNCHANGED = auto()
    LAUNCHER = auto()
    """The same arguments, started another way: `python3` for `python`, or with `uv run` in front."""
    UNWRAPPED = auto()
    """Without the program that was in front of it."""
    ARGUMENTS = auto()
    REPLACED = auto()
    """Another tool for the same check, such as `tsc` for a `typecheck` script."""
    QUOTED = auto()
    FOLDER = auto()
    SETUP = auto()
    """After other steps, such as `source .venv/bin/activate`."""


class Change(Struct, frozen=True):
    how: How
    worked: Step
    """The step that did the job."""
    old: str = ""
    new: str = ""
    explained: bool = False
    """Whether the error itself points at what was changed."""


@lru_cache(maxsize=256)  # Between two edits, an agent runs the same commands again.
def compare(failed: str, error: str, retry: str) -> Change | None:
    """None unless a step of `retry` does the work of the step that failed, on the same target."""
    found, step = diagnose(error), failed_step(failed, error)
    later = [other for other in shell.steps(retry) if not other.is_setup]
    if step is None:
        work = shell.work(failed)
        is_repeated = work and {one.words for one in work} <= {other.words for other in later}
        return _surroundings(failed, retry, work[0], found) if is_repeated else None
    tried = {other.words for other in shell.steps(failed)}
    edits = [edit for new in later if new.words not in tried and (edit := _edit(step, new, error, found))]
    if explained := next((edit for edit in edits if edit.explained), None):
        activation = [lead for lead in shell.steps(retry) if lead.words not in tried and activates(str(lead))]
        if activation and explained.how is How.LAUNCHER:  # The other launcher works only after that.
            return Change(How.SETUP, explained.worked, new=str(activation[0]), explained=True)
        return explained
    if any(new.words == step.words for new in later):
        return _surroundings(failed, retry, step, found)
    return next(iter(edits), None)


def _surroundings(failed: str, retry: str, step: Step, found: Diagnosis) -> Change:
    """What differs in the steps that lead up to `step`, such as a `cd`."""
    before, after = _leading(failed, step), _leading(retry, step)
    old = [lead for lead in before if lead.is_setup and str(lead) not in map(str, after)]
    new = [lead for lead in after if str(lead) not in map(str, before)]
    if not (old or new):
        return Change(How.UNCHANGED, step)
    dropped, added = (" && ".join(map(str, leads)) for leads in (old, new))
    if all(lead.program == "cd" for lead in old + new):
        is_blamed = found.cause is Cause.MISSING_FOLDER and found.subject in dropped
        return Change(How.FOLDER, step, dropped, added, is_blamed or found.cause in ELSEWHERE)
    prepares = any(lead.is_setup or installs(str(lead)) for lead in new if lead.program != "cd")
    return Change(How.SETUP, step, dropped, added, found.cause in ENVIRONMENT and prepares)


def installs(command: str) -> bool:
    return (
        re.search(r"\b(?:install|sync|ci|deps\.get|activate|restore)\b|\b(?:npm|pnpm|bun) i\b", command)
        is not None
    )


def activates(command: str) -> bool:
    return re.search(r"\bactivate\b|\b(?:nvm|fnm) use\b", command) is not None


def _leading(command: str, step: Step) -> list[Step]:
    steps = shell.steps(command)
    end = [other.words for other in steps].index(step.words)
    return [lead for lead in steps[:end] if not lead.only_looks]


def _edit(old: Step, new: Step, error: str, found: Diagnosis) -> Change | None:
    if not (new.call and HELP.isdisjoint(new.call)):
        return None
    if found.cause in ENVIRONMENT and (module := _module(old)) and "-m" not in new.call:
        is_bare = new.program.startswith(module.program)  # That is whichever copy one machine has.
        return None if is_bare else _new_launcher(module, new, found)
    if wrapper := _dropped_wrapper(old, new):
        is_blamed = found.subject in (old.program, new.program) or has_signed(old, error)
        return Change(How.UNWRAPPED, new, wrapper, explained=found.cause is not None and is_blamed)
    if rival := _other_package_manager(old, new) or _other_test_runner(old, new, found):
        return rival
    if old.program != new.program or old.call == new.call or _has_new_variable(old, new):
        change = _new_launcher(old, new, found)
    elif found.cause is Cause.UNKNOWN_NAME:
        change = _other_name(old, new, found)
    else:
        change = _new_arguments(old, new, error, found)
    return change or _other_tool(new, found)


def _other_package_manager(old: Step, new: Step) -> Change | None:
    if old.program == new.program or not any(old.program in some and new.program in some for some in RIVALS):
        return None
    both_install = all({"install", "add", "i", "ci", "sync"} & set(step.call[1:3]) for step in (old, new))
    return Change(How.REPLACED, new, old.program, new.program, True) if both_install else None


def _other_test_runner(old: Step, new: Step, found: Diagnosis) -> Change | None:
    """The same tests, or all of them both times. A bare runner may skip what the project's script does."""
    (wrong, given), (right, tests) = _test_runner(old), _test_runner(new)
    if not (wrong and right) or wrong == right or given != tests:
        return None
    is_script = wrong not in TEST_RUNNERS
    if is_script and (right not in TEST_RUNNERS or found.cause is not Cause.TIMEOUT):
        return None
    return Change(How.REPLACED, new, wrong, right)


def _test_runner(step: Step) -> tuple[str, list[str]]:
    """The runner or the project's script, if the step starts one, and the tests that it is given."""
    call = " ".join(_operands(step.call))
    found = RUNS_TESTS.search(call)
    before = call[: found.start()].split() if found else []
    if not found or not all(word in ("run", "exec") or RUNNER.match(word) for word in before):
        return "", []
    return found[0], [word for word in call[found.end() :].split() if word != "run"]


def _module(step: Step) -> Step | None:
    """Such as `pytest -q` of `python -m pytest -q`."""
    is_module = re.fullmatch(r"python[\d.]*", step.program) and step.call[1:2] == ("-m",) and step.call[2:]
    return Step(step.call[2:]) if is_module else None


def _has_new_variable(old: Step, new: Step) -> bool:
    before, after = (len(step.words) - len(step.call) for step in (old, new))
    return after > before and _plain(old.call) == _plain(new.call)


def _plain(words: Words) -> list[str]:
    return [word for word in words if not VERBOSITY.fullmatch(word)]


def _other_tool(new: Step, found: Diagnosis) -> Change | None:
    if found.cause is not Cause.MISSING_SCRIPT or new.only_looks or installs(str(new)):
        return None
    if re.fullmatch(rf"{TASK_RUNNER} {re.escape(found.subject)}", new.name):
        return Change(How.REPLACED, new, found.subject, new.name)
    tools = next((tools for script, tools in CHECK_TOOLS.items() if re.fullmatch(script, found.subject)), ())
    runs_one = any(word.rpartition("/")[2] in tools for word in new.call[:3])
    return Change(How.REPLACED, new, found.subject, str(new)) if runs_one else None


def _dropped_wrapper(old: Step, new: Step) -> str:
    """Such as `timeout` from `timeout 30 make`. An operand that is run by itself is no such case."""
    count = len(old.call) - len(new.call)
    is_tail = 1 <= count <= 3 and old.call[count:] == new.call and not old.only_looks
    return old.program if is_tail and GAP not in new.program else ""


def _new_launcher(old: Step, new: Step, found: Diagnosis) -> Change | None:
    arguments, words = _plain(old.call[1:]), _plain(new.words)
    start = words[: len(words) - len(arguments)]
    if not 1 <= len(start) <= MAX_CHANGED_WORDS + 2 or words[len(start) :] != arguments:
        return None
    launcher = " ".join(start)
    runs_it = RUNNER.match(launcher) is not None
    if starts(launcher, old.program):
        if new.only_looks > old.only_looks or not (runs_it or len(start) == 1 or old.program not in start):
            return None
        explained = found.cause in (*ENVIRONMENT, Cause.MISSING_PATH)
        return Change(How.LAUNCHER, new, old.program, launcher, explained)
    is_missing = found.cause is Cause.MISSING_COMMAND and found.subject == old.program
    if not is_missing or not arguments or GAP in str(old) or new.program in shell.HOUSEKEEPING:
        return None
    if new.only_looks != old.only_looks:
        return None
    return Change(How.LAUNCHER, new, old.program, launcher, explained=" " in old.name)


def _new_arguments(old: Step, new: Step, error: str, found: Diagnosis) -> Change | None:
    removed, added = _difference(old.call, new.call)
    if not (removed or added):
        return None
    change = Change(How.ARGUMENTS, new, " ".join(removed), " ".join(added), explained=True)
    if _unquoted(removed) == _unquoted(added):
        is_about_quotes = found.cause in (Cause.UNQUOTED_GLOB, Cause.QUOTING)
        return Change(How.QUOTED, new, change.old, change.new, explained=True) if is_about_quotes else None
    if found.cause is Cause.UNKNOWN_OPTION and blames(found, old):
        return _other_option(old, new, found)
    if max(len(removed), len(added)) > MAX_CHANGED_WORDS:
        return None
    if idiom := _known_idiom(change, error, found):
        return idiom
    # An error may spell out a step to take first, such as a migration, which does not do the job itself.
    is_other_work = not all(names(found.subject, word) for word in _operands(removed))
    if added and _spelled_out(old, new, error) and (not is_other_work or IN_ITS_PLACE.search(error)):
        return change
    if any(names(found.subject, word) for word in removed):
        return change if _is_correction(removed, added, found) else None
    if _operands(removed) or (_operands(added) and not added[0].startswith("-")):
        return None
    named = set(options([*removed, *added])) & set(re.findall(r"--?\w[\w-]*", error))
    return Change(How.ARGUMENTS, new, change.old, change.new, bool(named) or found.cause in ELSEWHERE[:2])


def _other_option(old: Step, new: Step, found: Diagnosis) -> Change | None:
    """The same call, with the unknown option dropped or replaced by one other."""
    removed, added = _difference(old.call, new.call)
    unknown = [word for word in removed if names(found.subject, word)]
    if not unknown or any(names(found.subject, word) for word in added):
        return None
    value = [after for word, after in zip(old.call, old.call[1:], strict=False) if word in unknown]
    others = [word for word in removed if word not in unknown + value]
    if old.only_looks and new.joint == "|":  # The file may now come through a pipe.
        others = options(others)
    is_listed = not unknown[0].startswith("-")
    replacements = added if is_listed else options(added)
    has_new_target = not is_listed and bool(_operands(added)) and not added[0].startswith("-")
    if others or has_new_target or len(replacements) > 1 or set(old.name.split()) - set(new.call):
        return None
    wrong, right = unknown[0].partition("=")[0], "".join(replacements)
    letters = set(right) - set(wrong)
    if len(found.subject.lstrip("-")) == 1 and len(wrong) == len(right) and len(letters) == 1:
        wrong, right = f"-{found.subject[-1]}", f"-{letters.pop()}"  # One letter of a cluster, as in `-oP`.
    return Change(How.ARGUMENTS, new, wrong, right, explained=True)


def _other_name(old: Step, new: Step, found: Diagnosis) -> Change | None:
    """The same call, with one other name in place of the unknown one."""
    wrong, right = (
        _unquoted(_operands([word.rpartition("=")[2] for word in words]))
        for words in _difference(old.call, new.call)
    )
    is_renamed = wrong == [found.subject] and len(right) == 1
    return Change(How.ARGUMENTS, new, found.subject, right[0], explained=True) if is_renamed else None


def _known_idiom(change: Change, error: str, found: Diagnosis) -> Change | None:
    """Changes of operands that are known to leave the job the same."""
    old, new = change.old, change.new
    module = old.removeprefix("./").removesuffix(".py").replace("/", ".")
    if old.endswith(".py") and new == f"-m {module}":
        is_about_imports = found.cause is Cause.MISSING_MODULE or "relative import" in error
        return Change(How.ARGUMENTS, change.worked, old, "-m", is_about_imports)
    if old.startswith("-project") and new.startswith("-workspace"):  # Xcode's, which holds its dependencies.
        return Change(How.ARGUMENTS, change.worked, "-project", new)
    names_solution = "MSB1011" in error and not old and SOLUTION_FILE.fullmatch(new)
    builds_more = found.cause is Cause.NOT_BUILT and BUILD_OPTION.match(new) and not names(found.subject, old)
    has_bsd_suffix = (change.worked.program, old, new) == ("sed", "", "''")
    return change if names_solution or builds_more or has_bsd_suffix else None


def _spelled_out(old: Step, new: Step, error: str) -> bool:
    """Whether the error gave the command to run, perhaps with an option spelled another way."""
    extended = set(old.words) < set(new.words)
    return str(new) in error or (extended and any(line.startswith(f"{old} -") for line in error.splitlines()))


def _is_correction(removed: Words, added: Words, found: Diagnosis) -> bool:
    """Whether the word that the error blames was mended, rather than the agent turning to something else."""
    if found.suggestion and found.suggestion.split()[-1] in added:
        return True
    added = [word for word in added if word != "run"]  # As `npm test` is short for `npm run test`.
    if len(removed) != 1 or len(added) != 1:
        return False
    if found.cause is Cause.MISSING_BRANCH:
        return TRUNK.sub("", removed[0]) == TRUNK.sub("", added[0])
    if found.cause is Cause.MISSING_PATH:
        return same_file(removed[0].strip("\"'"), added[0].strip("\"'"))
    return found.cause is Cause.MISSING_SCRIPT and same_job(removed[0], added[0])


def _difference(old: Words, new: Words) -> tuple[list[str], list[str]]:
    """The words taken out and put in. Of a list such as `title,merged`, only the items that differ."""
    removed, added = [word for word in old if word not in new], [word for word in new if word not in old]
    if len(removed) == len(added) == 1 and re.fullmatch(r"\w+(?:,\w+)+", removed[0]):
        return _difference(removed[0].split(","), added[0].split(","))
    return removed, added


def options(words: Words) -> list[str]:
    """The names of the options among `words`."""
    return [word.partition("=")[0] for word in words if word.startswith("-")]


def _operands(words: Words) -> list[str]:
    return [word for word in words if not word.startswith("-")]


def _unquoted(words: Words) -> list[str]:
    return [re.sub(r"""["'\\]""", "", word) for word in words]
