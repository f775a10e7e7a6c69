"""Reads a repository's record files and epic state files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.utils import timezone

from core.batching import batched
from core.repos.models import Repository
from core.repos.sources import Changes, FileReport
from core.text.wording import count
from learnings.recorder.cascades import detection
from learnings.recorder.epics.aggregate import note_state
from learnings.recorder.files.matching import (
    FileEntry,
    is_echo,
    pair_with_records,
    pair_with_sightings,
    reconcile,
    section_of,
)
from learnings.recorder.formats.read import RECORD_PATH, STATE_PATH, RecordFile, read_records
from learnings.recorder.models import Record, Recorder, Sighting
from learnings.recorder.records import storage
from learnings.recorder.records.storage import BATCH


def wants(path: str) -> bool:
    return bool(RECORD_PATH.fullmatch(path) or STATE_PATH.fullmatch(path))


@dataclass(frozen=True)
class Parsed:
    file: RecordFile
    entries: Sequence[FileEntry] = ()


def parse(path: str, data: bytes) -> Parsed:
    file = read_records(data, path)
    epic = file.epic.epic_id if file.epic else ""
    return Parsed(file, [FileEntry(path, epic, stated) for stated in file.records])


def read(changes: Changes[Parsed]) -> dict[str, FileReport]:
    files = dict(sorted(changes.changed.items()))
    if files or changes.gone:
        with storage.locked(changes.repository) as recorder:
            _take_in(recorder, dict.fromkeys(changes.gone, Parsed(RecordFile())) | files)
    return {
        path: FileReport(count(len(one.entries), "record"), one.file.problems) for path, one in files.items()
    }


def _take_in(recorder: Recorder, files: Mapping[str, Parsed]) -> None:
    # A record's own file goes first: it has the better claim to its id.
    paths = sorted(files, key=lambda path: RECORD_PATH.fullmatch(path) is None)
    for batch in batched(paths, BATCH):
        _take_batch(recorder, {path: files[path] for path in batch})
    for parsed in files.values():
        if (epic := parsed.file.epic) and epic.epic_id:
            note_state(recorder.repository, epic)


def _take_batch(recorder: Recorder, files: Mapping[str, Parsed]) -> None:
    entries = [entry for parsed in files.values() for entry in parsed.entries]
    in_these_files = Sighting.objects.filter(repository=recorder.repository, path__in=files)
    earlier = list(in_these_files.select_related("record").order_by("gone", "pk"))
    seen_before = pair_with_sightings(entries, earlier)
    for entry, sighting in seen_before.items():
        if _snapshot(entry) != {field: getattr(sighting, field) for field in _snapshot(entry)}:
            _update(entry, sighting)
    still_there = set(seen_before.values())
    # A record that a damaged file seems to lack may only be unreadable.
    vanished = [one.pk for one in earlier if one not in still_there and files[one.path].file.complete]
    Sighting.objects.filter(pk__in=vanished).update(gone=True)
    _take_unseen(recorder, [entry for entry in entries if entry not in seen_before])
    present = Sighting.objects.filter(record=OuterRef("pk"), gone=False)
    Record.objects.filter(pk__in=in_these_files.values("record")).update(gone=~Exists(present))


def _take_unseen(recorder: Recorder, entries: Sequence[FileEntry]) -> None:
    """Entries that share an id take turns, so that the later ones can be matched with the first."""
    while entries:
        known = pair_with_records(recorder.repository, entries)
        _attach(recorder.repository, known)
        turn: dict[object, FileEntry] = {}
        for entry in entries:
            if entry not in known:
                turn.setdefault(entry.stated_id or entry, entry)
        _create(recorder, list(turn.values()))
        done = {*known, *turn.values()}
        entries = [entry for entry in entries if entry not in done]


def _attach(repository: Repository, known: Mapping[FileEntry, Record]) -> None:
    """Notes which files hold known records. Most are files that Signbook published, and change nothing."""
    echoes = []
    for entry, record in known.items():
        if is_echo(entry, record):
            echoes.append(_new_sighting(repository, entry, record, **_snapshot(entry)))
        else:
            _update(entry, _new_sighting(repository, entry, record))
    Sighting.objects.bulk_create(echoes, BATCH)


def _create(recorder: Recorder, entries: Sequence[FileEntry]) -> None:
    pairs = list(
        zip(entries, storage.store(recorder.repository, [e.new_failure for e in entries]), strict=True)
    )
    sightings = (
        _new_sighting(recorder.repository, entry, record, leads=entry.is_own_file, **_snapshot(entry))
        for entry, record in pairs
    )
    Sighting.objects.bulk_create(sightings, BATCH)
    # Only what is happening now can be paused. A record without a stated time may be of any age.
    lately = timezone.now() - timedelta(minutes=recorder.window_minutes)
    for entry, record in pairs:
        if entry.stated.created_at and entry.stated.created_at > lately and not record.fixed_at:
            record.refresh_from_db()
            detection.check(record, recorder)


def _update(entry: FileEntry, sighting: Sighting) -> None:
    reconcile(entry, sighting)
    for field, value in _snapshot(entry).items():
        setattr(sighting, field, value)
    sighting.save()


def _new_sighting(repository: Repository, entry: FileEntry, record: Record, **fields: object) -> Sighting:
    return Sighting(
        repository=repository, record=record, path=entry.path, stated_id=entry.stated_id, **fields
    )


def _snapshot(entry: FileEntry) -> dict[str, object]:
    return {
        "epic": entry.epic,
        "failure_hash": entry.failure_hash,
        "resolution": section_of(entry, "resolution"),
        "classification": section_of(entry, "classification"),
        "gone": False,
    }
