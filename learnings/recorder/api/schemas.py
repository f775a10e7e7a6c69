"""The shapes of `replies`, as the API describes them."""

from datetime import datetime
from typing import Any

from ninja import Schema
from pydantic import BaseModel, model_validator

from learnings.recorder import replies
from learnings.recorder.formats.schema import Category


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

    _from_row = model_validator(mode="before")(replies.listed_record)


class ListedPattern(PatternRow):
    state: str
    first_seen: str

    _from_row = model_validator(mode="before")(replies.listed_pattern)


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

    _from_row = model_validator(mode="before")(replies.listed_cascade)


class ListedEpic(Schema):
    epic_id: str
    total_failures: int
    resolved: int
    last_failure: datetime | None
    done_at: datetime | None
