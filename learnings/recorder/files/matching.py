"""Finds the stored record for each entry of a file, and updates it with what the file changed."""

from collections import defaultdict
from collections.abc import Sequence

from django.utils import timezone

from core.batching import batched
from core.repos.models import Repository
from learnings.recorder.formats.read import RECORD_PATH
from learnings.recorder.formats.schema import Failure, FileRecord, timestamp
from learnings.recorder.models import Record, Sighting
from learnings.recorder.records import storage
from learnings.recorder.records.storage import BATCH, NewFailure, Section, hash_of


class FileEntry:
    """A record as one file holds it now."""

    def __init__(self, path: str, epic: str, stated: FileRecord) -> None:
        self.path, self.epic, self.stated = path, epic, stated
        self.stated_id = stated.record_id or ""
        self.is_own_file = RECORD_PATH.fullmatch(path) is not None
        self.failure_hash = hash_of(stated.failure.as_json())
        self.new_failure = NewFailure(
            stated.failure,
            created_at=stated.best_time() or timezone.now(),
            resolution=stated.resolution,
            classification=stated.classification,
            state_epic=epic,
            stated_id=self.stated_id,
        )


def pair_with_sightings(
    entries: Sequence[FileEntry], sightings: Sequence[Sighting]
) -> dict[FileEntry, Sighting]:
    """Pairs each entry with what its file held at the last sync. Unchanged entries are paired first."""
    free = defaultdict(list)
    for sighting in sightings:
        free[sighting.path, sighting.stated_id].append(sighting)
    pairs: dict[FileEntry, Sighting] = {}
    for fits in (_is_unchanged, _is_edited):
        for entry in entries:
            candidates = free[entry.path, entry.stated_id]
            if entry not in pairs and (found := next((one for one in candidates if fits(entry, one)), None)):
                candidates.remove(found)
                pairs[entry] = found
    return pairs


def pair_with_records(repository: Repository, entries: Sequence[FileEntry]) -> dict[FileEntry, Record]:
    """Pairs entries that are new to their file with stored records. The same id alone is not enough."""
    pairs = _moved_without_id(repository, [entry for entry in entries if not entry.stated_id])
    for batch in batched((entry for entry in entries if entry.stated_id), BATCH):
        holders = _holders(repository, {entry.stated_id for entry in batch})
        for entry in batch:
            if found := next((one for one in holders[entry.stated_id] if _is_same_failure(entry, one)), None):
                pairs[entry] = found
    return pairs


def _holders(repository: Repository, ids: set[str]) -> dict[str, list[Record]]:
    aliased = Sighting.objects.filter(repository=repository, stated_id__in=ids).values("record")
    holders = defaultdict(list)
    for record in (*repository.records.filter(record_id__in=ids), *Record.objects.filter(pk__in=aliased)):
        holders[record.record_id].append(record)
        holders[record.alias].append(record)
    return holders


def _moved_without_id(repository: Repository, entries: Sequence[FileEntry]) -> dict[FileEntry, Record]:
    """A state file that was moved or copied holds the same entries under another path."""
    if not entries:
        return {}
    earlier = Sighting.objects.filter(repository=repository, stated_id="").select_related("record")
    free = defaultdict(list)
    for sighting in earlier.exclude(path__in={entry.path for entry in entries}).order_by("-pk"):
        free[sighting.epic, sighting.failure_hash].append(sighting.record)
    return {entry: same.pop() for entry in entries if (same := free[entry.epic, entry.failure_hash])}


def _is_unchanged(entry: FileEntry, sighting: Sighting) -> bool:
    return entry.failure_hash == sighting.failure_hash


def _is_edited(entry: FileEntry, sighting: Sighting) -> bool:
    """Another error under the same id and path is a correction only if the stated time is the same."""
    stated_time = entry.stated.created_at
    same_time = stated_time is not None and timestamp(stated_time) == timestamp(sighting.record.created_at)
    return same_time or _is_same_failure(entry, sighting.record)


def _is_same_failure(entry: FileEntry, record: Record) -> bool:
    stated = entry.stated.failure
    if stated.context.story_id and record.story and stated.context.story_id != record.story:
        return False
    same_cause = entry.new_failure.fingerprint.digest == record.fingerprint
    # A state file often holds only the start of an error, or none of it.
    shorter, longer = sorted((stated.context.error or "", record.context.get("error", "")), key=len)
    if shorter.rstrip(".… ") in longer:
        return same_cause or stated.type == record.failure["type"]
    # An agent's files agree on its ids. An id that Signbook gave may be the same by chance.
    return same_cause and record.sightings.exists()


def reconcile(entry: FileEntry, sighting: Sighting) -> None:
    """Updates a record with what its file has changed. A null in the file erases nothing.

    `sighting` is what this file held before, or an unsaved, empty one.
    """
    record = Record.objects.get(pk=sighting.record_id)  # Another entry may just have changed it.
    others = list(record.sightings.filter(gone=False).exclude(path=entry.path))
    leader = None if entry.is_own_file else next((other for other in others if other.leads), None)
    before = record.as_document()
    _update_failure(record, entry, sighting, others, follows=leader is not None)
    if resolution := _changed_fields("resolution", record, entry, sighting, leader):
        storage.set_resolution(record, resolution)
    if classification := _changed_fields("classification", record, entry, sighting, leader):
        storage.set_classification(record, classification)
    sighting.leads |= entry.is_own_file and record.as_document() != before


def is_echo(entry: FileEntry, record: Record) -> bool:
    """Whether the file says exactly what is stored, as one that Signbook published does."""
    stated = {name: section_of(entry, name) for name in ("failure", "resolution", "classification")}
    same_time = timestamp(entry.new_failure.created_at) == timestamp(record.created_at)
    return entry.is_own_file and same_time and stated == {name: getattr(record, name) for name in stated}


def section_of(entry: FileEntry, name: str) -> Section | None:
    section = getattr(entry.stated, name)
    return (section and section.as_json()) or None


def _changed_fields(
    name: str, record: Record, entry: FileEntry, sighting: Sighting, leader: Sighting | None
) -> Section:
    stated, base, current = (
        section_of(entry, name),
        getattr(sighting, name) or {},
        getattr(record, name) or {},
    )
    if not stated or stated == base or storage.hash_of(stated) in record.superseded:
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
    record: Record, entry: FileEntry, sighting: Sighting, others: list[Sighting], *, follows: bool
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
        storage.set_failure(
            record, NewFailure(Failure.model_validate(merged), record.created_at, state_epic=state_epic)
        )
