"""Keeps sessions' failures, and a record for each that can recur. Callers hold the repository's lock."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import msgspec
from django.db.models import Count

from core.accounts.actors import Actor
from core.batching import batched
from core.inserting import insert_objects, update
from core.repos.models import Repository
from learnings.agents.client.failures import excerpts, signals
from learnings.agents.client.failures.retries import describe_fix
from learnings.agents.drafts.evidence import may_teach
from learnings.agents.models import FAILURE_COUNTS, UNFLAGGED, Failure, Session, moment
from learnings.agents.protocol import FORMATTING, FailureReport, Kind, SessionReport
from learnings.agents.sessions import permissions
from learnings.recorder.cascades.detection import move_to_session
from learnings.recorder.formats import schema
from learnings.recorder.patterns import grouping
from learnings.recorder.records.recording import record_history
from learnings.recorder.records.storage import NewFailure

BATCH = 500
PLACE = ["branch", "position", "message", "fix_message"]
FILLED = [
    "kind",
    "tool",
    "command",
    "error",
    "fix",
    "flagged",
    "folder",
    "findings",
    "teaches",
    "refusal",
    "rule",
]


def add(
    repository: Repository,
    reports: Sequence[SessionReport],
    sessions: Mapping[str, Session],
    *,
    by: Actor,
    is_redacted: bool = False,
) -> None:
    keys = [failure.key for report in reports for failure in report.failures]
    denied = [key for report in reports for key in report.denied]
    rows = _known(repository, keys + denied)
    affected = {session.pk for session in sessions.values()} | {row.session_id for row in rows.values()}
    changed: dict[str, Failure] = {}
    for report in reports:
        for failure in report.failures:
            row = rows.setdefault(failure.key, Failure(repository_id=repository.pk, key=failure.key))
            if _merge(row, failure, sessions[report.key], is_redacted):
                changed[row.key] = row
    for row in filter(None, map(rows.get, denied)):
        if row.error != signals.STOPPED_BY_GUARD:
            fill(row, msgspec.structs.replace(row.as_report(), kind=Kind.BLOCKED, fix=None))
            changed[row.key] = row
    _keep_records(repository, changed.values(), by)
    known = [row for row in changed.values() if row.pk]
    insert_objects(Failure, [row for row in changed.values() if not row.pk])
    update(known, ["session", "record", *FILLED, *PLACE])
    _recount(affected)


def as_record(failure: FailureReport, session: Session) -> NewFailure:
    """A failure as the recorder takes it. Its key is the tool call's id, so it is recorded only once."""
    is_shell = failure.tool in excerpts.SHELL_TOOLS
    context = {"error": failure.error, "tool": failure.tool, "session_id": session.key}
    if failure.kind == Kind.CHECK:
        # Its pattern is the rule that was broken most, not the file or line that broke it.
        rule = failure.findings[0].rule
        said = (
            "The code is not formatted" if rule == FORMATTING else f"The code breaks the linter's rule {rule}"
        )
        context |= {"error": f"Error: {said}", "check": rule}
    if failure.command:
        context["command" if is_shell else "file"] = failure.command
    resolution = None
    if fix := failure.fix:
        resolution = schema.Resolution(
            action=describe_fix(failure),
            success=True,
            files_changed=list(fix.between) if fix.how == "edited" else None,
            resolved_at=moment(fix.at) if fix.at else None,
        )
    return NewFailure(
        schema.Failure.model_validate({"type": "implementation", "context": context}),
        created_at=moment(failure.at) if failure.at else session.started_at,
        key=failure.key,
        resolution=resolution,
        retried=resolution is not None,
    )


def _known(repository: Repository, keys: Sequence[str]) -> dict[str, Failure]:
    rows = Failure.objects.filter(repository=repository).select_related("session")
    return {row.key: row for batch in batched(keys, BATCH) for row in rows.filter(key__in=batch)}


def _merge(row: Failure, failure: FailureReport, session: Session, is_redacted: bool) -> bool:
    """Takes what this sighting adds to the row, and says whether it added anything."""
    if not row.kind:
        row.session, row.at = session, moment(failure.at) if failure.at else None
        row.branch, row.position, row.subagent = failure.branch, failure.position, failure.subagent
        row.message, row.fix_message = failure.message, failure.fix_message
        fill(row, failure, is_redacted=is_redacted)
        return True
    is_earlier = row.session_id != session.pk and _order(session) < _order(row.session)
    if is_earlier:
        row.session = session
    knows_more = _knowledge(failure) > _knowledge(row.as_report())
    if knows_more:
        fill(row, failure, is_redacted=is_redacted)
    is_placed = failure.position > 0 and not row.position  # The hook knows neither line nor branch.
    if is_placed:
        row.branch, row.position = failure.branch, failure.position
    messages = row.message, row.fix_message
    row.message = row.message or failure.message
    row.fix_message = failure.fix_message if knows_more else row.fix_message or failure.fix_message
    return is_earlier or knows_more or is_placed or messages != (row.message, row.fix_message)


def _order(session: Session) -> tuple[object, ...]:
    return session.started_at, session.ended_at, session.key


def _knowledge(failure: FailureReport) -> tuple[bool, ...]:
    """A part of a transcript may lack the refusal that came later, the call itself, or the retry."""
    fix = failure.fix
    return (
        failure.kind == Kind.BLOCKED,
        failure.flagged,
        bool(failure.tool),
        bool(failure.findings),
        fix is not None,
        fix is not None and fix.explained,
    )


def fill(row: Failure, failure: FailureReport, *, is_redacted: bool = False) -> None:
    """Gives the row the failure's text, redacted, and what follows from that."""
    row.kind, row.tool = failure.kind.value, failure.tool
    if not is_redacted:  # A sender redacts too, but it may be an older version.
        failure = excerpts.redacted(failure)
    row.command, row.error, row.fix = failure.command, failure.error, msgspec.to_builtins(failure.fix)
    row.flagged, row.folder = failure.flagged, failure.folder
    row.findings = [msgspec.structs.asdict(finding) for finding in failure.findings]
    stored = row.as_report()
    row.teaches = may_teach(stored)
    row.refusal, row.rule = permissions.explain(stored) if stored.kind == Kind.BLOCKED else ("", "")


def _keep_records(repository: Repository, rows: Collection[Failure], by: Actor) -> None:
    real = list(filter(_gets_a_record, rows))
    records = record_history(repository, [as_record(row.as_report(), row.session) for row in real], by=by)
    for row, record in zip(real, records, strict=True):
        row.record = record
        if record.session != row.session.key:
            move_to_session(record, row.session.key)
    for row in rows:
        if row.record and not _gets_a_record(row):
            pattern = row.record.pattern
            row.record.delete()
            row.record = None
            grouping.recount(pattern)


def _gets_a_record(row: Failure) -> bool:
    """One red test is ordinary work, but a linter's rule can be broken in session after session."""
    return row.kind == Kind.REAL or (row.kind == Kind.CHECK and bool(row.findings))


def _recount(session_ids: Collection[int]) -> None:
    failures = Failure.objects.filter(session__in=session_ids)
    counts: Counter[tuple[int, str]] = Counter()
    for pk, kind, flagged, number in failures.values_list("session", "kind", "flagged").annotate(Count("pk")):
        counts[pk, kind if flagged else UNFLAGGED] += number
    changed = []
    for session in Session.objects.filter(pk__in=session_ids):
        now = {name: counts[session.pk, name] for name in FAILURE_COUNTS}
        if now != session.failure_counts:
            for name, number in now.items():
                setattr(session, f"failures_{name}", number)
            changed.append(session)
    update(changed, [f"failures_{name}" for name in FAILURE_COUNTS])
