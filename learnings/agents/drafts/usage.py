"""Lessons about how a command is called: its program, its subcommand and what it needs first."""

import re
from collections.abc import Iterator
from functools import partial

from learnings.agents.client.failures import changes
from learnings.agents.client.failures.causes import Cause
from learnings.agents.client.failures.changes import How
from learnings.agents.client.failures.classes import is_check
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project
from learnings.agents.drafts.lessons import (
    INTERPRETER,
    SESSIONS_WITHOUT_A_FIX,
    Lesson,
    as_in,
    fails_with,
    in_common,
    is_lasting_program,
    is_typo,
    name_of,
    rate,
)
from learnings.agents.drafts.remedies import IS_RISKY, first_step, put_in
from learnings.privacy.commands import PROJECT_TOOLS
from learnings.privacy.shell import Step
from learnings.signs.confidence import MEDIUM

# Any other program that took a missing one's arguments may have done another job, as `bash -n` for a linter.
STAND_INS = (
    *({"docker", "podman"}, {"terraform", "tofu"}, {"rg", "grep"}, {"fd", "find"}, {"wget", "curl"}),
    *({"sha256sum", "shasum"}, {"md5sum", "md5"}, {"python", "python3", "py"}),
)
# Their subcommands can be plugins, which one machine has and another lacks.
TAKES_PLUGINS = re.compile(r"(?:cargo|docker|dotnet|git|kubectl|helm) \S+$")
# A command does the same job without these. Any other wrapper may give it its environment, or check it.
NEEDLESS_WRAPPERS = frozenset({"timeout", "gtimeout", "time", "stdbuf", "unbuffer", "nice", "ionice"})
RUNS_SCRIPTS = re.compile(r"(?:npm run|pnpm|yarn|bun|make|just) ")
ONE_OFF = re.compile(r" (?:-[ce]|-|<<\S*)(?: |$)")


def programs(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """A program that is missing, or that must be started another way."""
    for program, group in mistakes.caused_by(*changes.ENVIRONMENT).by(_program):
        launcher, mended = group.commonest(partial(_launcher, project))
        setup, prepared = group.commonest(_preparation)
        _, unwrapped = group.commonest(lambda one: one.change and one.change.how is How.UNWRAPPED)
        best = max(mended, prepared, unwrapped, key=lambda ones: len(ones.sessions))
        if best and best is mended:
            yield _other_launcher(program, launcher or "", group, mended, project)
        elif best and best is prepared:
            yield _prepare_first(setup or "", prepared)
        elif missing := Mistakes(one for one in group if one.found.subject == one.step.program):
            yield from _not_installed(program, missing, unwrapped, project)


def subcommands(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """A script, target or subcommand that does not exist."""
    for wrong, group in mistakes.caused_by(Cause.MISSING_SCRIPT).by(_up_to_subject):
        folder, there = group.commonest(lambda one: one.folder)
        folder = folder if folder and 2 * len(there.sessions) > len(group.sessions) else ""
        if RUNS_SCRIPTS.match(wrong) and (folder, wrong.rpartition(" ")[2]) in project.scripts:
            continue  # It has been added since.
        parent, _, name = wrong.rpartition(" ")
        worked_in = project.sessions_where_it_worked(*wrong.split())
        _, moved = group.commonest(lambda one: one.change and one.change.how is How.FOLDER)
        _, unwrapped = group.commonest(lambda one: one.change and one.change.how is How.UNWRAPPED)
        right, mended = group.commonest(_replacement)
        problem, key = f"`{wrong}` {fails_with(group)}.", f"subcommand {wrong}"
        if len(moved.sessions) > len((mended or unwrapped).sessions):
            continue  # It exists in another folder, which is a lesson about folders.
        if unwrapped and len(unwrapped.sessions) >= len(mended.sessions):
            if changes.RUNNER.match(parent):
                continue  # What ran without it is one machine's own copy.
            example = as_in(unwrapped[-1].change.worked) if unwrapped[-1].change else ""
            solution = f"Run `{name}` directly, without `{parent}` in front{example}."
            confidence = rate(group, unwrapped, worked_in, lasts=True)
            title = f"Run {name} without {parent}"
            yield Lesson(
                key, title, problem, solution, confidence, group, unwrapped[-1], wrong, wrapper=parent
            )
        elif right:
            where = f" in {folder}" if folder else ""
            other = right.rpartition(" ")[2]
            is_renamed = other != name and changes.same_job(name, other) and not is_typo(name, other)
            confidence = rate(group, mended, worked_in, lasts=is_renamed)
            solution = f"Run `{right}` instead{where}."
            title = f"Use {right}, not {wrong}{f',{where}' if where else ''}"
            yield Lesson(key, title, problem, solution, confidence, group, mended[-1], wrong, right)
        elif _is_unmended(group) and not worked_in and not TAKES_PLUGINS.match(wrong):
            solution = f"Do not run `{wrong}`. Look at what `{parent}` offers here before choosing a command."
            yield Lesson(
                key, f"There is no {wrong}", problem, solution, MEDIUM, group, avoid=wrong, is_slight=True
            )


def quoting(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """A pattern that was meant for the program, not one that was meant to find files and found none."""
    group = Mistakes(one for one in mistakes.caused_by(Cause.UNQUOTED_GLOB) if _is_no_glob(one))
    _, mended = group.commonest(lambda one: one.change and one.change.how is How.QUOTED)
    if group:
        yield Lesson(
            "quoting",
            "Quote arguments that hold ?, * or brackets",
            f"zsh takes such an argument for a file pattern, so `{(mended or group)[-1].step.name}` stops "
            "with `no matches found` before it runs.",
            "Put quotes round a URL with `?`, a path with brackets, and a pattern meant for the program.",
            rate(group, mended, lasts=True),
            group,
            mended[-1] if mended else None,
        )


def timeouts(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    for name, group in mistakes.caused_by(Cause.TIMEOUT).by(lambda one: one.step.name):
        longer, mended = group.commonest(lambda one: one.failure.fix and one.failure.fix.new)
        if longer and longer.startswith("timeout: "):
            problem = f"`{name}` can run longer than the shell tool waits by default."
            solution = f"Set the tool's `{longer}` when you run it."
            title, confidence = f"Give {name} a longer timeout", rate(group, mended)
            yield Lesson(f"timeout {name}", title, problem, solution, confidence, group, mended[-1])


def skills(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    for name, group in mistakes.caused_by(Cause.MISSING_SKILL).by(lambda one: one.found.subject):
        kind = "skill" if group[-1].failure.tool == "Skill" else "agent type"
        if not any(project.has(f".claude/{place}") for place in _definitions(name)):
            yield Lesson(
                f"skill {name}",
                f"There is no {name} {kind}",
                f"Asking for the {kind} `{name}` {fails_with(group)}.",
                f"Do the work with the ordinary tools, and use only a {kind} that the session lists.",
                rate(group, Mistakes()),
                group,
                avoid=f"/{name}",
                is_slight=True,
            )


def modules(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """A library that one-off scripts keep reaching for."""
    scripts = (one for one in mistakes.caused_by(Cause.MISSING_MODULE) if ONE_OFF.search(str(one.step)))
    unmended = Mistakes(one for one in scripts if not (one.change or _preparation(one)))
    for (program, module), group in unmended.by(lambda one: (one.step.program, one.found.subject)):
        if len(group.sessions) >= SESSIONS_WITHOUT_A_FIX:
            problem = f"A one-off `{program}` script that imports `{module}` {fails_with(group)}."
            solution = (
                f"Do not import `{module}` in such scripts. Use the project's own environment or tools."
            )
            yield Lesson(
                f"module {module}", f"Plain {program} has no {module}", problem, solution, MEDIUM, group
            )


def sed_suffix(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    group = Mistakes(
        one for one in mistakes if one.step.program == "sed" and put_in(one, How.ARGUMENTS) == "''"
    )
    if group:
        title, problem = "Give sed -i an empty suffix on macOS", "On macOS, `sed -i SCRIPT FILE` fails."
        solution = "Use the Edit tool, or write `sed -i '' SCRIPT FILE` on macOS."
        yield Lesson("sed suffix", title, problem, solution, rate(group, group, lasts=True), group, group[-1])


def package_managers(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """Another package manager did the job, and the repository has that one's lock file."""
    replaced = Mistakes(one for one in mistakes if put_in(one, How.REPLACED))
    for (wrong, right), group in replaced.by(_old_and_new):
        if project.prefers(right, wrong):
            problem = f"This project uses {right}, and `{wrong}` {fails_with(group)}."
            solution = f"Install packages and run scripts with `{right}`, never `{wrong}`."
            title, confidence = f"Use {right}, not {wrong}", rate(group, group, lasts=True)
            yield Lesson(
                f"packages {wrong}", title, problem, solution, confidence, group, group[-1], use=right
            )


def rival_runners(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """Tests that failed or hung under one runner passed, unedited, under another."""
    replaced = Mistakes(one for one in mistakes if changes.RUNS_TESTS.fullmatch(put_in(one, How.REPLACED)))
    for wrong, group in replaced.by(lambda one: one.change and one.change.old):
        right, mended = group.commonest(lambda one: put_in(one, How.REPLACED))
        starts = [wrong.split(), ["npx", wrong], ["bunx", wrong]]
        if any(project.sessions_where_it_worked(*words) for words in starts):
            continue
        hangs = group[-1].cause is Cause.TIMEOUT
        problem = f"Tests that {'never end' if hangs else 'fail'} under `{wrong}` pass under `{right}`."
        solution = f"Run them as `{in_common(mended)}`."
        title, confidence = f"Run tests with {right}, not {wrong}", rate(group, mended)
        if mended.recurs:
            yield Lesson(f"runner {wrong}", title, problem, solution, confidence, group, mended[-1])


def unknown_names(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """A package, service or scheme that sessions call by another name than it has."""
    for wrong, group in mistakes.caused_by(Cause.UNKNOWN_NAME).by(lambda one: one.found.subject):
        right, mended = group.commonest(lambda one: put_in(one, How.ARGUMENTS))
        if right and mended.recurs:
            problem, solution = f"`{mended[-1].step.name}` {fails_with(group)}.", f"Call it `{right}`."
            title, confidence = f"The name is {right}, not {wrong}", rate(group, mended)
            yield Lesson(f"name {wrong}", title, problem, solution, confidence, group, mended[-1])


def _launcher(project: Project, mistake: Mistake) -> str:
    """What started the same program, or one that is known to do its job."""
    launcher = put_in(mistake, How.LAUNCHER)
    old = _module(mistake) or mistake.step.program
    if launcher == "uv run" and old.startswith("python"):
        return "uv run python"  # It was given a script, and this form takes any arguments.
    new = launcher.partition(" ")[0]
    is_equal = any({old, new} <= some for some in STAND_INS) or project.prefers(new, old)
    return launcher if is_equal or changes.starts(launcher, old) else ""


def _other_launcher(
    program: str, launcher: str, group: Mistakes, mended: Mistakes, project: Project
) -> Lesson:
    example = mended[-1]
    worked = example.change.worked if example.change else example.step
    if launcher.endswith(f" {program}"):
        title = f"Run {program} with {launcher.removesuffix(f' {program}')}"
    else:
        title = f"Use {launcher} instead of {program}"
    # A missing module or permission may be that one script's, so it takes a second session.
    lasts = any(one.change and one.change.explained and one.cause is Cause.MISSING_COMMAND for one in mended)
    # So does a stand-in such as `podman`, which may be one person's choice.
    lasts = lasts and (changes.starts(launcher, program) or project.prefers(launcher, program))
    confidence = rate(group, mended, _worked_elsewhere(program, group, project), lasts=lasts)
    called, alike = group.commonest(lambda one: " ".join(one.step.call[:3]) if _module(one) else program)
    problem = f"`{called}` {fails_with(alike)}."
    solution = f"Run `{launcher}` instead of `{called}`{as_in(worked)}."
    return Lesson(
        f"program {program}", title, problem, solution, confidence, group, example, program, launcher
    )


def _prepare_first(setup: str, prepared: Mistakes) -> Lesson:
    name = Step(tuple(name_of(prepared).split())).name or prepared[-1].step.program
    # A missing module may be that one script's, so it takes a second session.
    lasts = changes.activates(setup) and bool(prepared.caused_by(Cause.MISSING_COMMAND))
    return Lesson(
        f"setup {setup}",
        f"Run {setup} before {name}",
        f"Until the checkout is set up, `{name}` {fails_with(prepared)}.",
        f"In a fresh checkout or worktree, or a new shell, run `{setup}` first.",
        rate(prepared, prepared, lasts=lasts),
        prepared,
        prepared[-1],
        use=setup,
    )


def _not_installed(program: str, group: Mistakes, unwrapped: Mistakes, project: Project) -> Iterator[Lesson]:
    if program in PROJECT_TOOLS or "/" in program or INTERPRETER.match(program):
        return  # The machine needs mending. Doing without the project's own tool is no lesson.
    worked_in, key = _worked_elsewhere(program, group, project), f"program {program}"
    problem = f"`{program}` is not installed, and {fails_with(group)}."
    if unwrapped and program in NEEDLESS_WRAPPERS:
        solution = f"Run the command by itself, without `{program}` in front."
        solution += " The shell tool has a timeout of its own." if program == "timeout" else ""
        confidence = rate(group, unwrapped, worked_in, lasts=True)
        title = f"Do not wrap commands in {program}"
        yield Lesson(key, title, problem, solution, confidence, group, unwrapped[-1], avoid=program)
    elif _is_unmended(group) and not project.sessions_where_it_worked(program):
        if any(is_check(one.step) for one in group):
            return  # Agents would take it for leave to skip the check.
        solution = (
            f"Check with `command -v {program}` before you rely on it. "
            "Where it is missing, use another tool for the job, or ask for it to be installed."
        )
        yield Lesson(
            key,
            f"{program} is not installed",
            problem,
            solution,
            MEDIUM,
            group,
            avoid=program,
            is_slight=True,
        )


def _worked_elsewhere(program: str, group: Mistakes, project: Project) -> set[str]:
    """A session that failed may have activated or installed the program since."""
    return project.sessions_where_it_worked(program) - group.sessions


def _program(mistake: Mistake) -> str:
    is_blamed = mistake.cause is Cause.MISSING_COMMAND and changes.blames(mistake.found, mistake.step)
    program = _module(mistake) or (mistake.found.subject if is_blamed else mistake.step.program)
    return program if is_lasting_program(mistake) and re.match(r"[\w./]", program) else ""


def _module(mistake: Mistake) -> str:
    """Such as `pytest` of `python -m pytest`, if the retry started it as a program."""
    change = mistake.change
    is_started = change and change.how is How.LAUNCHER and change.old != mistake.step.program
    return change.old if change and is_started else ""


def _preparation(mistake: Mistake) -> str:
    """The step that had to come first, if the error points at it."""
    fix = mistake.failure.fix
    return first_step(mistake) if fix and fix.explained else ""


def _is_unmended(mistakes: Mistakes) -> bool:
    """Only then can a lesson say that something does not exist, and not that it needs something else."""
    return len(mistakes.sessions) >= SESSIONS_WITHOUT_A_FIX and not any(one.failure.fix for one in mistakes)


def _up_to_subject(mistake: Mistake) -> str:
    """Such as `npm run typecheck`: the step up to the word that does not exist."""
    call, subject = mistake.step.call, mistake.found.subject
    if subject not in call[1:4] or not is_lasting_program(mistake):
        return ""
    return " ".join(word for word in call[: call.index(subject, 1) + 1] if not word.startswith("-"))


def _replacement(mistake: Mistake) -> str:
    change = mistake.change
    if change is None or change.how not in (How.ARGUMENTS, How.REPLACED) or IS_RISKY.search(change.new):
        return ""
    if change.how is How.REPLACED:
        return " ".join(word for word in change.worked.call if re.fullmatch(r"[\w:-]+", word))
    if not change.old:  # Such as `make -C api lint`.
        call, needed = change.worked.call, (mistake.found.subject, *change.new.split())
        return " ".join(call[: max(call.index(word) for word in needed if word in call) + 1])
    return _up_to_subject(mistake).replace(f" {change.old}", f" {change.new}")


def _is_no_glob(mistake: Mistake) -> bool:
    was_quoted = mistake.change is not None and mistake.change.how is How.QUOTED
    return was_quoted or re.search(r"\?[\w…]|^--?[\w-]+=|\w\[\w+\]|/\[", mistake.found.subject) is not None


def _definitions(name: str) -> tuple[str, ...]:
    return f"skills/{name}", f"commands/{name}.md", f"agents/{name}.md"


def _old_and_new(mistake: Mistake) -> tuple[str, str] | None:
    return (mistake.change.old, mistake.change.new) if mistake.change else None
