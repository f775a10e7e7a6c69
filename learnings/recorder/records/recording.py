"""The recorder's actions that write: record a failure, its resolution and its classification."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.utils import timezone

from core.accounts.actors import Actor, require_contributor
from core.batching import batched
from core.errors import NotFound, Refused
from core.repos.models import Repository
from core.text.decoding import storable
from learnings.recorder.cascades import detection
from learnings.recorder.files.publishing import schedule_publishing
from learnings.recorder.formats.schema import Classification, ReportedFailure, Resolution
from learnings.recorder.models import Record
from learnings.recorder.records import storage
from learnings.recorder.records.storage import BATCH, NewFailure, locked


@dataclass(frozen=True)
class Recorded:
    record: Record
    is_new: bool
    check: detection.CascadeCheck


def record_failure(repository: Repository, new: NewFailure, *, by: Actor) -> Recorded:
    """Stores a failure that has just happened. Sent again with its key, it returns the first record."""
    require_contributor(by)
    with locked(repository) as recorder:
        known = _first_sent(repository, new)
        record = known or storage.store(repository, [new])[0]
        if not known:
            schedule_publishing(recorder)
        return Recorded(record, not known, detection.check(record, recorder, may_open=not known))


def record_history(repository: Repository, failures: Sequence[NewFailure], *, by: Actor) -> list[Record]:
    """Stores past failures in bulk, raising no cascade, and returns each one's record in order.

    A failure whose key is known adds nothing, except a resolution to a record that has none.
    """
    require_contributor(by)
    records: list[Record] = []
    for batch in batched(failures, BATCH):
        with locked(repository) as recorder:
            records += _store_unknown(repository, batch)
            schedule_publishing(recorder)
    return records


def record_resolution(record: Record, resolution: Resolution, *, by: Actor) -> Record:
    require_contributor(by)
    stated = resolution.as_json()
    if not stated.get("action") and "success" not in stated:
        raise Refused("resolution: give `action`, `success` or both.")
    with locked(record.repository) as recorder:
        record.refresh_from_db()
        if not stated.items() <= (record.resolution or {}).items():  # Else it is a resend.
            _supersede(record, record.resolution)
            storage.set_resolution(record, Resolution(resolved_at=timezone.now()).as_json() | stated)
            schedule_publishing(recorder)
    return record


def classify(
    record: Record, classification: Classification, *, clear: Collection[str] = (), by: Actor
) -> Record:
    """Fields that are left out keep their values, unless they are named in `clear`."""
    require_contributor(by)
    stated = {field: value for field, value in classification.as_json().items() if value != ""}
    if not stated and not clear:
        raise Refused(
            "classification: give `category`, `pattern`, `preventable` or `prevention_rule`, "
            "or name the fields to empty in `clear`."
        )
    if both := stated.keys() & set(clear):
        raise Refused(f"{min(both)}: it is both given and cleared. Leave one out.")
    with locked(record.repository) as recorder:
        record.refresh_from_db()
        _supersede(record, record.classification)
        storage.set_classification(record, stated, clear=clear)
        schedule_publishing(recorder)
    return record


def find_record(repository: Repository, record_id: str) -> Record:
    """An alias counts only where no record has that id."""
    records, record_id = repository.records.select_related("pattern"), storable(record_id)
    found = records.filter(record_id=record_id).first() or records.filter(alias=record_id).first()
    if found is None:
        raise NotFound(f"{repository} has no record {record_id}.")
    return found


def _first_sent(repository: Repository, new: NewFailure) -> Record | None:
    """The record of a failure that is sent again. Refuses a key that another failure has."""
    if not new.key:
        return None
    known = list(repository.records.filter(external_key__in=[new.key, new.former_key]))
    if same := next((record for record in known if _is_resend(record, new)), None):
        return same
    if other := next((record for record in known if record.external_key == new.key), None):
        raise Refused(
            f"The idempotency key was used for another failure, {other}, so this one was not stored. "
            "Send it with a new key."
        )
    return None


def _is_resend(record: Record, new: NewFailure) -> bool:
    if record.failure.get("trimmed"):
        return record.fingerprint == new.fingerprint.digest
    if record.failure["type"] != new.failure.type:
        return False
    # An earlier version may have stored it with less redaction.
    contexts = record.context, ReportedFailure.model_validate(record.failure).context.as_json()
    return new.failure.context.as_json() in contexts


def _store_unknown(repository: Repository, failures: Sequence[NewFailure]) -> list[Record]:
    # A failure without a key is like no other, so its position stands in for one.
    identities = [new.key or position for position, new in enumerate(failures)]
    known = repository.records.filter(external_key__in=[new.key for new in failures if new.key])
    records: dict[str | int | None, Record] = {record.external_key: record for record in known}
    unknown: dict[str | int, NewFailure] = {}
    for identity, new in zip(identities, failures, strict=True):
        if identity not in records:
            unknown.setdefault(identity, new)
    records.update(zip(unknown, storage.store(repository, list(unknown.values())), strict=True))
    for identity, new in zip(identities, failures, strict=True):
        if new.resolution and not records[identity].resolution:
            storage.set_resolution(records[identity], new.resolution.as_json(), retried=new.retried)
    return [records[identity] for identity in identities]


def _supersede(record: Record, section: storage.Section | None) -> None:
    """Notes that the section is being replaced, so that a file which still holds it cannot restore it."""
    if section and (old := storage.hash_of(section)) not in record.superseded:
        record.superseded = [*record.superseded, old]
