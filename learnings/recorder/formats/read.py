"""Reads and checks record files and epic state files, in all three shapes that agents write."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from pydantic import ValidationError

from core.text.decoding import NotText, text_of
from core.text.hidden import one_line
from core.text.json_files import JsonFile, Path, UnreadableJson
from core.text.problems import Checked, Problem
from core.text.redaction import redact
from core.text.wording import count
from learnings.recorder.fingerprint.digest import Fingerprint, fingerprint
from learnings.recorder.formats.schema import MAX_LABEL, RECORD_ID, Context, FileRecord, timestamp

FOLDER = "docs/sprint-artifacts/learning"
RECORD_PATH = re.compile(rf"{FOLDER}/records/([^/]+)\.json")
STATE_PATH = re.compile(r"(?:\.sage/(?:state/)?|state/)epic-([^/]+)-state\.json")
ESSENTIAL = {("failure",), ("failure", "type"), ("failure", "context"), ("failure", "context", "error")}


@dataclass(frozen=True)
class EpicState:
    epic_id: str
    stories: list[str]
    done: bool


@dataclass
class RecordFile:
    records: list[FileRecord] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    epic: EpicState | None = None
    complete: bool = True
    """False if a record may be missing from `records` only because it could not be read."""

    def lose(self, problem: Problem) -> None:
        self.problems.append(problem)
        self.complete = False


def read_records(data: bytes, path: str = "") -> RecordFile:
    found = RecordFile()
    try:
        file = JsonFile(data)
    except UnreadableJson as error:
        found.lose(error.problem)
        return found
    found.problems = file.problems
    found.complete = not any(problem.unread for problem in found.problems)
    value = file.value
    if isinstance(value, list):
        _read_list(file, value, (), found)
    elif isinstance(value, dict) and _is_state(value, path):
        found.epic = _epic_state(value, path)
        _read_list(file, value.get("learning_records") or [], ("learning_records",), found)
    else:
        named = RECORD_PATH.fullmatch(path)
        _read_record(file, value, (), found, named[1] if named and RECORD_ID.fullmatch(named[1]) else None)
    return found


def fingerprint_of(context: Context) -> Fingerprint:
    return fingerprint(
        context.error or "",
        stack_trace=context.stack_trace or "",
        command=context.command or "",
        file=context.file or "",
    )


def as_listed(record: FileRecord) -> dict[str, Any]:
    """The record as `signbook check` prints it."""
    moment = record.best_time()
    return {
        "record_id": record.record_id,
        "created_at": moment and timestamp(moment),
        "failure": record.failure.as_json(),
        "resolution": record.resolution and record.resolution.as_json(),
        "classification": record.classification and record.classification.as_json(),
        "fingerprint": fingerprint_of(record.failure.context).digest,
    }


def _is_state(value: dict[str, Any], path: str) -> bool:
    if STATE_PATH.fullmatch(path) or "learning_records" in value or "story_queue" in value:
        return True
    return "epic_id" in value and {"record_id", "failure", "context"}.isdisjoint(value)


def _epic_state(value: dict[str, Any], path: str) -> EpicState:
    named = STATE_PATH.fullmatch(path)
    queue = value.get("story_queue")
    stories = [_story_id(story) for story in queue] if isinstance(queue, list) else []
    states = {_text(value.get(key)).lower() for key in ("phase", "status", "state")}
    return EpicState(
        epic_id=_text(value.get("epic_id")) or (_text(named[1]) if named else ""),
        stories=[story for story in stories if story],
        done=not states.isdisjoint({"done", "complete", "completed"}),
    )


def _story_id(story: Any) -> str:
    return _text(story.get("story_id", story.get("id")) if isinstance(story, dict) else story)


def _text(value: Any) -> str:
    return one_line(redact(str(value)))[:MAX_LABEL] if isinstance(value, str | int | Decimal) else ""


def _read_list(file: JsonFile, entries: Any, place: Path, found: RecordFile) -> None:
    if not isinstance(entries, list):
        message = "`learning_records` must be a list. No record was read."
        found.lose(Problem(file.line_of(place), message, unread=True))
        return
    for index, entry in enumerate(entries):
        # A bare id points to a record that has its own file.
        if not (isinstance(entry, str) and RECORD_ID.fullmatch(entry)):
            _read_record(file, entry, (*place, index), found)


def _read_record(file: JsonFile, entry: Any, place: Path, found: RecordFile, name: str | None = None) -> None:
    """A bad optional field costs only that field; a bad essential one costs the record."""
    if not isinstance(entry, dict):
        found.lose(
            Problem(file.line_of(place), "A record must be a JSON object. It was not read.", unread=True)
        )
        return
    shaped = _documented_shape(entry, name)
    try:
        found.records.append(FileRecord.model_validate(shaped))
    except ValidationError as invalid:
        # An error inside a list (`files_changed.2`) is an error of the list.
        errors = {tuple(key for key in e["loc"] if isinstance(key, str)): e for e in invalid.errors()}
        lost = not ESSENTIAL.isdisjoint(errors)
        for location, error in errors.items():
            written = _as_written(location, entry)
            cause = "it is missing" if error["type"] == "missing" else _cause(error["msg"])
            outcome = "The record was not read." if lost else "The record was read without it."
            message = f"`{'.'.join(written)}`: {cause}. {outcome}"
            found.problems.append(Problem(file.line_of((*place, *written)), message, unread=True))
            shaped = shaped if lost else _without(shaped, location)
        if lost:
            found.complete = False
        else:
            found.records.append(FileRecord.model_validate(shaped))


def _documented_shape(entry: dict[str, Any], name: str | None) -> dict[str, Any]:
    record_id = entry.get("record_id") or name
    resolution = entry.get("resolution")
    return {
        "record_id": redact(record_id) if isinstance(record_id, str) else record_id,
        "created_at": entry.get("created_at") or entry.get("timestamp") or None,
        "failure": _failure(entry),
        "resolution": ({"action": resolution} if isinstance(resolution, str) else resolution)
        if resolution
        else None,
        "classification": entry.get("classification") or None,
    }


def _failure(entry: dict[str, Any]) -> Any:
    failure = entry.get("failure")
    if failure is None:
        failure = {key: entry[key] for key in ("context", "retry_count") if key in entry}
        if kind := entry.get("type") or entry.get("failure_type"):
            failure["type"] = kind
    if not isinstance(failure, dict) or not isinstance(failure.get("context"), dict):
        return failure
    context = {key: entry[key] for key in ("story_id", "epic_id") if key in entry} | failure["context"]
    # Numbers keep their spelling: story 7.10 is not story 7.1.
    context |= {
        key: str(value)
        for key, value in context.items()
        if key.endswith("_id") and isinstance(value, Decimal)
    }
    return _with_retry_details({**failure, "context": context})


def _with_retry_details(failure: dict[str, Any]) -> dict[str, Any]:
    """The retry handler has its own words for the retry count and the file."""
    context = failure["context"]
    attempts, files = context.get("attempts"), context.get("files_involved")
    number = re.fullmatch(
        r"(\d{1,9})(?:\.0)?", str(len(attempts) if isinstance(attempts, list) else attempts)
    )
    if failure.get("retry_count") is None and number:
        failure["retry_count"] = int(number[1])
    if not context.get("file") and isinstance(files, list) and files and isinstance(files[0], str):
        context["file"] = files[0]
    return failure


def _as_written(location: tuple[str, ...], entry: dict[str, Any]) -> tuple[str, ...]:
    """The field's path in the shape that the file uses."""
    if location[0] != "failure" or entry.get("failure") is not None:
        return location
    return ("failure_type",) if location[1:] == ("type",) and "failure_type" in entry else location[1:]


def _cause(message: str) -> str:
    message = re.sub(r" or instance of \w+|^Value error, ", "", message).replace(
        "valid dictionary", "JSON object"
    )
    return re.sub("^(?:Input|String) should", "it should", message)


def _without(value: dict[str, Any], location: tuple[str, ...]) -> dict[str, Any]:
    first, rest = location[0], location[1:]
    if rest:
        return {**value, first: _without(value[first], rest)}
    return {key: item for key, item in value.items() if key != first}


RECORD_FILE_KEYS = {"record_id", "failure", "failure_type", "learning_records", "story_queue", "epic_id"}
RECORD_FILE_TEXT = re.compile(rf'\s*[{{\[<`/].*?"(?:{"|".join(sorted(RECORD_FILE_KEYS))})"\s*:', re.DOTALL)


def check_records(data: bytes) -> Checked | None:
    if not _holds_records(data):
        return None
    found = read_records(data)
    items = [as_listed(record) for record in found.records]
    return Checked("records", count(len(items), "record"), items, found.problems)


def _holds_records(data: bytes) -> bool:
    try:
        value = JsonFile(data).value
    except UnreadableJson:
        return _looks_like_damaged_records(data)
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and (
        not RECORD_FILE_KEYS.isdisjoint(first) or {"type", "context"} <= set(first)
    )


def _looks_like_damaged_records(data: bytes) -> bool:
    try:
        return RECORD_FILE_TEXT.match(text_of(data)) is not None
    except NotText:
        return False
