"""Stores reduced transcripts. Sending any part again, in any order, changes no total."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from uuid import UUID

from django.utils import timezone

from core.accounts.actors import Actor, require_contributor
from core.batching import batched
from core.inserting import update
from core.repos.models import Repository
from core.text.redaction import redact
from core.text.wording import shortened
from learnings.agents.cost.storage import store_usage
from learnings.agents.guards.suggesting import withdraw_suggestions
from learnings.agents.models import Receipt, Session, Successes, moment
from learnings.agents.outcomes.services import measure_soon
from learnings.agents.protocol import MOST_SUCCESSES, NAME_CHARS, Agent, SessionReport, Upload
from learnings.agents.sessions import coverage, failures, owners, pull_requests
from learnings.recorder.records.storage import locked

SESSIONS_PER_TRANSACTION = 200
DESCRIPTION = ["agent", "title", "headless", "started_at", "ended_at", "dated", "branch", "run_id", "outcome"]
LINK = ["pull_request", "pull_request_stated"]


def store_upload(repository: Repository, upload: Upload, *, by: Actor, is_redacted: bool = False) -> Receipt:
    """`is_redacted` is only for what this very program has just reduced. A sender's word never counts."""
    require_contributor(by)
    owner = owners.Owner.of(by, upload.person)
    for reports in batched(upload.sessions, SESSIONS_PER_TRANSACTION):
        with locked(repository):
            sessions = store_sessions(repository, reports, owner)
            failures.add(repository, reports, sessions, by=by, is_redacted=is_redacted)
            store_usage(reports, sessions)  # It also works out what the failures cost.
            _add_successes(reports, sessions)
            withdraw_suggestions(repository, {mark for report in reports for mark in report.successes})
            pull_requests.link_by_branch(repository, {session.branch for session in sessions.values()})
    measure_soon(repository)
    coverage.note_report(upload, owner.person, by.token)
    return Receipt.objects.create(repository=repository, sender=by.name[:NAME_CHARS])


def held_receipts(receipts: Collection[UUID], *, by: Actor) -> dict[str, str]:
    """The repository of each receipt that is still held."""
    held = Receipt.objects.filter(repository__in=Repository.objects.visible_to(by), pk__in=receipts)
    return {str(receipt): name for receipt, name in held.values_list("pk", "repository__name")}


def store_sessions(
    repository: Repository, reports: Sequence[SessionReport], owner: owners.Owner
) -> dict[str, Session]:
    known = repository.sessions.filter(key__in={report.key for report in reports})
    sessions = {session.key: session for session in known}
    existing = list(sessions.values())
    for report in reports:
        if report.key not in sessions:
            now = timezone.now()
            sessions[report.key] = Session(
                repository=repository, key=report.key, started_at=now, ended_at=now, dated=False
            )
        _describe(sessions[report.key], report, repository)
        owner.claim(sessions[report.key])
    update(existing, DESCRIPTION + LINK + owners.FIELDS)
    Session.objects.bulk_create(session for session in sessions.values() if session.pk is None)
    return sessions


def _add_successes(reports: Sequence[SessionReport], sessions: Mapping[str, Session]) -> None:
    new: defaultdict[int, set[int]] = defaultdict(set)
    for report in (report for report in reports if report.successes):
        new[sessions[report.key].pk].update(report.successes)
    for pk, known in Successes.objects.filter(session__in=new).values_list("session", "checksums"):
        new[pk].update(known)
    rows = [Successes(session_id=pk, checksums=sorted(found)[:MOST_SUCCESSES]) for pk, found in new.items()]
    Successes.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["session"], update_fields=["checksums"]
    )


def _describe(session: Session, report: SessionReport, repository: Repository) -> None:
    is_latest = not (session.dated and report.ended_at and moment(report.ended_at) < session.ended_at)
    _widen(session, report)
    if report.agent is not Agent.CLAUDE:  # A report that names no agent changes nothing.
        session.agent = report.agent.value
    session.headless |= report.headless
    session.title = shortened(redact(report.title), NAME_CHARS) or session.title
    session.run_id = session.run_id or report.run_id
    if report.branch and (is_latest or not session.branch):
        session.branch = report.branch
    outcomes = [result.outcome for result in report.results if result.outcome]
    if outcomes and (is_latest or not session.outcome):
        session.outcome = outcomes[-1]
    states_one = report.pull_request and pull_requests.is_of(repository, report.pull_request_repository)
    if states_one and (is_latest or not session.pull_request_stated):
        session.pull_request, session.pull_request_stated = report.pull_request, True


def _widen(session: Session, report: SessionReport) -> None:
    """Times from the transcript beat the time at which a file was saved."""
    if report.started_at:
        times = [moment(report.started_at), moment(report.ended_at or report.started_at)]
        if session.dated:
            times += [session.started_at, session.ended_at]
        session.started_at, session.ended_at, session.dated = min(times), max(times), True
    elif report.saved_at and not session.dated:
        session.started_at = session.ended_at = min(session.started_at, moment(report.saved_at))
