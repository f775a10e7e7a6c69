"""Drafts a sign for each lesson that a repository's failures teach."""

import posixpath
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict

from django.db.models import F
from django.db.models.functions import Coalesce

from core.accounts.actors import Actor, require_contributor
from core.batching import KEYS_PER_QUERY, batched
from core.inserting import insert
from core.repos.models import Repository
from core.text.redaction import MARK
from learnings.agents.drafts.corrections import correction_for
from learnings.agents.drafts.evidence import Mistake, Project, RuleLine
from learnings.agents.drafts.lessons import Lesson
from learnings.agents.drafts.weighing import Weighed, find_lessons
from learnings.agents.guards.suggesting import suggest_guards
from learnings.agents.models import Failure, Successes, moment
from learnings.agents.protocol import Drafted, FailureReport
from learnings.agents.unseen.queries import CodexView
from learnings.recorder.formats.schema import timestamp
from learnings.recorder.records.storage import locked
from learnings.signs.drafts import LONGEST_KEY, Draft, submit_drafts
from learnings.signs.instructions.targets import ROOT_FILE, Layout, target_for_copy
from learnings.signs.models import CORRECTION_FIELDS, Tree

SOURCE = "failures"
FAILURES_WEIGHED = 5000
SESSIONS_COMPARED = 1000
SESSIONS_SHOWN = 8


def draft_signs(
    repository: Repository, confidence_min: str, *, auto_approve: bool = False, by: Actor
) -> Drafted:
    """Running it again changes nothing."""
    require_contributor(by)
    codex = CodexView(repository)
    mistakes = _mistakes(repository)
    project = _project(repository, codex.layout) if mistakes else Project()
    lessons = find_lessons(mistakes, project)
    drafts = [_draft(lesson, codex, _correction(lesson, repository, project)) for lesson in lessons]
    counts = submit_drafts(
        repository, SOURCE, drafts, confidence_min=confidence_min, auto_approve=auto_approve, by=by
    )
    by_key = {f"{SOURCE}: {one.lesson.key}"[:LONGEST_KEY]: one.lesson for one in lessons}
    _link_failures(repository, by_key)
    suggest_guards(repository, by_key, project)
    return Drafted(**counts)


def _link_failures(repository: Repository, lessons: Mapping[str, Lesson]) -> None:
    """Ties each draft to the failures that it rests on, whose cost is that of its mistake."""
    link = Failure.drafts.through
    with locked(repository):
        failures = dict(Failure.objects.filter(repository=repository, teaches=True).values_list("key", "pk"))
        wanted = {
            (sign, failures[mistake.failure.key])
            for sign, lesson in repository.signs.filter(lesson__in=lessons).values_list("pk", "lesson")
            for mistake in lessons[lesson].mistakes
            if mistake.failure.key in failures
        }
        stored = link.objects.filter(sign__repository=repository).values_list("sign", "failure", "pk")
        links = {(sign, failure): pk for sign, failure, pk in stored}
        for batch in batched(links.keys() - wanted, KEYS_PER_QUERY):
            link.objects.filter(pk__in=[links[pair] for pair in batch]).delete()
        insert(link, [{"sign_id": sign, "failure_id": failure} for sign, failure in wanted - links.keys()])


def _mistakes(repository: Repository) -> list[Mistake]:
    rows = Failure.objects.filter(repository=repository, teaches=True).exclude(record__pattern__muted=True)
    newest = rows.annotate(
        session_key=F("session__key"),
        when=Coalesce("at", "session__started_at"),
        pattern=F("record__pattern"),
    ).order_by("-when", "key")[:FAILURES_WEIGHED]
    return [
        Mistake(row.as_report(), row.session_key, int(row.when.timestamp()), row.pattern) for row in newest
    ]


def _project(repository: Repository, layout: Layout) -> Project:
    newest = Successes.objects.filter(session__repository=repository).order_by("-session__started_at")
    successes = newest.values_list("session__key", "checksums")[:SESSIONS_COMPARED]
    return Project(
        Tree.files_of(repository),
        repository.default_branch,
        rule_lines(repository, layout),
        {session: set(checksums) for session, checksums in successes},
        min(repository.sessions.count(), SESSIONS_COMPARED),
        {(posixpath.dirname(one.path), name) for one in repository.manifests.all() for name in one.scripts},
    )


def rule_lines(repository: Repository, layout: Layout) -> list[RuleLine]:
    """The lines that people wrote in the instruction files that load, those nearest the root first."""
    lines = []
    files = repository.instruction_files.filter(gone_at=None).defer("rules")
    for file in sorted(files, key=lambda file: file.path.count("/")):
        if not layout.warning_about(file.path):
            signs, numbered = file.lines_in_blocks(), enumerate(file.text.split("\n"), 1)
            lines += [RuleLine(file.path, n, line.strip()) for n, line in numbered if line and n not in signs]
    return lines


def _correction(weighed: Weighed, repository: Repository, project: Project) -> dict[str, str]:
    """The fields that make the draft a correction. Both texts are empty for an ordinary draft."""
    if weighed.rule and weighed.rule_causes_it:
        path, line, _ = weighed.rule
        text = repository.instruction_files.get(path=path).text
        if correction := correction_for(weighed.lesson, line, text, project):
            return {"target": path, **asdict(correction)}
    return dict.fromkeys(CORRECTION_FIELDS, "")


def _draft(weighed: Weighed, codex: CodexView, correction: dict[str, str]) -> Draft:
    lesson = weighed.lesson
    example = lesson.example or lesson.mistakes[-1]
    failure, fix = example.failure, lesson.example and example.failure.fix
    sessions = list(dict.fromkeys(one.session for one in reversed(lesson.mistakes)))
    patterns = Counter(one.pattern for one in lesson.mistakes if one.pattern)
    grounds = {
        "failing": failure.command or failure.tool,
        "error": failure.error,
        "working": working_call(failure) if fix else "",
        "last_seen": timestamp(moment(lesson.mistakes[-1].at)),
        "latest_sessions": sessions[:SESSIONS_SHOWN],
        "rule": weighed.rule and weighed.rule._asdict() | {"causes_it": weighed.rule_causes_it},
    }
    source = {"tool": failure.tool, "command": failure.command, "error": failure.error}
    return Draft(
        key=lesson.key,
        values={
            "title": lesson.title,
            "problem": lesson.problem,
            "solution": lesson.solution,
            "target": codex.shared_target(
                _target("" if weighed.rule_causes_it else lesson.path, codex.layout)
            ),
            "confidence": lesson.confidence,
            **correction,
        },
        sessions=len(sessions),
        failures=len(lesson.mistakes),
        grounds=grounds,
        source={key: text.replace(MARK, "<secret>") for key, text in source.items()}
        | {"session": example.session, "timestamp": timestamp(moment(example.at))},
        origin=f"session-{example.session}",
        patterns=[pattern for pattern, _ in patterns.most_common()],
    )


def working_call(failure: FailureReport) -> str:
    """What worked in its place, or nothing."""
    fix = failure.fix
    if fix is None:
        return ""
    if fix.how == "prepared":
        return "\n".join((*fix.between, fix.command))
    return f"{fix.command} (with {fix.new})" if fix.command == failure.command and fix.new else fix.command


def _target(path: str, layout: Layout) -> str:
    """A folder's file loads only once a file there is read, so a shell lesson goes to the root."""
    while path := posixpath.dirname(path):
        if any(layout.file_in_any_case(path, name) for name in ("CLAUDE.md", "AGENTS.md")):
            break
    return target_for_copy(posixpath.join(path, ROOT_FILE), layout)
