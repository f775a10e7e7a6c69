"""The objects inside ClaudeStep's JSON files, read so that a bad value loses only that value."""

from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from core.text.json_files import JsonFile, Path
from core.text.problems import Problem
from core.text.redaction import redact, redact_all


def _in_utc(moment: datetime) -> datetime:
    """ClaudeStep wrote UTC with no zone."""
    if not 1970 < moment.year < 9000:
        raise ValueError("the year is out of range")
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


# Models, types and logins repeat thousands of times in one sync.
_redact_name = lru_cache(maxsize=1024)(redact)


def _as_name(value: Any) -> Any:
    return _redact_name(value.strip()) if isinstance(value, str) else value


def _as_text(value: Any) -> Any:
    return redact(value) if isinstance(value, str) else value


Moment = Annotated[datetime, AfterValidator(_in_utc)]
Name = Annotated[str, Field(max_length=255), BeforeValidator(_as_name)]
Text = Annotated[str, BeforeValidator(_as_text)]
Number = Annotated[int, Field(ge=0, lt=2**31)]
RunId = Annotated[int, Field(ge=0, lt=2**63)]
Tokens = Annotated[int, Field(ge=0, le=10**12)]
Dollars = Annotated[Decimal, Field(ge=0, le=10**6)]
Seconds = Annotated[float, Field(ge=0, le=10**9)]


class JsonEntry(BaseModel):
    """A field with no default identifies the entry, which cannot be read without it."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    noun: ClassVar[str]
    expected: ClassVar[frozenset[str]] = frozenset()
    """Fields that the format requires, but that Signbook can do without."""
    nullable: ClassVar[frozenset[str]] = frozenset()
    """Fields for which null is a value. In any other, it stands for a missing field."""

    @property
    def unknown_fields(self) -> dict[str, Any]:
        return redact_all(self.model_extra) if self.model_extra else {}

    def as_json(self) -> dict[str, Any]:
        return self.unknown_fields | {name: getattr(self, name) for name in type(self).model_fields}


class OperationEntry(JsonEntry):
    noun = "operation"
    expected = frozenset({"type", "model", "cost_usd", "created_at", "workflow_run_id"})
    nullable = frozenset({"cost_usd"})

    type: Name = ""
    model: Name = ""
    cost_usd: Dollars | None = None
    created_at: Moment | None = None
    workflow_run_id: RunId = 0
    tokens_input: Tokens = 0
    tokens_output: Tokens = 0
    tokens_cache_read: Tokens = 0
    tokens_cache_write: Tokens = 0
    duration_seconds: Seconds = 0


E = TypeVar("E", bound=JsonEntry)


class EntryReader:
    def __init__(self, file: JsonFile) -> None:
        self.file = file
        self.problems = file.problems

    def report(self, path: Path, message: str, *, unread: bool = False) -> None:
        self.problems.append(Problem(self.file.line_of(path), message, unread))

    def entry(self, kind: type[E], raw: Any, path: Path) -> E | None:
        if not isinstance(raw, dict):
            self.report(path, f"This {kind.noun} is not an object, and was left out.", unread=True)
            return None
        given = raw
        if None in raw.values():
            given = {key: value for key, value in raw.items() if value is not None or key in kind.nullable}
        try:
            entry: E | None = kind.model_validate(given)
        except ValidationError as error:
            entry = self._without_bad_fields(kind, given, path, error)
        if entry and not given.keys() >= kind.expected:
            names = ", ".join(f"`{name}`" for name in sorted(kind.expected - given.keys()))
            self.report(path, f"This {kind.noun} has no {names}. The rest of it was read.")
        return entry

    def entries(self, kind: type[E], items: list[Any], path: Path) -> list[tuple[Path, E]]:
        return [
            (place, entry)
            for index, raw in enumerate(items)
            if (entry := self.entry(kind, raw, place := (*path, index)))
        ]

    def _without_bad_fields(
        self, kind: type[E], given: dict[str, Any], path: Path, error: ValidationError
    ) -> E | None:
        faults = {str(fault["loc"][0]): fault["msg"] for fault in error.errors() if fault["loc"]}
        if not faults:
            self.report(path, f"This {kind.noun} has a key that is not text, and was left out.", unread=True)
            return None
        fatal = any(kind.model_fields[name].is_required() for name in faults)
        outcome = f"The {kind.noun} was left out." if fatal else f"The rest of the {kind.noun} was read."
        for name, cause in faults.items():
            fault = _describe_fault(given[name], cause) if name in given else "is missing"
            self.report((*path, name), f"`{name}` {fault}. {outcome}", unread=True)
        return None if fatal else kind.model_validate({key: given[key] for key in given.keys() - faults})


def _describe_fault(value: Any, cause: str) -> str:
    cause = cause.removeprefix("Value error, ").replace("Input should", "it should").split(", ")[0]
    return f"is `{redact(str(value))[:40]}`, but {cause[0].lower()}{cause[1:]}"
