"""Lessons about a program that is missing, or that must be started another way."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from learnings.agents.client.failures import blame, changes, likeness
from learnings.agents.client.failures.causes import Cause
from learnings.agents.client.failures.changes import How
from learnings.agents.client.failures.classes import is_check
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project, oldest_first
from learnings.agents.drafts.harmless import asked_for_step, put_in
from learnings.agents.drafts.lessons import (
    INTERPRETER,
    Lesson,
    as_in,
    fails_with,
    is_lasting_program,
    is_unmended,
    listed,
    name_of,
    rate,
)
from learnings.privacy.commands import PROJECT_TOOLS
from learnings.privacy.shell import Step
from learnings.signs.confidence import LOW, MEDIUM

# Any other program that took a missing one's arguments may have done another job, as `bash -n` for a linter.
STAND_INS = (
    *({"docker", "podman"}, {"terraform", "tofu"}, {"rg", "grep"}, {"fd", "find"}, {"wget", "curl"}),
    *({"sha256sum", "shasum"}, {"md5sum", "md5"}, {"python", "python3", "py"}),
)
# A command does the same job without these. Any other wrapper may give it its environment, or check it.
NEEDLESS_WRAPPERS = frozenset({"timeout", "gtimeout", "time", "stdbuf", "unbuffer", "nice", "ionice"})


def launching(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """Programs that need the same runner, such as `uv run`, make one lesson."""
    by_runner: defaultdict[str, list[Lesson]] = defaultdict(list)
    for lesson in _each_program(mistakes, project):
        if lesson.confidence != LOW and lesson.use.endswith(f" {lesson.avoid}"):
            by_runner[lesson.use.removesuffix(f" {lesson.avoid}")].append(lesson)
        else:
            yield lesson
    for runner, (first, *others) in by_runner.items():
        lesson = replace(first, key=f"launcher {runner}")
        names = [one.avoid for one in (first, *others)]
        if others:
            lesson = replace(
                lesson,
                title=f"Run {listed(names)} with {runner}",
                solution=f"Put `{runner}` in front of {listed([f'`{name}`' for name in names])}.",
                mistakes=oldest_first(mistake for one in (first, *others) for mistake in one.mistakes),
            )
        yield lesson


def _each_program(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    for program, group in mistakes.caused_by(*changes.ENVIRONMENT).by(_program):
        launcher, mended = group.commonest(partial(_launcher, project))
        setup, prepared = group.commonest(asked_for_step)
        _, unwrapped = group.commonest(lambda one: one.change and one.change.how is How.UNWRAPPED)
        best = max(mended, prepared, unwrapped, key=lambda ones: len(ones.sessions))
        if best and best is mended:
            yield _other_launcher(program, launcher or "", group, mended, project)
        elif best and best is prepared:
            yield _prepare_first(setup or "", prepared)
        elif missing := Mistakes(one for one in group if one.found.subject == one.step.program):
            yield from _not_installed(program, missing, unwrapped, project)


def _launcher(project: Project, mistake: Mistake) -> str:
    """What started the same program, or one that is known to do its job."""
    launcher = put_in(mistake, How.LAUNCHER)
    old = _module(mistake) or mistake.step.program
    if launcher == "uv run" and old.startswith("python"):
        return "uv run python"  # It was given a script, and this form takes any arguments.
    new = launcher.partition(" ")[0]
    is_equal = any({old, new} <= some for some in STAND_INS) or project.prefers(new, old)
    return launcher if is_equal or likeness.starts(launcher, old) else ""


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
    lasts = lasts and (likeness.starts(launcher, program) or project.prefers(launcher, program))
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
    elif is_unmended(group) and not project.sessions_where_it_worked(program):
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
    is_blamed = mistake.cause is Cause.MISSING_COMMAND and blame.blames(mistake.found, mistake.step)
    program = _module(mistake) or (mistake.found.subject if is_blamed else mistake.step.program)
    return program if is_lasting_program(mistake) and re.match(r"[\w./]", program) else ""


def _module(mistake: Mistake) -> str:
    """Such as `pytest` of `python -m pytest`, if the retry started it as a program."""
    change = mistake.change
    is_started = change and change.how is How.LAUNCHER and change.old != mistake.step.program
    return change.old if change and is_started else ""
