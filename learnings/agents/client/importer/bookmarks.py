"""Remembers how far each file was read for a destination, in a small database in the data folder."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from core.errors import Refused
from core.home import create_data_folder, data_folder
from learnings.agents.client.readers.files import Cursor

FILE_NAME = "transcript-cursors.sqlite3"
SCHEMA = """CREATE TABLE IF NOT EXISTS cursors (
    scope TEXT, path BLOB, cursor BLOB, receipts TEXT, PRIMARY KEY (scope, path)
)"""


@dataclass(frozen=True)
class Bookmark:
    cursor: Cursor
    receipts: frozenset[str]
    """For the last uploads from the file. A server that lost them, as by a restore, needs it read again."""


class Bookmarks:
    """Losing these costs only time, since importing a file again changes nothing."""

    def __init__(self, scope: str) -> None:
        self.scope = scope

    def load(self, paths: Iterable[Path]) -> dict[Path, Bookmark]:
        if not (data_folder() / FILE_NAME).exists():
            return {}
        found = {}
        query = "SELECT cursor, receipts FROM cursors WHERE scope = ? AND path = ?"
        with self._database() as database:
            for path in paths:
                for cursor, receipts in database.execute(query, (self.scope, _key(path))):
                    try:
                        found[path] = Bookmark(
                            msgspec.json.decode(cursor, type=Cursor), frozenset(receipts.split())
                        )
                    except msgspec.DecodeError:
                        continue  # Another version wrote it.
        return found

    def save(self, bookmarks: dict[Path, Bookmark]) -> None:
        rows = [
            (self.scope, _key(path), msgspec.json.encode(mark.cursor), " ".join(mark.receipts))
            for path, mark in bookmarks.items()
        ]
        with self._database() as database:
            database.executemany("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?)", rows)

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        file = create_data_folder() / FILE_NAME
        try:
            file.touch(mode=0o600)
            with closing(sqlite3.connect(file, timeout=30)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute(SCHEMA)
                yield database
        except (sqlite3.Error, OSError) as error:
            raise Refused(
                f"{file} cannot be used: {error}. It only saves time, and can be deleted."
            ) from error


def _key(path: Path) -> bytes:
    return os.fsencode(path.absolute())
