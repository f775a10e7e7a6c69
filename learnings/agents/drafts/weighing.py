"""Runs every rule over a repository's failures, and weighs their lessons against each other and its rules."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from learnings.agents.drafts import checks, git, options, paths, programs, usage
from learnings.agents.drafts.evidence import LOCK_FILES, Mistake, Mistakes, Project, RuleLine, oldest_first
from learnings.agents.drafts.lessons import SESSIONS_WITHOUT_A_FIX, Lesson
from learnings.agents.drafts.remedies import remedies
from learnings.signs.confidence import HIGH, LEVELS, LOW, MEDIUM

RULES = (
    programs.launching,
    usage.subcommands,
    options.unknown_options,
    options.wrapped_programs,
    options.build_options,
    usage.quoting,
    usage.timeouts,
    usage.skills,
    usage.modules,
    usage.scripts_as_modules,
    usage.sed_suffix,
    usage.package_managers,
    usage.rival_runners,
    usage.unknown_names,
    git.branches,
    git.protected_branch,
    git.commit_messages,
    paths.shell_folder,
    paths.windows_paths,
    paths.working_folders,
    paths.missing_paths,
    paths.large_files,
    paths.ignored_paths,
    checks.formatting,
    checks.linter_rules,
)
COMMON_SESSIONS, COMMON_SHARE = 5, 0.05
LONGEST_TITLE = 120
COMMANDING = re.compile(r"\b(?:always|must|never|before|instead|not|don't|prefer|use)\b", re.I)
FORBIDDING = re.compile(r"\b(?:never|not|don't|instead of|avoid|no)\b|❌", re.I)


@dataclass(frozen=True)
class Weighed:
    lesson: Lesson
    rule: RuleLine | None = None
    """The hand-written line that says the same, or that leads agents into the mistake."""
    rule_causes_it: bool = False


def find_lessons(mistakes: Iterable[Mistake], project: Project) -> list[Weighed]:
    """Those that the most sessions show first."""
    in_order = oldest_first(mistakes)
    found = [lesson for rule in RULES for lesson in rule(in_order, project)]
    explained = {one for lesson in found if lesson.confidence != LOW for one in lesson.mistakes}
    found += remedies(Mistakes(one for one in in_order if one not in explained), project)
    found = [_by_how_common(lesson, project) for lesson in found if not _ignores_lock_file(lesson, project)]
    found.sort(
        key=lambda lesson: (-len(lesson.mistakes.sessions), -LEVELS.index(lesson.confidence), lesson.key)
    )
    kept: dict[str, Lesson] = {}
    for lesson in found:
        if len(lesson.title) <= LONGEST_TITLE and not any(
            _contradict(lesson, other) for other in kept.values()
        ):
            kept.setdefault(lesson.key, lesson)
    return [_beside_the_rules(lesson, project) for lesson in kept.values()]


def _by_how_common(lesson: Lesson, project: Project) -> Lesson:
    """A sign is read in every session, so a rare mistake or a general habit is worth less."""
    sessions = len(lesson.mistakes.sessions)
    is_common = sessions >= min(COMMON_SESSIONS, COMMON_SHARE * project.sessions)
    if lesson.is_slight and not (is_common and sessions >= SESSIONS_WITHOUT_A_FIX):
        return replace(lesson, confidence=LOW)
    if lesson.confidence == HIGH and (lesson.is_general or not is_common):
        return replace(lesson, confidence=MEDIUM)
    return lesson


def _ignores_lock_file(lesson: Lesson, project: Project) -> bool:
    """Whether it advises installing with another package manager than the repository's."""
    installing = re.match(r"(\w+) (?:install|i|ci)\b", lesson.use)
    return installing is not None and any(project.prefers(own, installing[1]) for own in LOCK_FILES)


def _contradict(one: Lesson, other: Lesson) -> bool:
    """Whether either advises a command or path that starts with what the other warns of."""
    pairs = (one.use, other.avoid), (other.use, one.avoid)
    return any(use and avoid and f"{use} ".startswith(f"{avoid} ") for use, avoid in pairs)


def _beside_the_rules(lesson: Lesson, project: Project) -> Weighed:
    """A sign that goes against a rule must say so, or agents would be left with both."""
    naming = project.rules_naming(lesson.avoid) if lesson.avoid else []
    advising = project.rules_naming(lesson.use) if lesson.use else []
    forbidding = [rule for rule in naming if FORBIDDING.search(rule.text)]
    causing = [rule for rule in naming if rule not in forbidding + advising and _quotes(rule, lesson.avoid)]
    if causing:
        note = f"Where {causing[0].path} says `{lesson.avoid}`, it is wrong."
    elif lesson.wrapper and (causing := _commanding(project.rules_naming(lesson.wrapper))):
        note = f"This is an exception to what {causing[0].path} says of `{lesson.wrapper}`."
    if causing:
        return Weighed(replace(lesson, solution=f"{lesson.solution} {note}"), causing[0], rule_causes_it=True)
    if saying_so := forbidding or ([] if lesson.path else _commanding(advising)):
        problem = f"{lesson.problem} {saying_so[0].path} says so already, and the rule is not followed."
        return Weighed(replace(lesson, problem=problem), saying_so[0])
    return Weighed(lesson)


def _commanding(rules: list[RuleLine]) -> list[RuleLine]:
    return [rule for rule in rules if COMMANDING.search(rule.text)]


def _quotes(rule: RuleLine, text: str) -> bool:
    """A single word may be the rule's own prose, or the end of a command that is right."""
    is_a_word = re.fullmatch(r"[\w-]+", text) is not None
    return not is_a_word or re.search(rf"(?:^\s*(?:\$ )?|`){re.escape(text)}[ `]", rule.text) is not None
