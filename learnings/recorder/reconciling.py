"""Updates a known record from a file: only what the file changed counts, and null erases nothing."""

from learnings.recorder import storing
from learnings.recorder.formats.schema import Failure, timestamp
from learnings.recorder.matching import Entry
from learnings.recorder.models import Record, Sighting
from learnings.recorder.storing import Report, Section


def reconcile(entry: Entry, sighting: Sighting) -> None:
    """`sighting` is what this file held before, or an unsaved, empty one."""
    record = Record.objects.get(pk=sighting.record_id)  # Another entry may just have changed it.
    others = list(record.sightings.filter(gone=False).exclude(path=entry.path))
    leader = None if entry.is_own_file else next((other for other in others if other.leads), None)
    before = record.as_document()
    _update_failure(record, entry, sighting, others, follows=leader is not None)
    if resolution := _news("resolution", record, entry, sighting, leader):
        storing.set_resolution(record, resolution)
    if classification := _news("classification", record, entry, sighting, leader):
        storing.set_classification(record, classification)
    sighting.leads |= entry.is_own_file and record.as_document() != before


def is_echo(entry: Entry, record: Record) -> bool:
    stated = {name: section_of(entry, name) for name in ("failure", "resolution", "classification")}
    same_time = timestamp(entry.report.created_at) == timestamp(record.created_at)
    return entry.is_own_file and same_time and stated == {name: getattr(record, name) for name in stated}


def section_of(entry: Entry, name: str) -> Section | None:
    section = getattr(entry.stated, name)
    return (section and section.as_json()) or None


def _news(name: str, record: Record, entry: Entry, sighting: Sighting, leader: Sighting | None) -> Section:
    stated, base, current = (
        section_of(entry, name),
        getattr(sighting, name) or {},
        getattr(record, name) or {},
    )
    if not stated or stated == base or storing.hash_of(stated) in record.superseded:
        return {}
    # A state file yields to the record's own file and, when first seen, to whatever is known.
    settled = current if not entry.is_own_file and sighting.pk is None else getattr(leader, name, None) or {}
    if name == "resolution" and stated.get("action", current.get("action")) != current.get("action"):
        return {} if settled.get("action") else stated
    return {
        key: value
        for key, value in stated.items()
        if key not in settled and value != base.get(key) and value != current.get(key)
    }


def _update_failure(
    record: Record, entry: Entry, sighting: Sighting, others: list[Sighting], *, follows: bool
) -> None:
    stated, known = entry.stated.failure.as_json(), record.failure
    wins = entry.is_own_file or (sighting.pk is not None and not follows)
    under, over = (known, stated) if wins and entry.failure_hash != sighting.failure_hash else (stated, known)
    merged = under | over | {"context": under["context"] | over["context"]}
    state_epic = entry.epic or next((other.epic for other in others if other.epic), "")
    stated_time = entry.stated.created_at if wins else None
    moved = stated_time is not None and timestamp(stated_time) != timestamp(record.created_at)
    if merged != known or moved or (state_epic and state_epic != record.epic):
        record.created_at = stated_time if stated_time and moved else record.created_at
        storing.set_failure(
            record, Report(Failure.model_validate(merged), record.created_at, state_epic=state_epic)
        )
