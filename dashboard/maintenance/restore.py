"""Loads a backup from either kind of database and any earlier version. It happens wholly or not at all."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, DataError, IntegrityError, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Field, Model
from django.utils import timezone

from core.accounts.actors import COMMAND_LINE
from core.accounts.audit import audit
from core.accounts.encryption import adopt_credentials, unreadable_credentials
from core.batching import batched
from core.errors import Refused
from core.home import write_privately
from core.inserting import insert_raw
from core.jobs.kinds import Progress
from core.text.decoding import storable
from core.text.hidden import one_line
from dashboard.maintenance import archive, schema
from dashboard.maintenance.upgrade import keep_copy, migrate
from learnings.agents.cost.services import recost_outdated
from learnings.recorder.patterns.regrouping import regroup_outdated

# An installation that has only been started has rows in these.
BOOKKEEPING = ("django_", "auth_permission", "jobs_")
ROWS_AT_ONCE = 500
SQLITE_SIGNATURE = b"SQLite format 3\0"


@dataclass
class Restored:
    replaced_copy: Path | None
    """Where the SQLite database that was overwritten is kept."""
    unreadable_credentials: list[str]


def restore_backup(file: Path, *, overwrite: bool, progress: Progress) -> Restored:
    with schema.schema_lock():
        if _is_sqlite(file):
            with closing(_open_copy(file)) as copy:
                replaced_copy = _allow_overwrite(overwrite)
                _put_back(copy)
            migrate()
        else:
            with closing(archive.BackupReader(file)) as reader:
                schema.require_not_newer(reader.manifest.migrations, str(file))
                replaced_copy = _allow_overwrite(overwrite)
                _replace_everything(reader, progress)
        regroup_outdated(progress)
        recost_outdated(progress)
    audit(COMMAND_LINE, "backup restored", file.name)
    return Restored(replaced_copy, unreadable_credentials())


def _is_sqlite(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(SQLITE_SIGNATURE)) == SQLITE_SIGNATURE


def _open_copy(file: Path) -> sqlite3.Connection:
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


def _put_back(copy: sqlite3.Connection) -> None:
    connection.ensure_connection()
    with connection.wrap_database_errors:
        copy.backup(connection.connection)


def _allow_overwrite(overwrite: bool) -> Path | None:
    """Refuses to replace data unless asked to. Returns the copy that is kept of a SQLite database."""
    if not any(_has_rows(table) for table in _own_tables() if not table.startswith(BOOKKEEPING)):
        return None
    if not overwrite:
        raise Refused(
            f"The database {connection.settings_dict['NAME']} already holds data. "
            "To replace all of it, stop Signbook and add --overwrite."
        )
    if connection.vendor == "sqlite":
        return keep_copy("before-restore", f"{timezone.now():%Y%m%d-%H%M%S}")
    return None


def _replace_everything(reader: archive.BackupReader, progress: Progress) -> None:
    """Builds the schema that the backup had, fills it, and upgrades it as any database is upgraded."""
    manifest = reader.manifest
    # SQLite changes a schema inside a transaction only if its checks were turned off outside it.
    with connection.constraint_checks_disabled(), transaction.atomic():
        progress("Creating the tables")
        _drop(_own_tables())
        models = schema.create_tables(set(manifest.migrations) & schema.known_migrations())
        _check_references("DEFERRED")
        for name in manifest.tables:
            progress(name)
            _load_table(reader, name, models.get(name))
        _check_and_reset_sequences(reader.file, list(models.values()))
        _check_references("IMMEDIATE")  # PostgreSQL alters no table that has checks pending.
        progress("Upgrading")
        migrate()
        if manifest.keys:
            adopt_credentials(manifest.keys.encryption)
    if manifest.keys and settings.SECRET_KEY_FILE:
        write_privately(settings.SECRET_KEY_FILE, manifest.keys.secret + "\n")


def _own_tables() -> list[str]:
    """Those of a newer version too, but none that merely shares the database."""
    apps = {"django", *(app for app, _ in schema.applied_migrations() | schema.known_migrations())}
    prefixes = tuple(f"{app}_" for app in apps)
    return [table for table in connection.introspection.table_names() if table.startswith(prefixes)]


def _has_rows(table: str) -> bool:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 FROM {connection.ops.quote_name(table)} LIMIT 1")
        return cursor.fetchone() is not None


def _drop(tables: list[str]) -> None:
    with connection.schema_editor() as editor:
        for table in tables:
            editor.execute(editor.sql_delete_table % {"table": editor.quote_name(table)})


def _check_references(when: Literal["DEFERRED", "IMMEDIATE"]) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SET CONSTRAINTS ALL {when}")


def _load_table(reader: archive.BackupReader, name: str, model: type[Model] | None) -> None:
    table = reader.manifest.tables[name]
    if model is None and not table.rows:
        return
    known = {field.attname: field for field in model._meta.local_concrete_fields} if model else {}
    if model is None or set(table.columns) != set(known):
        raise Refused(
            f"{reader.file} has a table {name} that does not fit this installation. "
            "Restore it with the extras and sign-in settings that it was made with."
        )
    fields = [known[column] for column in table.columns]
    columns = [str(field.column) for field in fields]
    # `connection` is a proxy, too slow to use for each value.
    prepare = partial(_for_database, connections[DEFAULT_DB_ALIAS])
    try:
        for batch in batched(reader.rows(name), ROWS_AT_ONCE):
            # Not bulk_create, which would stamp `auto_now` columns afresh.
            insert_raw(model, columns, [list(map(prepare, fields, row)) for row in batch])
    except (DataError, IntegrityError, ValidationError, TypeError, ValueError, OverflowError) as error:
        raise Refused(
            f"{reader.file}, table {name}: a row does not fit, so nothing changed: {one_line(str(error))}"
        ) from error


def _for_database(database: BaseDatabaseWrapper, field: "Field[Any, Any]", value: Any) -> Any:
    fit = value if database.vendor == "sqlite" else _without_nul(value)
    return field.get_db_prep_save(field.to_python(fit), database)


def _without_nul(value: Any) -> Any:
    """SQLite stores NUL and half surrogate pairs; PostgreSQL does not."""
    if isinstance(value, dict):
        return {storable(key): _without_nul(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_nul(item) for item in value]
    return storable(value) if isinstance(value, str) else value


def _check_and_reset_sequences(file: Path, models: list[type[Model]]) -> None:
    try:
        connection.check_constraints()
    except IntegrityError as error:
        raise Refused(f"{file} refers to a row that it lacks: {one_line(str(error))}") from error
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
