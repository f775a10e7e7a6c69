"""Writes records, patterns.json and prevention-rules.md to a repository that has opted in."""

import json
from collections.abc import Iterator
from typing import Any

from core.jobs.queueing import is_waiting
from core.repos.git.tree import Tree
from core.repos.models import Repository
from core.repos.publish.services import publish_job, schedule_publish
from core.repos.publishers import CommitPart
from core.text.decoding import text_of
from core.text.wording import count
from learnings.privacy.records import redacted
from learnings.recorder.formats.read import FOLDER, RECORD_PATH, read_records
from learnings.recorder.formats.schema import FileRecord
from learnings.recorder.formats.write import json_file, prevention_rules, with_members
from learnings.recorder.models import Record, Recorder, Sighting
from learnings.recorder.patterns.ranking import project_patterns
from learnings.recorder.records.storage import hash_of

PATTERNS_PATH, RULES_PATH = f"{FOLDER}/patterns.json", f"{FOLDER}/prevention-rules.md"
MOST_PATTERNS = 1000
UNPUBLISHED = ("sessions", "protocol_error")
SECTIONS = ("resolution", "classification")


def schedule_publishing(recorder: Recorder) -> None:
    """Leaves a waiting job as it is: putting it off at each failure could hold signs back for ever."""
    if recorder.publish:
        repository = recorder.repository
        if not is_waiting(publish_job, key=repository.job_key):
            schedule_publish(repository, routine=True)


def may_write(path: str) -> bool:
    return path in (PATTERNS_PATH, RULES_PATH) or RECORD_PATH.fullmatch(path) is not None


def is_opted_in(repository: Repository) -> bool:
    return Recorder.objects.filter(repository=repository, publish=True).exists()


def propose(repository: Repository, tree: Tree) -> CommitPart:
    if not is_opted_in(repository) or not repository.records.exists():
        return CommitPart()
    for path in (PATTERNS_PATH, RULES_PATH, _path("lr")):
        if obstacle := tree.obstacle_to_writing(path):
            return CommitPart(held_back=[obstacle])
    records = dict(_record_files(repository, tree))
    subject = f"publish {count(len(records), 'learning record')}" if records else "update failure patterns"
    return CommitPart(records | _summary_files(repository, tree), subject)


def _path(name: str) -> str:
    return f"{FOLDER}/records/{name}.json"


def _summary_files(repository: Repository, tree: Tree) -> dict[str, bytes]:
    ranked = project_patterns(repository, limit=MOST_PATTERNS)
    rows = [{key: value for key, value in row.items() if key not in UNPUBLISHED} for row in ranked]
    wanted = {PATTERNS_PATH: json_file({"patterns": rows}), RULES_PATH: prevention_rules(rows)}
    current, _ = tree.read_many(path for path in wanted if path in tree.files)
    return {path: data for path, data in wanted.items() if current.get(path) != data}


def _record_files(repository: Repository, tree: Tree) -> Iterator[tuple[str, bytes]]:
    outdated = list(_outdated(repository))
    # On a branch that a person has committed to, files exist that no sync has seen.
    current, _ = tree.read_many(path for _, path in outdated if path in tree.files)
    for record, path in outdated:
        if path not in tree.files:
            yield path, json_file(record.as_document())
        elif (stated := _as_stated(record, current.get(path, b""), path)) and (
            members := _changed_sections(record, stated, current[path])
        ):
            yield path, with_members(current[path], members)


def _outdated(repository: Repository) -> Iterator[tuple[Record, str]]:
    """Records that the default branch lacks or has in an older state, each with its path."""
    own_files = Sighting.objects.filter(repository=repository, path__startswith=FOLDER).order_by("-gone")
    sightings = {sighting.record_id: sighting for sighting in own_files}
    taken = set(repository.files.filter(path__startswith=FOLDER, gone_at=None).values_list("path", flat=True))
    for record in repository.records.filter(gone=False).order_by("pk").iterator():
        sighting, path = sightings.get(record.pk), _path(record.record_id)
        if sighting is None:
            yield record, _path(f"{record.record_id}.signbook") if path in taken else path
        elif not sighting.gone and any(getattr(record, name) != getattr(sighting, name) for name in SECTIONS):
            yield record, sighting.path


def _as_stated(record: Record, data: bytes, path: str) -> FileRecord | None:
    """The file's record, if the file holds this failure and nothing else."""
    found = read_records(data, path)
    if len(found.records) != 1 or found.epic or not text_of(data).lstrip().startswith("{"):
        return None
    stated = found.records[0]
    error = stated.failure.context.error
    after_redact_command = redacted(stated.failure.context.as_json()).get("error")
    return stated if error is None or record.context.get("error") in (error, after_redact_command) else None


def _changed_sections(record: Record, stated: FileRecord, data: bytes) -> dict[str, Any]:
    """Values that did not change keep the file's own text, which Signbook may hold only redacted."""
    raw, members = json.loads(text_of(data), strict=False), {}
    for name in SECTIONS:
        ours, section = getattr(record, name) or {}, getattr(stated, name)
        theirs = section.as_json() if section else {}
        changed = {key: value for key, value in ours.items() if theirs.get(key) != value}
        if changed or (theirs.keys() - ours.keys() and hash_of(theirs) in record.superseded):
            written = raw[name] if isinstance(raw.get(name), dict) else theirs
            kept = {key: value for key, value in written.items() if key in ours or key not in theirs}
            members[name] = {key: value for key, value in kept.items() if value is not None} | changed
    return members
