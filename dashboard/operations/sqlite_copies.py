"""Page-for-page copies of the SQLite database. Any version can put one back, whatever made it."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.db import connection

from core.errors import Refused
from dashboard.operations import schema
from dashboard.operations.drafts import drafted

COPIES_KEPT = 3
SIGNATURE = b"SQLite format 3\0"


def keep_copy(occasion: str, label: str) -> Path:
    folder = Path(settings.DATA_FOLDER, "backups")
    file = folder / f"{occasion}-{label}.sqlite3"
    connection.ensure_connection()
    try:
        folder.mkdir(exist_ok=True)
        with drafted(file) as draft, closing(sqlite3.connect(draft)) as copy:
            connection.connection.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")
    except (OSError, sqlite3.Error) as error:
        raise Refused(
            f"The database could not be copied to {file}, so it was not changed: {error}"
        ) from error
    copies = sorted(folder.glob(f"{occasion}-*.sqlite3"), key=lambda kept: kept.stat().st_mtime)
    for old in copies[:-COPIES_KEPT]:
        old.unlink()
    return file


def is_sqlite(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(SIGNATURE)) == SIGNATURE


def open_copy(file: Path) -> sqlite3.Connection:
    if connection.vendor != "sqlite":
        raise Refused(f"{file} is a SQLite database. To move it to PostgreSQL, use `signbook backup` first.")
    if file.samefile(connection.settings_dict["NAME"]):
        raise Refused(f"{file} is the database in use.")
    copy = sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", uri=True)
    try:
        migrations = copy.execute("SELECT app, name FROM django_migrations").fetchall()
        (verdict,) = copy.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        raise Refused(f"{file} is damaged, or is not Signbook's database: {error}") from error
    if verdict != "ok":
        raise Refused(f"{file} is damaged: {verdict}")
    schema.require_not_newer(migrations, str(file))
    return copy


def put_back(copy: sqlite3.Connection) -> None:
    connection.ensure_connection()
    with connection.wrap_database_errors:
        copy.backup(connection.connection)
