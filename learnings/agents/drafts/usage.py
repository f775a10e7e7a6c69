"""Lessons about how a command is called: its subcommand, its arguments and the runner of its tests."""

import re
from collections.abc import Iterator

from learnings.agents.client.failures import changes, likeness
from learnings.agents.client.failures.causes import Cause
from learnings.agents.client.failures.changes import How
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project
from learnings.agents.drafts.harmless import IS_RISKY, asked_for_step, put_in
from learnings.agents.drafts.lessons import (
    SESSIONS_WITHOUT_A_FIX,
    Lesson,
    as_in,
    fails_with,
    in_common,
    is_lasting_program,
    is_typo,
    is_unmended,
    rate,
)
from learnings.signs.confidence import MEDIUM

# Their subcommands can be plugins, which one machine has and another lacks.
TAKES_PLUGINS = re.compile(r"(?:cargo|docker|dotnet|git|kubectl|helm) \S+$")
RUNS_SCRIPTS = re.compile(r"(?:npm run|pnpm|yarn|bun|make|just) ")
ONE_OFF = re.compile(r" (?:-[ce]|-|<<\S*)(?: |$)")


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
            is_renamed = other != name and likeness.same_job(name, other) and not is_typo(name, other)
            confidence = rate(group, mended, worked_in, lasts=is_renamed)
            solution = f"Run `{right}` instead{where}."
            title = f"Use {right}, not {wrong}{f',{where}' if where else ''}"
            yield Lesson(key, title, problem, solution, confidence, group, mended[-1], wrong, right)
        elif is_unmended(group) and not worked_in and not TAKES_PLUGINS.match(wrong):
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
            "In zsh, quote arguments that hold ?, * or brackets",
            f"zsh takes such an argument for a file pattern, so `{(mended or group)[-1].step.name}` stops "
            "with `no matches found` before it runs.",
            "Put quotes round a URL with `?`, a path with brackets, and a pattern meant for the program.",
            rate(group, mended, lasts=True),
            group,
            mended[-1] if mended else None,
            is_general=True,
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
                f"Do not ask for the {kind} `{name}`. Do that work yourself, with the ordinary tools.",
                rate(group, Mistakes()),
                group,
                avoid=f"/{name}",
                is_slight=True,
            )


def modules(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """A library that one-off scripts keep reaching for."""
    scripts = (one for one in mistakes.caused_by(Cause.MISSING_MODULE) if ONE_OFF.search(str(one.step)))
    unmended = Mistakes(one for one in scripts if not (one.change or asked_for_step(one)))
    for (program, module), group in unmended.by(lambda one: (one.step.program, one.found.subject)):
        if len(group.sessions) >= SESSIONS_WITHOUT_A_FIX:
            problem = f"A one-off `{program}` script that imports `{module}` {fails_with(group)}."
            solution = (
                f"Do not import `{module}` in such scripts. Use the project's own environment or tools."
            )
            yield Lesson(
                f"module {module}", f"Plain {program} has no {module}", problem, solution, MEDIUM, group
            )


def scripts_as_modules(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    group = Mistakes(
        one
        for one in mistakes
        if (change := one.change) and change.explained and change.new == "-m" and change.old.endswith(".py")
    )
    if group:
        python = group[-1].step.program
        yield Lesson(
            "python -m",
            "Run the project's Python files as modules",
            f"Run by its path, a file cannot import its own package, and {fails_with(group)}.",
            f"Write `{python} -m package.module`, not `{python} package/module.py`.",
            rate(group, group),
            group,
            group[-1],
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
    for wrong, group in replaced.by(lambda one: one.change.old if one.change else ""):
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
