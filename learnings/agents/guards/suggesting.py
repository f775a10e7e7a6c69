"""Suggests a guard where a lesson is about a command that has only ever failed.

A guard that catches a command which works is worse than none, so any doubt rules a suggestion out.
"""

from collections import Counter
from collections.abc import Collection, Mapping

from django.db.models import Q

from core.errors import Refused
from core.repos.models import Repository
from learnings.agents.client.failures import changes, successes
from learnings.agents.client.failures.causes import Cause
from learnings.agents.drafts.evidence import Mistake, Mistakes, Project
from learnings.agents.drafts.lessons import INTERPRETER, Lesson
from learnings.agents.models import Failure
from learnings.agents.protocol import FailureReport, Kind
from learnings.recorder.records.storage import locked
from learnings.signs.confidence import LOW
from learnings.signs.guards.matching import matches
from learnings.signs.guards.models import Suggestion
from learnings.signs.guards.services import plain_words

NEVER_STARTS = (Cause.MISSING_COMMAND, Cause.MISSING_SCRIPT, Cause.UNKNOWN_OPTION)
FAILURES_COMPARED = 300
# Where a repository has several of these files, a script that one folder lacks may exist in another.
SCRIPT_FILES = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json"),
    "make": "Makefile",
    "just": "justfile",
    "mise": "mise.toml",
    "task": "Taskfile.yml",
}


def suggest_guards(repository: Repository, lessons: Mapping[str, Lesson], project: Project) -> None:
    """Replaces the repository's suggestions. `lessons` are by the `Sign.lesson` that their drafts have.

    A sign that somebody wrote for a lesson's pattern gets the suggestion too.
    """
    suggestions: dict[int, Suggestion] = {}
    drafts = dict(repository.signs.filter(lesson__in=lessons).values_list("lesson", "pk"))
    written = repository.signs.filter(lesson="", patterns__isnull=False).values_list("pk", "patterns")
    for key, lesson in lessons.items():
        if checksum := _checksum_if_it_never_worked(repository, lesson, project):
            caught = Mistakes(one for one in lesson.mistakes if matches(lesson.avoid, one.failure.command))
            patterns = Counter(one.pattern for one in caught if one.pattern).most_common(1)
            signs = [drafts[key]] if key in drafts else []
            signs += [sign for most, _ in patterns for sign, pattern in written if pattern == most]
            for sign in signs:
                found = Suggestion(sign_id=sign, command=lesson.avoid, checksum=checksum)
                found.failures, found.sessions = len(caught), len(caught.sessions)
                suggestions.setdefault(sign, found)
    with locked(repository):
        Suggestion.objects.filter(sign__repository=repository).delete()
        Suggestion.objects.bulk_create(one for one in suggestions.values() if one.failures)


def withdraw_suggestions(repository: Repository, worked: Collection[int]) -> None:
    """Drops those whose command has just worked in a session. `worked` holds checksums."""
    known = Suggestion.objects.filter(sign__repository=repository)
    if disproved := [pk for pk, checksum in known.values_list("pk", "checksum") if checksum in worked]:
        known.filter(pk__in=disproved).delete()


def _checksum_if_it_never_worked(repository: Repository, lesson: Lesson, project: Project) -> int | None:
    words, causes = lesson.avoid, {one.cause for one in lesson.mistakes}
    is_one_off = lesson.confidence == LOW and not lesson.mistakes.recurs
    if is_one_off or not causes.issubset(NEVER_STARTS) or not _are_plain(words):
        return None
    if _may_work_elsewhere(words, causes, project):
        return None
    # The last is the narrowest that sessions report. It may stand for more commands, never for fewer.
    checksum = next(reversed(successes.checksums(words)), None)
    if not project.successes or any(checksum in worked for worked in project.successes.values()):
        return None
    return None if _has_started(repository, words) else checksum


def _are_plain(words: str) -> bool:
    try:
        return plain_words(words) == words
    except Refused:
        return False


def _may_work_elsewhere(words: str, causes: set[Cause | None], project: Project) -> bool:
    """Whether the failure may be that of one folder, or of whichever script an interpreter was given."""
    program = words.split()[0]
    if Cause.UNKNOWN_OPTION in causes:
        return bool(INTERPRETER.match(words) or changes.RUNNER.fullmatch(words.rpartition(" ")[0]))
    if Cause.MISSING_SCRIPT in causes:
        return program in SCRIPT_FILES and len(project.ending_in(SCRIPT_FILES[program])) > 1
    return "/" in program


def _has_started(repository: Repository, words: str) -> bool:
    """Whether the words have fixed a failure, or have run and failed for another cause, as red tests do."""
    naming = Q(*(Q(command__contains=word) | Q(fix__command__icontains=word) for word in words.split()))
    rows = Failure.objects.filter(naming, repository=repository, kind__in=[Kind.REAL.value, Kind.CHECK.value])
    newest = rows.order_by("-pk").values_list("kind", "tool", "command", "error", "fix")[:FAILURES_COMPARED]
    if any(matches(words, fixed) for fixed in {fix["command"] for *_, fix in newest if fix}):
        return True
    for kind, tool, command, error in {row[:-1] for row in newest}:
        mistake = Mistake(FailureReport("", Kind(kind), tool, command, error), "", 0)
        if mistake.cause not in NEVER_STARTS and matches(words, str(mistake.step)):
            return True
    return False
