"""Takes what the hook reports from a running session."""

from collections.abc import Collection
from dataclasses import dataclass, field

from django.utils import timezone
from msgspec.structs import replace

from core.accounts.actors import Actor, require_contributor
from core.repos.models import Repository
from core.text.redaction import redact
from learnings.agents.live import hints
from learnings.agents.live.hints import Advice, Failed, advice_for
from learnings.agents.live.shared_cascades import RECORDS_COMPARED, alike, join_shared_cascade
from learnings.agents.models import Failure, Loaded
from learnings.agents.protocol import Kind, LiveFailure, SessionReport
from learnings.agents.sessions import failures
from learnings.agents.sessions.owners import Owner
from learnings.agents.sessions.uploads import store_sessions
from learnings.recorder.cascades import detection
from learnings.recorder.models import MAY_CASCADE, Cascade, HookAction, Record, Recorder, RunKind
from learnings.recorder.records.storage import locked

MOST_NOTED = 5000


@dataclass(frozen=True)
class Repetition:
    """How often a failure has just happened, and the cascade that it is part of."""

    failures: int = 0
    sessions: int = 1
    cascade: Cascade | None = None
    action: str = HookAction.WARN
    is_close: bool = False
    """One more failure like it would make a cascade."""


@dataclass(frozen=True)
class CascadeNotice:
    id: int
    action: str
    diagnosis: str
    path: str


@dataclass(frozen=True)
class Reply:
    kind: str
    record_id: str | None
    signs: list[Advice] = field(default_factory=list)
    hint: str = ""
    """The signs, worded for the agent."""
    cascade: CascadeNotice | None = None
    close_to_cascade: bool = False


def report_failure(repository: Repository, live: LiveFailure, *, by: Actor) -> Reply:
    """The tool call's id is the key, so neither a resend nor the transcript counts it again."""
    require_contributor(by)
    with locked(repository) as recorder:
        failure = _store(repository, live, by)
        record = failure.record
        is_awaited = not live.late and failure.kind != Kind.IGNORED
        is_repeatable = is_awaited and failure.kind == Kind.REAL  # Red checks trip no cascade.
        seen = _repetition(record, recorder) if record and is_repeatable else Repetition()
    record_id = record.record_id if record else None
    if not is_awaited:
        return Reply(failure.kind, record_id)
    failed = Failed.of(failure.command, failure.error)
    signs = advice_for(repository, failed, record.pattern_id if record else None)
    notice = None
    if seen.cascade:
        line = failed.found.line or failure.command
        diagnosis = hints.diagnosis(line, seen.failures, seen.sessions, has_advice=bool(signs))
        notice = CascadeNotice(seen.cascade.pk, seen.action, diagnosis, seen.cascade.get_absolute_url())
    return Reply(failure.kind, record_id, signs, hints.hint(signs), notice, seen.is_close)


def note_loaded(
    repository: Repository,
    session: str,
    *,
    signs: Collection[str],
    files: Collection[str],
    from_start: bool,
    sees_bullets: bool = False,
    by: Actor,
) -> Loaded:
    """Adds to what is known of the session, in any order."""
    require_contributor(by)
    with locked(repository):
        loaded, _ = Loaded.objects.get_or_create(repository=repository, session_key=redact(session))
        loaded.signs = sorted({*loaded.signs, *map(redact, signs)})[:MOST_NOTED]
        loaded.files = sorted({*loaded.files, *map(redact, files)})[:MOST_NOTED]
        loaded.from_start |= from_start
        loaded.sees_bullets |= sees_bullets
        loaded.save()
    return loaded


def _store(repository: Repository, live: LiveFailure, by: Actor) -> Failure:
    # A laptop's clock may be wrong, and a shared cascade is measured in minutes.
    now = int(timezone.now().timestamp())
    at = min(live.failure.at or now, now) if live.late else now
    report = SessionReport(
        live.session, started_at=at, ended_at=at, failures=[replace(live.failure, at=at)], agent=live.agent
    )
    failures.add(repository, [report], store_sessions(repository, [report], Owner.of(by)), by=by)
    stored = Failure.objects.select_related("record__pattern", "record__repository")
    return stored.get(repository=repository, key=live.failure.key)


def _repetition(record: Record, recorder: Recorder) -> Repetition:
    if shared := join_shared_cascade(record, recorder):
        return Repetition(sessions=shared.sessions, cascade=shared.cascade)
    unresolved = record.pattern.records.filter(
        MAY_CASCADE, repository=record.repository_id, session=record.session
    )
    repeats = len(alike(record, unresolved))
    if repeats < min(recorder.threshold, RECORDS_COMPARED):
        return Repetition(repeats, is_close=repeats + 1 == recorder.threshold)
    cascade = detection.check(record, recorder).cascade
    is_shared = cascade is not None and cascade.run_kind == RunKind.SESSIONS
    return Repetition(repeats, 1, cascade, HookAction.WARN if is_shared else recorder.hook_action)
