"""Tells which of the things that mended a failure may be advised.

What makes an error go away is often a way round a safeguard, such as `--fake` or `migrate:fresh`. No list
of those could be complete, so only remedies that are known to be harmless are ever advised.
"""

import re
from typing import NamedTuple

from learnings.agents.client.failures import changes, signals
from learnings.agents.client.failures.changes import Change, How
from learnings.agents.drafts.evidence import Mistake, project_path
from learnings.agents.protocol import Kind
from learnings.privacy import shell

OPTIONS = frozenset(
    {
        *("--noinput", "--no-input", "--non-interactive", "--no-pager", "--no-edit", "--run", "--paginate"),
        *("--extra", "--all-extras", "--group", "--all-groups", "--dev", "--with", "--features", "-tags"),
        *("--all-features", "--bin", "--package", "--workspace", "--filter", "-am", "--also-make", "-C"),
        *("--project", "--directory", "--prefix", "--manifest-path", "--settings", "--config", "--rootdir"),
        *("--set-upstream", "--memory-limit", "--max-old-space-size", "-workspace", "--workspace-root"),
        *("--preset", "--watchAll", "--no-watch", "--test-dir", "--ds"),
    }
)
# With one of these, a red check may have passed by checking less.
NARROWING = frozenset({"--filter", "--package", "--workspace", "--project", "--bin", "--config"})
FIRST_STEP_OPTIONS = OPTIONS | {
    *("--frozen-lockfile", "--immutable", "--locked", "--frozen", "--rebase", "--init", "--recursive", "-r"),
    *("-d", "--detach", "--wait", "--build", "-e", "-m", "-p", "-q", "--quiet", "-B", "-S", "-backend"),
    *("--silent", "--all", "--tags", "--unshallow", "--delete-conflicting-outputs", "-chdir"),
}
# Of the environments only `test`: tests that run in another may wipe its database.
VARIABLES = re.compile(
    r"(?:PYTHONPATH|CGO_ENABLED|GOWORK|GIT_EDITOR|\w+_OFFLINE|\w+_SETTINGS_MODULE|CI(?==(?:true|1))"
    r"|GOFLAGS(?==-(?:mod|tags|buildvcs)=)"
    r"|NODE_OPTIONS(?==--(?:max|experimental))|\w+_ENV(?==test))=[\w.,=…-]*$"
)
DISPENSABLE = frozenset({"-it", "-ti", "-t", "--tty", "--lib", "-project"})
PREPARES = re.compile(
    r"(?:^|[ :./_-])(install|ci|sync|deps(?:\.get)?|restore|tidy|vendor|build|compile|generate|gen|codegen"
    r"|mocks|protos?|sqlc|init|setup|bootstrap|prepare|activate|fmt|format)(?:$|[ :])"
    r"|(compose up)\b|^(?:nvm|fnm) (use)\b|^git (fetch|pull --rebase|submodule update)\b"
    r"|^(cmake) (?:--preset|-[SB]) "
    # Any other word after these may undo or wipe, as in `db:rollback`.
    r"|[ :/_-](migrate|upgrade head|db(?::up|:start|:create)?)(?: \w+_ENV=test)?$"
)
NO_CONFIGURATION = re.compile(
    r"\bno .{0,40}config|(?:not|n't) find .{0,20}config|config\w* file not found", re.I
)
NAMES_A_FILE = re.compile(r"(?:-[cf]|--file|--config(?:uration|-file)?)[ =]([\w./-]+\.\w+)")
LOADS_NVM = "source ~/.nvm/nvm.sh"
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


class Remedy(NamedTuple):
    words: str
    """A step to take first, or a change to the call, such as "with bundle exec"."""
    gist: str
    """What its spellings have in common, as `make generate` and `go generate ./...` do."""
    is_a_step: bool = False


def remedy_in(mistake: Mistake) -> Remedy | None:
    if (step := first_step(mistake)) and (kind := PREPARES.search(step.rpartition(" && ")[2])):
        return Remedy(step, "".join(kind.groups("")), is_a_step=True)
    program, words = mistake.step.program.rpartition("/")[2], _change_of_call(mistake)
    # The first two words after "with" name a launcher, whatever its options are.
    return Remedy(words, " ".join([program, *words.split()[:3]])) if words else None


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
        re.sub(r" (?:origin|upstream)\b.*", "", str(step)): _lead_ins(command)
        for command in commands
        for step in shell.steps(command)
        if not (_changes_nothing(step) or _leads_in(step)) and step.words != mistake.step.words
    }
    step, leads = steps.popitem() if len(steps) == 1 else ("", [])
    is_preparation = PREPARES.search(step) and not INSTALLS_ONCE.search(step)
    is_harmless = is_harmless_launcher(step) and FIRST_STEP_OPTIONS.issuperset(changes.options(step.split()))
    if not (is_preparation and is_harmless):
        return ""
    own = [lead for lead in leads if lead not in (*_lead_ins(mistake.failure.command), "cd .")]
    return "" if IS_RISKY.search(" ".join(own).replace(LOADS_NVM, "")) else " && ".join([*own[:1], step])


def asked_for_step(mistake: Mistake) -> str:
    """The step that had to come first, if the error points at it."""
    fix = mistake.failure.fix
    return first_step(mistake) if fix and fix.explained else ""


def _changes_nothing(step: shell.Step) -> bool:
    return step.only_looks or bool(REPORTS_STATE.match(str(step)) and not IS_RISKY.search(str(step)))


def _lead_ins(command: str) -> list[str]:
    return [str(step) for step in shell.steps(command) if _leads_in(step)]


def _leads_in(step: shell.Step) -> bool:
    return step.program == "cd" or str(step) == LOADS_NVM


def _change_of_call(mistake: Mistake) -> str:
    change = mistake.change
    if not change:
        return ""
    if change.how is How.FOLDER:
        # In a smaller folder, a red check may pass by checking less.
        is_red = mistake.failure.findings or signals.looks_red(mistake.failure.error)
        folder = project_path(change.new.removeprefix("cd "))
        is_one_move = folder and " " not in folder and not change.old
        return f"from {folder}" if is_one_move and not (is_red or mistake.cause) else ""
    if change.how is How.ARGUMENTS:
        return _change_of_options(mistake, change)
    front = ""
    if change.how is How.LAUNCHER and change.new.endswith(f" {change.old}"):
        front = change.new.removesuffix(f" {change.old}")
    elif change.how is How.SETUP and (exported := re.fullmatch(r"export (\S+)", change.new)):
        front = exported[1]
    # With CI set, test runners retry or skip what is red.
    is_excused = mistake.failure.kind == Kind.CHECK and re.search(r"\bCI=", front)
    is_known = changes.RUNNER.match(front) and is_harmless_launcher(front)
    return f"with {front}" if is_known and not is_excused else ""


def _change_of_options(mistake: Mistake, change: Change) -> str:
    file = NAMES_A_FILE.fullmatch(change.new)
    if IS_RISKY.search(" ".join((*mistake.step.call[:3], file[1] if file else change.new))):
        return ""
    if file:
        # In place of settings that were found, another file may check less or reach another system.
        is_needed = NO_CONFIGURATION.search(mistake.failure.error) and project_path(file[1])
        return f"with {change.new}" if is_needed and not change.old else ""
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
