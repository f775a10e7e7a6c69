"""Lessons from errors of no known kind, which several sessions mended in the same way.

What makes an error go away is often a way round a safeguard, such as `--fake` or `migrate:fresh`. No list
of those could be complete, so only remedies that are known to be harmless are ever advised.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from learnings.agents.client.failures import changes, signals
from learnings.agents.client.failures.changes import How
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project
from learnings.agents.drafts.lessons import Lesson, error_of, in_common, name_of, rate
from learnings.agents.protocol import Kind
from learnings.privacy import shell
from learnings.recorder.fingerprint.digest import fingerprint
from learnings.recorder.fingerprint.masking import mask

SESSIONS_UNEXPLAINED = 3
"""A remedy that the error does not ask for may be a coincidence, so this many must have met the error."""
LEAST_ALIKE = 0.6
"""The share of words that two errors must have in common to count as one."""
ERRORS_TRIED = 20

OPTIONS = frozenset(
    {
        *("--noinput", "--no-input", "--non-interactive", "--no-pager", "--no-edit", "--run", "--paginate"),
        *("--extra", "--all-extras", "--group", "--all-groups", "--dev", "--with", "--features", "-tags"),
        *("--all-features", "--bin", "--package", "--workspace", "--filter", "-am", "--also-make", "-C"),
        *("--project", "--directory", "--prefix", "--manifest-path", "--settings", "--config", "--rootdir"),
        *("--set-upstream", "--memory-limit", "--max-old-space-size", "-workspace", "--workspace-root"),
        *("--preset", "--watchAll", "--no-watch"),
    }
)
# With one of these, a red check may have passed by checking less.
NARROWING = frozenset({"--filter", "--package", "--workspace", "--project", "--bin", "--config"})
FIRST_STEP_OPTIONS = OPTIONS | {
    *("--frozen-lockfile", "--immutable", "--locked", "--frozen", "--rebase", "--init", "--recursive", "-r"),
    *("-d", "--detach", "--wait", "--build", "-e", "-m", "-p", "-q", "--quiet", "-B", "-S", "-backend"),
    *("--silent", "--all", "--tags", "--unshallow", "--delete-conflicting-outputs", "-chdir"),
}
VARIABLES = re.compile(
    r"(?:PYTHONPATH|CGO_ENABLED|GOWORK|GIT_EDITOR|\w+_OFFLINE|\w+_SETTINGS_MODULE|CI(?==(?:true|1))"
    r"|GOFLAGS(?==-(?:mod|tags|buildvcs)=)"
    r"|NODE_OPTIONS(?==--(?:max|experimental))|\w+_ENV(?==(?:test|dev)))=[\w.,=…-]*$"
)
DISPENSABLE = frozenset({"-it", "-ti", "-t", "--tty", "--lib", "-project"})
PREPARES = re.compile(
    r"(?:^|[ :./_-])(install|ci|sync|deps(?:\.get)?|restore|tidy|vendor|build|compile|generate|gen|codegen"
    r"|mocks|protos?|sqlc|init|setup|bootstrap|prepare|activate|fmt|format)(?:$|[ :])"
    r"|(compose up)\b|^(?:nvm|fnm) (use)\b|^git (fetch|pull --rebase|submodule update)\b"
    # Any other word after these may undo or wipe, as in `db:rollback`.
    r"|[ :/_-](migrate|upgrade head|db(?::up|:start|:create)?)(?: \w+_ENV=test)?$"
)
REPORTS_STATE = re.compile(r"(?:\S+ ){1,3}(?:ps|ls|list|logs|status|current|info|showmigrations)(?: |$)")
IS_RISKY = re.compile(
    r"(?:^|[\W_])(?:sudo|(?<!--)rm|kill|prod\w*|live|admin|force\w*|fresh|refresh|reset|drop|wipe|clean"
    r"|destroy|load|deploy|apply|publish|release|stash|checkout|skip\w*|ignore\w*|insecure|disable|fake|break"
    r"|global|staging|flush|purge|delete(?!-conflicting-outputs)|no-verify|if-present|unsafe)(?:$|[\W_])"
    r"|^git restore| -[fg]\b"
    r"|(?:^|[ =\"'])(?:[~/]|\$HOME|[A-Z]:[/\\])",  # A path outside the project is one machine's.
    re.I,
)
# Installing one named thing mends a machine for good, so it is no step to take each time.
INSTALLS_ONCE = re.compile(r"\b(?:install|i) (?!-|\.)\S|^(?:brew|apt\S*|apk|dnf|pipx|gem) ")
COMPILES_NOT = re.compile(r"error TS\d|\[(?:build|setup) failed\]")
PASSES_BY_ITSELF = re.compile(
    r"EAI_AGAIN|ENOTFOUND|ECONNRESET|ETIMEDOUT|resolve host|reach host|network|rate limit|\b50[234]\b", re.I
)


class Remedy(NamedTuple):
    words: str
    """A step to take first, or a change to the call, such as "with bundle exec"."""
    gist: str
    """What its spellings have in common, as `make generate` and `go generate ./...` do."""
    is_a_step: bool = False


def remedies(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    lasting = Mistakes(
        one for one in mistakes if one.step.words and not PASSES_BY_ITSELF.search(one.failure.error)
    )
    words_of = cache(lambda one: set(mask(error_of(one)).split()))

    def with_error_of(mistake: Mistake, among: Mistakes) -> Mistakes:
        return Mistakes(one for one in among if _are_alike(words_of(mistake), words_of(one)))

    remedy_of = {one: remedy for one in lasting if (remedy := _remedy(one))}
    for _, tried in Mistakes(remedy_of).by(lambda one: remedy_of[one].gist):
        clusters = ((one, with_error_of(one, tried)) for one in reversed(tried[-ERRORS_TRIED:]))
        typical, mended = max(clusters, key=lambda cluster: len(cluster[1].sessions))
        if not mended.recurs:
            continue
        remedy, _ = mended.commonest(remedy_of.get)
        group = with_error_of(typical, lasting)
        is_usual = 2 * len(mended.sessions) >= len({one.session for one in group if one.failure.fix})
        if remedy and is_usual:
            # An error that names no cause is like any other, so only the remedy's own sessions count.
            yield from _advise(remedy, mended if _is_vague(typical) else group, mended)


def _advise(remedy: Remedy, group: Mistakes, mended: Mistakes) -> Iterator[Lesson]:
    is_explained = any(one.failure.fix and one.failure.fix.explained for one in mended)
    if not is_explained and len(group.sessions) < SESSIONS_UNEXPLAINED:
        return
    example = next(one for one in reversed(mended) if _remedy(one) == remedy)
    name = name_of(mended)
    if remedy.is_a_step:
        called, _ = mended.commonest(lambda one: one.step.name if " " in one.step.name else "")
        name = name if " " in name else called or example.step.program
        title, solution = f"Run {remedy.words} before {name}", f"To avoid that, run `{remedy.words}` first."
    else:
        name, call = name or example.step.program, in_common(Mistakes([*mended, example]))
        title, solution = f"Run {name} {remedy.words}", f"To avoid that, run it as `{call}`."
    yield Lesson(
        f"remedy {remedy.gist}",
        title,
        f"`{name}` can fail with `{_common_error(mended)}`.",
        solution,
        rate(group, mended),
        group,
        example,
        use=remedy.words if remedy.is_a_step else "",
        is_slight=is_explained and not remedy.is_a_step,
    )


def is_harmless_launcher(words: str) -> bool:
    """Such as `uv run pytest` or `PYTHONPATH=src pytest`, but not `AWS_PROFILE=prod terraform`."""
    assignments = filter(shell.ASSIGNMENT.match, words.split())
    return all(map(VARIABLES.match, assignments)) and not IS_RISKY.search(words)


def put_in(mistake: Mistake, how: How) -> str:
    """What the retry put in, if it changed the call in this way and forced nothing."""
    change = mistake.change
    return change.new if change and change.how is how and is_harmless_launcher(change.new) else ""


def first_step(mistake: Mistake) -> str:
    """The one harmless step that came between the failure and its unchanged retry."""
    fix, change = mistake.failure.fix, mistake.change
    if change and change.how is How.SETUP:
        commands: tuple[str, ...] = (change.new,)
    else:
        commands = fix.between if fix and fix.how == "prepared" else ()
    steps = {
        re.sub(r" (?:origin|upstream)\b.*", "", str(step)): _moves(command)
        for command in commands
        for step in shell.steps(command)
        if not (step.only_looks or step.program == "cd" or REPORTS_STATE.match(str(step)))
        and step.words != mistake.step.words
    }
    step, moves = steps.popitem() if len(steps) == 1 else ("", [])
    is_preparation = PREPARES.search(step) and not INSTALLS_ONCE.search(step)
    is_harmless = is_harmless_launcher(step) and FIRST_STEP_OPTIONS.issuperset(changes.options(step.split()))
    if not (is_preparation and is_harmless):
        return ""
    elsewhere = [move for move in moves if move not in (*_moves(mistake.failure.command), "cd .")]
    return "" if IS_RISKY.search(" ".join(elsewhere)) else " && ".join([*elsewhere[:1], step])


def _moves(command: str) -> list[str]:
    return [str(step) for step in shell.steps(command) if step.program == "cd"]


def _are_alike(one: set[str], other: set[str]) -> bool:
    """Whether two errors are the same but for a few words, such as the name of a file or a field."""
    return bool(one) and len(one & other) >= LEAST_ALIKE * len(one | other)


def _is_vague(mistake: Mistake) -> bool:
    is_a_red_test = signals.is_red(mistake.failure.error) and not COMPILES_NOT.search(mistake.failure.error)
    return is_a_red_test or fingerprint(mistake.failure.error).vague


def _common_error(mistakes: Mistakes) -> str:
    """The latest error, without the words that no other session's has."""
    latest = mistakes[-1]
    others = {word for one in mistakes if one.session != latest.session for word in error_of(one).split()}
    words = [word if word in others else "..." for word in error_of(latest).split()]
    return re.sub(r"\.\.\.(?: \.\.\.)+", "...", " ".join(words))


def _remedy(mistake: Mistake) -> Remedy | None:
    if (step := first_step(mistake)) and (kind := PREPARES.search(step.rpartition(" && ")[2])):
        return Remedy(step, "".join(kind.groups("")), is_a_step=True)
    program, words = mistake.step.program.rpartition("/")[2], _change_of_call(mistake)
    # The first two words after "with" name a launcher, whatever its options are.
    return Remedy(words, " ".join([program, *words.split()[:3]])) if words else None


def _change_of_call(mistake: Mistake) -> str:
    change = mistake.change
    if change and change.how is How.LAUNCHER and change.new.endswith(f" {change.old}"):
        front = change.new.removesuffix(f" {change.old}")
        is_known = changes.RUNNER.match(front) and is_harmless_launcher(front)
        # With CI set, test runners retry or skip what is red.
        is_excused = mistake.failure.kind == Kind.CHECK and re.search(r"\bCI=", front)
        return f"with {front}" if is_known and not is_excused else ""
    if not change or change.how is not How.ARGUMENTS:
        return ""
    if IS_RISKY.search(" ".join((*mistake.step.call[:3], change.new))):
        return ""
    if change.old and (change.old not in DISPENSABLE or not change.new):
        return f"without {change.old}" if change.old in DISPENSABLE else ""
    if changes.SOLUTION_FILE.fullmatch(change.new):
        return f"with {change.new}"
    options = [
        "--set-upstream" if (mistake.step.name[:8], option) == ("git push", "-u") else option
        for option in changes.options(change.new.split())
    ]
    if mistake.failure.kind == Kind.CHECK and NARROWING.intersection(options):
        return ""
    return f"with {' '.join(options)}" if options and OPTIONS.issuperset(options) else ""
