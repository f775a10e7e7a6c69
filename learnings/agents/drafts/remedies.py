"""Lessons from errors of no known kind, which several sessions mended in the same way.

What makes an error go away is often a way round a safeguard, such as `--fake` or `migrate:fresh`. No list
of those could be complete, so only remedies that are known to be harmless are ever advised.
"""

import re
from collections.abc import Iterator

from learnings.agents.client.failures import changes
from learnings.agents.client.failures.changes import How
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project
from learnings.agents.drafts.lessons import Lesson, error_of, in_common, name_of, rate
from learnings.agents.protocol import Kind
from learnings.privacy import shell
from learnings.recorder.fingerprint.masking import mask
from learnings.signs.confidence import LOW

SESSIONS_UNEXPLAINED = 3
"""A remedy that the error does not ask for may be a coincidence, so it takes this many sessions."""

OPTIONS = frozenset(
    {
        *("--noinput", "--no-input", "--non-interactive", "--no-pager", "--no-edit", "--run", "--paginate"),
        *("--extra", "--all-extras", "--group", "--all-groups", "--dev", "--with", "--features", "-tags"),
        *("--all-features", "--bin", "--package", "--workspace", "--filter", "-am", "--also-make", "-C"),
        *("--project", "--directory", "--prefix", "--manifest-path", "--settings", "--config", "--rootdir"),
        *("--set-upstream", "--memory-limit", "--max-old-space-size"),
    }
)
# With one of these, a red check may have passed by checking less.
NARROWING = frozenset({"--filter", "--package", "--workspace", "--project", "--bin", "--config"})
FIRST_STEP_OPTIONS = OPTIONS | {
    *("--frozen-lockfile", "--immutable", "--locked", "--frozen", "--rebase", "--init", "--recursive", "-r"),
    *("-d", "--detach", "--wait", "--build", "-e", "-m", "-p", "-q", "--quiet", "-B", "-S", "-backend"),
    *("--silent", "--all", "--tags", "--unshallow"),
}
VARIABLES = re.compile(
    r"(?:PYTHONPATH|CGO_ENABLED|GOWORK|GIT_EDITOR|\w+_OFFLINE|\w+_SETTINGS_MODULE|CI(?==(?:true|1))"
    r"|GOFLAGS(?==-(?:mod|tags|buildvcs)=)"
    r"|NODE_OPTIONS(?==--(?:max|experimental))|\w+_ENV(?==(?:test|dev)))=[\w.,=…-]*$"
)
DISPENSABLE = frozenset({"-it", "-ti", "-t", "--tty", "--lib"})
PREPARES = re.compile(
    r"(?:^|[ :./_-])(?:install|ci|sync|deps(?:\.get)?|restore|tidy|vendor|build|compile|generate|gen|codegen"
    r"|init|setup|bootstrap|prepare|activate|fmt|format)(?:$|[ :])|compose up\b|^(?:nvm|fnm) use\b"
    # Any other word after these may undo or wipe, as in `db:rollback`.
    r"|[ :/_-](?:migrate|db(?::up|:start|:create)?)(?: \w+_ENV=test)?$"
    r"|^git (?:fetch|pull --rebase|submodule update)\b"
)
IS_RISKY = re.compile(
    r"(?:^|[\W_])(?:sudo|rm|kill|prod\w*|live|admin|force\w*|fresh|refresh|reset|drop|wipe|clean|destroy|load"
    r"|deploy|apply|publish|release|stash|checkout|skip\w*|ignore\w*|insecure|disable|fake|break|global"
    r"|staging|flush|purge|delete|no-verify|if-present|unsafe)(?:$|[\W_])|^git restore| -[fg]\b"
    r"|(?:^|[ =\"'])(?:[~/]|\$HOME|[A-Z]:[/\\])",  # A path outside the project is one machine's.
    re.I,
)
# Installing one named thing mends a machine for good, so it is no step to take each time.
INSTALLS_ONCE = re.compile(r"\b(?:install|i) (?!-|\.)\S|^(?:brew|apt\S*|apk|dnf|pipx|gem) ")
PASSES_BY_ITSELF = re.compile(
    r"EAI_AGAIN|ENOTFOUND|ECONNRESET|ETIMEDOUT|resolve host|reach host|network|rate limit|\b50[234]\b", re.I
)


def remedies(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    lasting = Mistakes(
        one for one in mistakes if one.step.words and not PASSES_BY_ITSELF.search(one.failure.error)
    )
    for (program, remedy, is_a_step), mended in lasting.by(_remedy):
        is_explained = any(one.failure.fix and one.failure.fix.explained for one in mended)
        masked, alike = mended.commonest(_masked_error)
        error, name = alike.commonest(error_of)[0], name_of(alike)
        if not error or len(alike.sessions) < (2 if is_explained else SESSIONS_UNEXPLAINED):
            continue
        if is_a_step:
            title, solution = f"Run {remedy} before {name}", f"To avoid that, run `{remedy}` first."
        else:
            call = in_common(alike)
            title, solution = f"Run {name} {remedy}", f"To avoid that, run it as `{call}`."
        others = {one.session for one in lasting if one.failure.fix and _masked_error(one) == masked}
        confidence = rate(alike, alike) if 2 * len(alike.sessions) >= len(others) else LOW
        problem = f"`{name}` can fail with `{error}`."
        key, is_obvious = f"remedy {program}: {remedy}", is_explained and not is_a_step
        use = remedy if is_a_step else ""
        yield Lesson(
            key, title, problem, solution, confidence, alike, alike[-1], use=use, is_slight=is_obvious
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
        re.sub(r" (?:origin|upstream)\b.*", "", str(step))
        for command in commands
        for step in shell.steps(command)
        if not step.only_looks and step.program != "cd" and step.words != mistake.step.words
    }
    step = steps.pop() if len(steps) == 1 else ""
    is_preparation = PREPARES.search(step) and not INSTALLS_ONCE.search(step)
    is_harmless = is_harmless_launcher(step) and FIRST_STEP_OPTIONS.issuperset(changes.options(step.split()))
    return step if is_preparation and is_harmless else ""


def _masked_error(mistake: Mistake) -> str:
    return mask(error_of(mistake))


def _remedy(mistake: Mistake) -> tuple[str, str, bool] | None:
    """The failing program, what mended it, and whether that is a step of its own."""
    name, change = mistake.step.program, mistake.change
    if step := first_step(mistake):
        return name, step, True
    if change and change.how is How.LAUNCHER and change.new.endswith(f" {change.old}"):
        front = change.new.removesuffix(f" {change.old}")
        is_known = changes.RUNNER.match(front) and is_harmless_launcher(front)
        # With CI set, test runners retry or skip what is red.
        is_excused = mistake.failure.kind == Kind.CHECK and re.search(r"\bCI=", front)
        return (name, f"with {front}", False) if is_known and not is_excused else None
    if not change or change.how is not How.ARGUMENTS:
        return None
    if IS_RISKY.search(" ".join((*mistake.step.call[:3], change.new))):
        return None
    if change.old:
        return (
            (name, f"without {change.old}", False) if change.old in DISPENSABLE and not change.new else None
        )
    if changes.SOLUTION_FILE.fullmatch(change.new):
        return name, f"with {change.new}", False
    options = [
        "--set-upstream" if (mistake.step.name[:8], option) == ("git push", "-u") else option
        for option in changes.options(change.new.split())
    ]
    if mistake.failure.kind == Kind.CHECK and NARROWING.intersection(options):
        return None
    return (name, f"with {' '.join(options)}", False) if options and OPTIONS.issuperset(options) else None
