"""Stores and changes records, with their ids and patterns. Callers hold the lock that `locked` takes."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.batching import batched
from core.inserting import create, update
from core.prepared import Prepared
from core.repos.models import Repository
from learnings.recorder.cascades import detection
from learnings.recorder.fingerprint import digest
from learnings.recorder.fingerprint.digest import Fingerprint
from learnings.recorder.fingerprint.tool_errors import RED_CHECK
from learnings.recorder.formats.read import fingerprint_of
from learnings.recorder.formats.schema import (
    MAX_LABEL,
    RECORD_ID,
    Classification,
    Failure,
    Resolution,
    epic_of,
)
from learnings.recorder.models import LAST_FIXES, GroupedBy, Pattern, Record, Recorder
from learnings.recorder.patterns import grouping

BATCH = 500
Section = dict[str, Any]


@dataclass
class NewFailure:
    """A failure on its way in. It is fingerprinted when it is made, so that no lock waits for that."""

    failure: Failure
    created_at: datetime = field(default_factory=timezone.now)
    session: str = ""
    key: str = ""
    """Such as a tool_use_id. A repository stores one failure for each key."""
    former_key: str = ""
    """The key under which an earlier version of Signbook would have stored it."""
    resolution: Resolution | None = None
    retried: bool = False
    """The resolution is a retry that a transcript shows, and not a fix that somebody reported."""
    classification: Classification | None = None
    state_epic: str = ""
    """The epic of the state file that holds it."""
    stated_id: str = ""
    fingerprint: Fingerprint = field(init=False)

    def __post_init__(self) -> None:
        self.fingerprint = fingerprint_of(self.failure.context)
        self.session = (self.session or self.failure.context.session_id or "")[:MAX_LABEL]
        self.key, self.former_key = _storable_key(self.key), _storable_key(self.former_key)


def _storable_key(key: str) -> str:
    return key if len(key) <= MAX_LABEL and key.isprintable() else hash_of(key)


@contextmanager
def locked(repository: Repository) -> Iterator[Recorder]:
    """One writer at a time for each repository, which keeps ids distinct and counts exact."""
    with transaction.atomic():
        found = _lock_recorder.objects(repository.pk)
        recorder, *_ = found or Recorder.objects.select_for_update().get_or_create(
            repository=repository, defaults={"fingerprint_version": digest.VERSION}
        )
        recorder.repository = repository
        yield recorder


@Prepared
def _lock_recorder(repository: int) -> QuerySet[Recorder]:
    return Recorder.objects.select_for_update().filter(repository=repository)


def hash_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def store(repository: Repository, failures: Sequence[NewFailure]) -> list[Record]:
    """New records, in the order of `failures`."""
    records = [_new_record(repository, new) for new in failures]
    _assign_ids(repository, records)
    for batch in zip(batched(records, BATCH), batched(failures, BATCH), strict=True):
        _insert(repository, *batch)
    for record in records:
        if record.classification:
            grouping.follow_classification(record)
    return records


def set_resolution(record: Record, resolution: Section, *, retried: bool = False) -> None:
    """Another action is a new attempt, and the old one is kept. The same action again adds its details."""
    old = record.resolution or {}
    if old.get("action") and resolution.get("action") not in (None, old["action"]):
        record.earlier_resolutions = [*record.earlier_resolutions, old]
        old = {}
    record.resolution = old | resolution
    if resolution.get("success"):
        record.retried = retried
    _derive_outcome(record)
    record.save(
        update_fields=[
            "resolution",
            "earlier_resolutions",
            "superseded",
            "fixed_at",
            "resolved_by",
            "failed_fixes",
            "retried",
        ]
    )
    detection.follow_resolution(record)
    # After a split, the failures that a cascade's fix resolved may be in several patterns.
    in_cascade = record.cascade.records.values_list("pattern", flat=True) if record.cascade else ()
    for pattern in {record.pattern_id, *in_cascade}:
        fixes = Record.objects.filter(pattern=pattern, fixed_at__isnull=False)
        Pattern.objects.filter(pk=pattern).update(**fixes.aggregate(**LAST_FIXES))


def set_classification(record: Record, classification: Section, *, clear: Collection[str] = ()) -> None:
    previous_name = record.stated_name
    kept = {field: value for field, value in (record.classification or {}).items() if field not in clear}
    record.classification = (kept | classification) or None
    record.category = (record.classification or {}).get("category", "")
    record.save(update_fields=["classification", "category", "superseded"])
    if clear:
        grouping.withdraw(record, clear)
    grouping.follow_classification(record, previous_name=previous_name)


def set_failure(record: Record, new: NewFailure) -> None:
    """For a file that corrects its own record. It changes pattern only if its cause reads differently."""
    regroup = record.fingerprint != new.fingerprint.digest and record.grouped_by == GroupedBy.FINGERPRINT
    before = record.pattern
    _take_failure(record, new)
    if regroup:
        seen = {record.fingerprint: (new.fingerprint, record.created_at)}
        record.pattern = grouping.patterns_for(record.repository_id, seen)[record.fingerprint]
    record.save()
    for pattern in {before, record.pattern}:
        grouping.recount(pattern)
    if record.pattern != before:
        detection.follow_move(record.pattern)


def _new_record(repository: Repository, new: NewFailure) -> Record:
    record = Record(
        alias=new.stated_id,
        external_key=new.key or None,
        created_at=new.created_at,
        retried=new.retried,
        resolution=(new.resolution and new.resolution.as_json()) or None,
        classification=(new.classification and new.classification.as_json()) or None,
    )
    record.repository, record.category = repository, (record.classification or {}).get("category", "")
    _take_failure(record, new)
    _derive_outcome(record)
    return record


def _take_failure(record: Record, new: NewFailure) -> None:
    context, found = new.failure.context, new.fingerprint
    record.failure = new.failure.as_json()
    record.fingerprint, record.line, record.vague = found.digest, found.line, found.vague
    record.epic, record.story = epic_of(context, new.state_epic), context.story_id or ""
    record.red_check = RED_CHECK.fullmatch(found.line) is not None
    record.session = new.session or record.session


def _derive_outcome(record: Record) -> None:
    resolution = record.resolution or {}
    stated = resolution.get("resolved_at")
    at = max(datetime.fromisoformat(stated), record.created_at) if stated else record.created_at
    if resolution.get("success"):
        record.fixed_at, record.resolved_by = at, ""
    elif not record.resolved_by:
        record.fixed_at = None
    record.failed_fixes = sum(attempt.get("success") is False for attempt in record.resolutions)


def _assign_ids(repository: Repository, records: Sequence[Record]) -> None:
    """A record keeps the id that its file states if that is free, and else keeps it as its alias."""
    stated = sorted({record.alias for record in records if record.alias})
    taken: set[str] = set()
    for batch in batched(stated, BATCH):
        same = repository.records.filter(record_id__in=batch)
        taken.update(same.values_list("record_id", flat=True))
    highest_stated: dict[str, int] = {}
    for record in records:
        if record.alias not in taken and (match := RECORD_ID.fullmatch(record.alias)):
            taken.add(record.alias)
            record.record_id, record.alias = record.alias, ""
            record.id_day, record.id_number = match[1], int(match[2])
            highest_stated[record.id_day] = max(record.id_number, highest_stated.get(record.id_day, 0))
    last: dict[str, int] = {}
    for record in records:
        if not record.record_id:
            day = record.created_at.astimezone(UTC).date().isoformat()
            last[day] = (last.get(day) or max(_highest(repository, day), highest_stated.get(day, 0))) + 1
            record.record_id, record.id_day, record.id_number = f"lr-{day}-{last[day]:03}", day, last[day]


def _highest(repository: Repository, day: str) -> int:
    return next((number for (number,) in _last_number.rows(repository.pk, day)), 0)


@Prepared
def _last_number(repository: int, day: str) -> QuerySet[Record, tuple[int]]:
    numbers = Record.objects.filter(repository=repository, id_day=day).values_list("id_number")
    return numbers.order_by("-id_number")[:1]


def _insert(repository: Repository, records: Sequence[Record], failures: Sequence[NewFailure]) -> None:
    seen = {new.fingerprint.digest: (new.fingerprint, new.created_at) for new in failures}
    patterns = grouping.patterns_for(repository.pk, seen)
    for record in records:
        pattern = record.pattern = patterns[record.fingerprint]
        pattern.occurrences += 1
        pattern.first_seen = min(pattern.first_seen, record.created_at)
        pattern.last_seen = max(pattern.last_seen, record.created_at)
        pattern.last_fixed = max(filter(None, (pattern.last_fixed, record.fixed_at)), default=None)
        if record.fixed_at and not record.retried:
            pattern.last_reported_fix = max(pattern.last_reported_fix or record.fixed_at, record.fixed_at)
    create(records)
    update(set(patterns.values()), ["occurrences", "first_seen", "last_seen", *LAST_FIXES])
