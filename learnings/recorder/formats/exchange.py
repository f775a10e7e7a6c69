"""The export: patterns that travel between servers.

An export holds one snapshot for each origin (a repository on some server). Merging keeps each origin's
newest snapshot and never adds two of them, so repeats and order cannot change a count.
"""

from collections.abc import Iterable
from typing import IO, Annotated, Any, Literal
from uuid import UUID

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from core.errors import Refused
from core.text.json_files import JsonFile, UnreadableJson
from core.text.limits import MAX_FILE_BYTES, too_large
from core.text.problems import describe
from core.text.redaction import redact
from learnings.recorder.fingerprint.cutting import cut
from learnings.recorder.fingerprint.digest import digest_of, mask_again
from learnings.recorder.fingerprint.tool_errors import PROTOCOL_ERRORS
from learnings.recorder.formats.schema import Category, Moment

Text = Annotated[str, AfterValidator(lambda text: cut(redact(text)))]
Name = Annotated[str, Field(min_length=1), AfterValidator(lambda text: cut(redact(text), 2000))]


class SharedPattern(BaseModel):
    pattern: Name
    occurrences: int = Field(ge=0, le=2**31 - 1)
    last_seen: Moment
    category: Category | None = None
    category_suggested: bool = False
    preventable: bool | None = None
    prevention_rule: Text | None = None
    named: bool = False
    """False if `pattern` is only the masked error."""
    keys: list[Annotated[str, Field(pattern=r"^(?:v\d{1,3}|name):[0-9a-f]{16}$")]] = []
    """Digests of the fingerprints and names by which it matches patterns elsewhere."""
    fixes: list[Text] = []

    @property
    def is_protocol_error(self) -> bool:
        return not self.named and self.pattern.startswith(PROTOCOL_ERRORS)

    def current_keys(self) -> set[str]:
        """An older server may have masked less, so an unnamed pattern also matches by its masked error."""
        if self.named or not self.keys:
            return set(self.keys)
        return {*self.keys, digest_of(mask_again(self.pattern))}


class Origin(BaseModel):
    id: UUID
    name: Name
    exported_at: Moment
    patterns: list[SharedPattern]

    def precedence(self) -> tuple[Any, ...]:
        """Content settles a tie in time, so that the order of merging cannot."""
        return self.exported_at, self.model_dump_json()


class Export(BaseModel):
    format: Literal["signbook-patterns"]
    version: Literal[1]
    origins: list[Origin]


def export_of(origins: Iterable[Origin]) -> Export:
    newest = {origin.id: origin for origin in sorted(origins, key=Origin.precedence)}
    return Export(format="signbook-patterns", version=1, origins=[newest[key] for key in sorted(newest)])


def merge_exports(exports: Iterable[Export]) -> Export:
    return export_of(origin for export in exports for origin in export.origins)


def read_export(stream: IO[bytes], name: str) -> Export:
    data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Refused(describe(name, None, too_large(len(data))))
    try:
        file = JsonFile(data)
        return Export.model_validate(file.value)
    except UnreadableJson as error:
        raise Refused(describe(name, error.problem.line, error.problem.message)) from error
    except ValidationError as invalid:
        first = invalid.errors()[0]
        message = _explain(first["loc"], first["msg"])
        raise Refused(describe(name, file.line_of(first["loc"]), message)) from invalid


def _explain(location: tuple[str | int, ...], cause: str) -> str:
    if location in ((), ("format",)):
        return 'This is not an export of patterns: it lacks `"format": "signbook-patterns"`.'
    if location == ("version",):
        return "`version` is not 1, the only one that this Signbook reads. Upgrade Signbook."
    return f"`{'.'.join(map(str, location))}`: {cause}."
