"""The learning record. Validating one also redacts it and cuts its logs, so no caller can forget to."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from core.text.hidden import one_line
from core.text.limits import MAX_NESTING
from core.text.redaction import redact_all
from learnings.privacy import records
from learnings.recorder.fingerprint.cutting import cut

FailureType = Literal["test", "review", "build", "implementation"]
Category = Literal["syntax", "logic", "architecture", "integration", "environment"]
FAILURE_TYPES: tuple[str, ...] = get_args(FailureType)
CATEGORIES: tuple[str, ...] = get_args(Category)

RECORD_ID = re.compile(r"lr-(\d{4}-\d\d-\d\d)-(\d{3,15})", re.ASCII)
MAX_LABEL = 200
MAX_NAME = 300


def _choice(value: Any) -> Any:
    return (value.strip().lower() or None) if isinstance(value, str) else value


def _label(value: Any) -> Any:
    """Agents write `"story_id": 7` as often as `"7"`."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    return one_line(value) if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 3000:
        raise ValueError("the year must lie between 1970 and 2999")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _require_shallow(value: Any, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"values are nested more than {MAX_NESTING} levels deep (SIGNBOOK_MAX_NESTING)")
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _require_shallow(item, depth + 1)


def _cut_all(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cut_all(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_cut_all(item) for item in value]
    return cut(value) if isinstance(value, str) else value


Label = Annotated[str, Field(max_length=MAX_LABEL), BeforeValidator(_label)]
Moment = Annotated[datetime, AfterValidator(_in_utc)]


class Part(BaseModel):
    """Keys that the format does not know are kept. Nulls are dropped: the schema allows none."""

    model_config = ConfigDict(extra="allow")

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


class Section(Part):
    """One of a record's three sections. Its text is made fit to store on the way in."""

    @model_validator(mode="before")
    @classmethod
    def _fit_to_store(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        plain = {key: value.as_json() if isinstance(value, Part) else value for key, value in data.items()}
        _require_shallow(plain)
        return _cut_all(redact_all(cls._kept(plain)))

    @classmethod
    def _kept(cls, data: dict[str, Any]) -> dict[str, Any]:
        """A committed file or a reviewer's form keeps all its words."""
        return data


class Reported(Section):
    """What an agent or a script sends. Of its commands and logs, only what is known to be safe is kept."""

    @classmethod
    def _kept(cls, data: dict[str, Any]) -> dict[str, Any]:
        return records.redacted(data)


class Context(Part):
    file: str | None = None
    line: int | None = None
    error: str | None = None
    phase: Label | None = None
    story_id: Label | None = None
    chunk_id: Label | None = None
    stack_trace: str | None = None
    epic_id: Label | None = None
    session_id: Label | None = None
    command: str | None = None


class Failure(Section):
    type: Annotated[FailureType, BeforeValidator(_choice)]
    context: Context
    retry_count: int | None = None


class Resolution(Section):
    action: str | None = None
    success: bool | None = None
    files_changed: Annotated[list[str] | None, BeforeValidator(_as_list)] = None
    resolved_at: Moment | None = None


class Classification(Section):
    category: Annotated[Category | None, BeforeValidator(_choice)] = None
    pattern: Annotated[str, Field(max_length=MAX_NAME)] | None = None
    preventable: bool | None = None
    prevention_rule: str | None = None


class ReportedFailure(Failure, Reported):
    pass


class ReportedResolution(Resolution, Reported):
    pass


class ReportedClassification(Classification, Reported):
    pass


class FileRecord(BaseModel):
    """A record as a file states it. Two of the three shapes have no time, and one may have no id."""

    record_id: Label | None = None
    created_at: Moment | None = None
    failure: Failure
    resolution: Resolution | None = None
    classification: Classification | None = None

    def best_time(self) -> datetime | None:
        """The stated time, or else the start of the day that the id names."""
        if self.created_at:
            return self.created_at
        match = RECORD_ID.fullmatch(self.record_id or "")
        try:
            return _in_utc(datetime.fromisoformat(match[1])) if match else None
        except ValueError:
            return None


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def epic_of(context: Context, state_epic: str = "") -> str:
    """The context's own epic, else the state file's, else the story's prefix (`7` from `7-1-sign-in`)."""
    prefix = re.match(r"(\d+)[-.]\d|(.+)[-.]\d+$", context.story_id or "")
    return context.epic_id or state_epic or (prefix[1] or prefix[2] if prefix else "")
