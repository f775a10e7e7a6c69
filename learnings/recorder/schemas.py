"""Records, patterns, cascades and epics as JSON, for the API and for `--json`."""

from dataclasses import asdict
from datetime import datetime
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from ninja import Schema
from pydantic import BaseModel, model_validator

from core.accounts.actors import Actor
from core.repos.models import Repository
from learnings.recorder.cascades.diagnosis import diagnose
from learnings.recorder.epics.aggregate import aggregate
from learnings.recorder.formats.schema import Category, timestamp
from learnings.recorder.models import Cascade, Pattern, Record
from learnings.recorder.patterns.fixes import attempts_in, known_fixes
from learnings.recorder.patterns.ranking import row_of
from learnings.recorder.patterns.search import with_counts
from learnings.recorder.patterns.sign_links import signs_of
from learnings.recorder.records.recording import Recorded

Json = dict[str, Any]


def record_reply(record: Record) -> Json:
    pattern = record.pattern
    return record.as_document() | {
        "fingerprint": record.fingerprint,
        "pattern": pattern.title,
        "pattern_id": pattern.pk,
        "suggested_category": pattern.suggested_category or None,
        "epic_id": record.epic or None,
        "alias": record.alias or None,
        "gone": record.gone,
        "resolved": record.fixed_at is not None,
        "resolved_by": record.resolved_by or None,
        "counted_classification": record.counted_classification,
        "overruled": list(record.overruled),
        "protocol_error": pattern.is_protocol_error,
    }


def listed_record(record: Record) -> Json:
    """In a list, every record has every key."""
    sections = {"resolution": record.resolution, "classification": record.classification}
    return record_reply(record) | sections | {"repository": record.repository.name}


def recorded_reply(recorded: Recorded, reader: Actor) -> Json:
    check = recorded.check
    cascade = {
        "cascade_detected": check.cascade is not None,
        "failures_in_window": check.failures_in_window,
        "threshold": check.threshold,
        "action": check.action,
        "id": None,
        "diagnosis": None,
        "recommendation": None,
    }
    if check.cascade:
        cascade |= _diagnosis(check.cascade, Repository.objects.visible_to(reader))
    return record_reply(recorded.record) | {"cascade": cascade}


def cascade_reply(cascade: Cascade, visible: QuerySet[Repository]) -> Json:
    return listed_cascade(cascade) | _diagnosis(cascade, visible)


def listed_cascade(cascade: Cascade) -> Json:
    return {
        "id": cascade.pk,
        "repository": cascade.repository.name,
        "pattern": cascade.pattern.title,
        "pattern_id": cascade.pattern_id,
        "run_kind": cascade.run_kind,
        "run": cascade.run or None,
        "opened_at": timestamp(cascade.opened_at),
        "cleared_at": cascade.cleared_at and timestamp(cascade.cleared_at),
        "cleared_how": cascade.cleared_how or None,
        "protocol_error": cascade.pattern.is_protocol_error,
    }


def listed_pattern(pattern: Pattern) -> Json:
    return row_of(pattern) | {"state": pattern.state, "first_seen": timestamp(pattern.first_seen)}


def pattern_reply(pattern: Pattern, visible: QuerySet[Repository]) -> Json:
    counted = with_counts(Pattern.objects.filter(pk=pattern.pk)).get()
    return listed_pattern(counted) | {
        "grouped_by": list(pattern.keys.order_by("pk").values("digest", "text", "reason")),
        "fixes": [asdict(fix) for fix in known_fixes(pattern, visible)],
        "failed_fixes": [asdict(attempt) for attempt in attempts_in(pattern.records.all())],
        "signs": [asdict(sign) for sign in signs_of([pattern.pk]).get(pattern.pk, [])],
    }


def epic_reply(repository: Repository, epic_id: str) -> Json:
    epic = repository.epics.filter(epic_id=epic_id).first()
    done_at = epic.done_at if epic else None
    return aggregate(repository, epic_id).as_json() | {
        "done_at": done_at and timestamp(done_at),
        "final_report": epic and epic.final_report,
    }


def _diagnosis(cascade: Cascade, visible: QuerySet[Repository]) -> Json:
    diagnosis = diagnose(cascade, visible)
    return {"id": cascade.pk, "diagnosis": asdict(diagnosis), "recommendation": diagnosis.recommendation}


class RecordOut(BaseModel):
    record_id: str
    created_at: str
    failure: dict[str, Any]
    resolution: dict[str, Any] | None = None
    classification: dict[str, Any] | None = None
    fingerprint: str
    pattern: str
    pattern_id: int
    suggested_category: Category | None
    epic_id: str | None
    alias: str | None
    gone: bool
    resolved: bool
    resolved_by: str | None
    counted_classification: dict[str, Any]
    overruled: list[str]
    protocol_error: bool


class CheckOut(BaseModel):
    cascade_detected: bool
    failures_in_window: int
    threshold: int
    action: str
    id: int | None
    diagnosis: dict[str, Any] | None
    recommendation: str | None


class RecordedOut(RecordOut):
    cascade: CheckOut


class PatternRow(BaseModel):
    pattern: str
    occurrences: int
    category: Category | None
    category_suggested: bool
    preventable: bool | None
    prevention_rule: str | None
    last_seen: str
    repositories: list[str]
    id: int | None
    sessions: int
    cost_usd: Decimal | None
    """An estimate of the work from its failures to their fixes, as is `seconds`. Only sessions tell it."""
    seconds: int
    protocol_error: bool


class PatternsOut(BaseModel):
    patterns: list[PatternRow]


class TopPattern(BaseModel):
    pattern: str
    occurrences: int
    prevention_rule: str | None


class AggregateOut(BaseModel):
    epic_id: str
    total_failures: int
    resolved: int
    unresolved: int
    by_category: dict[str, int]
    by_category_suggested: dict[str, int]
    top_patterns: list[TopPattern]
    recommendations: list[str]
    done_at: str | None
    final_report: dict[str, Any] | None


class ListedRecord(RecordOut):
    repository: str

    _from_row = model_validator(mode="before")(listed_record)


class ListedPattern(PatternRow):
    state: str
    first_seen: str

    _from_row = model_validator(mode="before")(listed_pattern)


class ListedCascade(BaseModel):
    id: int
    repository: str
    pattern: str
    pattern_id: int
    run_kind: str
    run: str | None
    opened_at: str
    cleared_at: str | None
    cleared_how: str | None
    protocol_error: bool

    _from_row = model_validator(mode="before")(listed_cascade)


class ListedEpic(Schema):
    epic_id: str
    total_failures: int
    resolved: int
    last_failure: datetime | None
    done_at: datetime | None
