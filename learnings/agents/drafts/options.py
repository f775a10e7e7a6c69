"""Lessons about a command's options: those that it lacks, and those that it needs."""

import posixpath
import re
from collections.abc import Iterator
from itertools import takewhile

from learnings.agents.client.failures import blame, changes, likeness
from learnings.agents.client.failures.causes import Cause
from learnings.agents.client.failures.changes import How
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project
from learnings.agents.drafts.harmless import put_in
from learnings.agents.drafts.lessons import (
    INTERPRETER,
    SESSIONS_WITHOUT_A_FIX,
    Lesson,
    fails_with,
    is_lasting_program,
    is_typo,
    listed,
    rate,
)
from learnings.privacy.shell import Step
from learnings.signs.confidence import LOW, MEDIUM

# GNU's options that macOS lacks, with what does the same on both.
PORTABLE_OPTIONS = {
    ("cat", "-A"): "`cat -vet`",
    ("grep", "-P"): "`grep -E`, or `perl -ne` where the pattern needs more",
    ("sed", "-r"): "`sed -E`",
    ("du", "--max-depth"): "`du -d`",
    ("base64", "-w"): "`base64 | tr -d '\\n'`",
}
SEARCH_TOOLS = {"find": "Glob", "grep": "Grep", "rg": "Grep"}
MOST_NAMED = 4
# Plugins give it options, and one machine may lack a plugin that the project has.
HAS_PLUGIN_OPTIONS = re.compile(r"\bpytest$")
# Without one of these, a command changes more or checks less than was meant.
SAFEGUARD = re.compile(
    r"dry|check|verify|what-?if|noop|pretend|preview|simulate|frozen|locked|immutable|atomic|strict|fail",
    re.I,
)


def unknown_options(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """An option, or a field in a list, that the program does not have."""
    own = Mistakes(one for one in mistakes.caused_by(Cause.UNKNOWN_OPTION) if not _wrapper(one))
    for (name, option), group in own.by(_unknown_option):
        if any(
            one.failure.fix and option in changes.options(one.failure.fix.command.split()) for one in group
        ):
            continue  # It has the option, once it is started or set up properly.
        words = name.split()[: 1 if INTERPRETER.match(name) else None]  # No checksum holds a script's name.
        worked_in = project.sessions_where_it_worked(*words, option)
        suggested, _ = group.commonest(lambda one: one.found.suggestion)
        right, mended = group.commonest(lambda one: put_in(one, How.ARGUMENTS))
        # One session's next try may do something else, unless the error or the spelling speaks for it.
        is_equivalent = bool(right) and (right == suggested or _is_same_option(option, right or "", mended))
        problem = f"`{name} {_as_typed(option, group[-1])}` {fails_with(group)}."
        is_safeguard = option.startswith("-") and SAFEGUARD.search(option)
        portable = PORTABLE_OPTIONS.get((name, option))
        if portable:
            title, solution = f"Do not use {name} {option}, which macOS lacks", f"Use {portable}."
            right, confidence = "", rate(group, mended) if group.recurs else LOW
        elif right and (is_equivalent or (mended.recurs and not is_safeguard)):
            title, solution = (
                f"Use {right}, not {option}, with {name}",
                f"Use `{right}` instead of `{option}`."
                if is_equivalent
                else f"`{name}` has no `{option}`. Use `{right}` in its place.",
            )
            confidence = rate(group, mended, worked_in, lasts=is_equivalent and not is_typo(option, right))
        elif suggested and likeness.resemble(option, suggested):
            right, mended = suggested, Mistakes()
            title = f"Use {right}, not {option}, with {name}"
            solution = f"Use `{right}` instead of `{option}`, as the error suggests."
            confidence = rate(group, mended, worked_in)
        elif HAS_PLUGIN_OPTIONS.search(name):
            right, mended = "", Mistakes()
            title = f"{name} takes {option} only with a plugin"
            solution = (
                f"Pass `{option}` only if the project's dependencies list its plugin. "
                "If they do and it is missing, install them."
            )
            is_common = len(group.sessions) >= SESSIONS_WITHOUT_A_FIX
            confidence = MEDIUM if is_common and not (worked_in or project.rules_naming(option)) else LOW
        else:
            _, mended = group.commonest(lambda one: one.change and one.change.old and not one.change.new)
            title, solution = f"Do not pass {option} to {name}", f"Call `{name}` without `{option}`."
            if is_safeguard:
                title = f"{name} has no {option}"
                solution = f"Do not just leave `{option}` out. Look in the help for what does its job."
            elif not mended and (right or f"{option}=" in str(group[-1].step)):
                solution = f"`{name}` has no `{option}`. Look in its help for the option that does the job."
            # Without its option, a search or a listing answers another question.
            is_needless = mended.recurs or not group[-1].step.only_looks
            is_common = bool(mended) or len(group.sessions) >= SESSIONS_WITHOUT_A_FIX
            right, confidence = (
                "",
                rate(group, mended) if is_needless and is_common and not worked_in else LOW,
            )
        example = (mended or group)[-1]
        avoid, use = f"{name} {option}", right and f"{name} {right}"
        yield Lesson(f"option {avoid}", title, problem, solution, confidence, group, example, avoid, use)


def wrapped_programs(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """One lesson for the programs that an alias or a hook runs through another with fewer options."""
    for wrapper, group in mistakes.caused_by(Cause.UNKNOWN_OPTION).by(_wrapper):
        refused = [call for call, _ in group.by(_unknown_option)][:MOST_NAMED]
        if not refused:
            continue
        calls = [f"{name} {option}" for name, option in refused]
        programs = dict.fromkeys(f"`{name.split()[0]}`" for name, _ in refused)
        instead = [
            f"Use the {SEARCH_TOOLS[name]} tool in place of `{name} {option}`."
            if name in SEARCH_TOOLS
            else f"Call `{name}` without `{option}`."
            for name, option in refused
        ]
        yield Lesson(
            f"wrapper {wrapper}",
            f"Avoid {listed(calls)}, which {wrapper} rejects",
            f"Calls of {listed(programs)} go through `{wrapper}`, which lacks some of the usual options.",
            " ".join(instead),
            rate(group, Mistakes()),
            group,
            is_slight=True,
        )


def build_options(mistakes: Mistakes, project: Project) -> Iterator[Lesson]:
    """Code that is built only with a tag or a feature."""
    for target, group in mistakes.caused_by(Cause.NOT_BUILT).by(
        lambda one: posixpath.basename(one.found.subject)
    ):
        option, mended = group.commonest(lambda one: put_in(one, How.ARGUMENTS).replace("=", " "))
        if option and changes.BUILD_OPTION.match(option):
            name = mended[-1].step.name
            yield Lesson(
                f"build {target}",
                f"Pass {option} to {name} for {target}",
                f"`{target}` is left out of a plain build, so `{name}` stops before it runs anything.",
                f"Run it as `{name} {option} ...`.",
                rate(group, mended),
                group,
                mended[-1],
            )


def _wrapper(mistake: Mistake) -> str:
    """The program that answered in place of the one that was called, by its own line of usage."""
    program = mistake.step.program
    usage = re.search(rf"(?im)^usage: +([\w.-]+) {re.escape(program)} ", mistake.failure.error)
    is_launcher = usage and changes.RUNNER.match(usage[1])
    return usage[1] if usage and program and not is_launcher else ""


def _unknown_option(mistake: Mistake) -> tuple[str, str] | None:
    """The program with its subcommands, and the option as it was typed."""
    subject, step = mistake.found.subject.partition("=")[0].lstrip("-"), mistake.step
    if not (is_lasting_program(mistake) and blame.blames(mistake.found, step)):
        return None
    word = next(word for word in step.call[1:] if blame.names(subject, word)).partition("=")[0]
    is_cluster = len(subject) == 1 and len(word) <= 4  # As `-oP` is, and `-name` is not.
    option = subject if not word.startswith("-") else f"-{subject}" if is_cluster else word
    name = step.name.rpartition("/")[2].split()
    if step.only_looks and name[0] != "git":  # What follows `find` or `grep` is no subcommand.
        del name[1:]
    elif INTERPRETER.match(" ".join(name)):  # The option is the script's, or the module's.
        name[1:] = takewhile(lambda part: part == "-m" or not part.startswith("-"), step.call[1:3])
    return " ".join(part for part in name if part != subject), option


def _as_typed(option: str, mistake: Mistake) -> str:
    """A field comes with the option whose list it is in, as in `--json merged`."""
    listing = re.search(rf" (--?[\w-]+[ =])(?:\w+,)*{re.escape(option)}\b", str(mistake.step))
    return listing[1] + option if listing and not option.startswith("-") else option


def _is_same_option(wrong: str, right: str, mended: Mistakes) -> bool:
    """If the value had to change too, advice that names only the option would fail as well."""
    keeps_value = any(
        one.change and _value_of(wrong, one.step) == _value_of(right, one.change.worked) for one in mended
    )
    return len(wrong.lstrip("-")) > 2 and likeness.resemble(wrong, right) and keeps_value


def _value_of(option: str, step: Step) -> str:
    given = re.search(rf" {re.escape(option)}[ =]([^-\s]\S*)", str(step)) if option.startswith("-") else None
    return given[1].strip("\"'") if given else ""
