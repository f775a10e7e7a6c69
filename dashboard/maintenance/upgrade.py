"""Brings the database up to this version at the start of every command, keeping a copy of a SQLite one."""

import sqlite3
from contextlib import closing
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from core.errors import Refused
from core.home import replacing
from core.terminal import warn
from dashboard.maintenance import schema
from learnings.agents.cost.services import recost_outdated
from learnings.recorder.patterns.regrouping import regroup_outdated

COPIES_KEPT = 3


def keep_copy(occasion: str, label: str) -> Path:
    """Copies the SQLite database page for page, which any version can restore. Old copies are deleted."""
    folder = Path(settings.DATA_FOLDER, "backups")
    file = folder / f"{occasion}-{label}.sqlite3"
    connection.ensure_connection()
    try:
        folder.mkdir(exist_ok=True)
        with replacing(file) as draft, closing(sqlite3.connect(draft)) as copy:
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


def upgrade() -> None:
    with schema.schema_lock():
        if not schema.is_current(applied := schema.applied_migrations()):
            _upgrade_tables(applied)
        regroup_outdated(warn)
        recost_outdated(warn)


def _upgrade_tables(applied: set[schema.Migration]) -> None:
    schema.require_not_newer(applied, f"The database {connection.settings_dict['NAME']}")
    if schema.known_migrations() <= applied:
        return
    if not applied:
        schema.create_tables(schema.known_migrations())
    elif connection.vendor == "sqlite":
        # Named by its state, so that an upgrade which fails at every start keeps the first copy.
        copy = keep_copy("before-upgrade", f"{len(applied):04}")
        warn(f"Upgrading the database. It is kept as it was in {copy}")
    migrate()


def migrate() -> None:
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
