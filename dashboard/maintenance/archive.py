"""The backup file: a zip of `manifest.json`, and a file for each table with a JSON list on each line."""

import base64
import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from core.errors import Refused

FORMAT = 1
MANIFEST = "manifest.json"
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class SavedTable(BaseModel):
    columns: list[str]
    rows: int


class Keys(BaseModel):
    secret: str
    encryption: list[str]


class Stamp(BaseModel):
    """The keys that the manifest of every format has, past and future."""

    program: Literal["signbook"]
    format: int


class Manifest(Stamp):
    version: str
    created_at: datetime
    migrations: list[tuple[str, str]]
    tables: dict[str, SavedTable]
    keys: Keys | None = None


class BackupWriter:
    def __init__(self, file: Path) -> None:
        self.zip = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)

    def add_table(self, name: str, columns: list[str], rows: Iterable[Sequence[Any]]) -> SavedTable:
        table, encoder = SavedTable(columns=columns, rows=0), json.JSONEncoder(default=_as_text)
        with self.zip.open(_member(name), "w", force_zip64=True) as stream:
            for row in rows:
                stream.write(encoder.encode(row).encode() + b"\n")
                table.rows += 1
        return table

    def add_manifest(self, manifest: Manifest) -> None:
        self.zip.writestr(MANIFEST, manifest.model_dump_json(indent=1))

    def close(self) -> None:
        self.zip.close()


class BackupReader:
    def __init__(self, file: Path) -> None:
        self.file = file
        with self._damage_refused("is not a Signbook backup, or is cut off"):
            self.zip = zipfile.ZipFile(file)
            text = self.zip.read(MANIFEST)
            if Stamp.model_validate_json(text).format > FORMAT:
                raise Refused(f"{file} was made by a newer Signbook. Upgrade Signbook to restore it.")
            self.manifest = Manifest.model_validate_json(text)

    def rows(self, name: str) -> Iterator[list[Any]]:
        table, seen = self.manifest.tables[name], 0
        with self._damage_refused(f"is damaged in the table {name}"), self.zip.open(_member(name)) as stream:
            for seen, line in enumerate(stream, start=1):
                row = json.loads(line)
                if not isinstance(row, list) or len(row) != len(table.columns):
                    raise ValueError(f"row {seen} does not fit its columns")
                yield row
            if seen != table.rows:
                raise ValueError(f"it has {seen} of {table.rows} rows")

    def close(self) -> None:
        self.zip.close()

    @contextmanager
    def _damage_refused(self, verdict: str) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            # pydantic's message quotes the input, which may hold the keys.
            cause = "its manifest cannot be read" if isinstance(error, ValidationError) else error
            raise Refused(f"{self.file} {verdict} ({cause}).") from error


def _member(table: str) -> str:
    return f"tables/{table}.jsonl"


def _as_text(value: object) -> str:
    """Returns a value as text that a field's `to_python` reads back. Django's encoder drops microseconds."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    return str(value)
