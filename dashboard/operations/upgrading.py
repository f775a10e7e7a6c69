"""Brings the database up to this version, at the start of every command."""

from django.core.management import call_command
from django.db import connection

from core.terminal import warn
from dashboard.operations import schema
from dashboard.operations.sqlite_copies import keep_copy
from learnings.agents.cost.services import recost_outdated
from learnings.recorder.regrouping import regroup_outdated


def upgrade() -> None:
    with schema.schema_lock():
        applied = schema.applied_migrations()
        schema.require_not_newer(applied, f"The database {connection.settings_dict['NAME']}")
        if not schema.known_migrations() <= applied:
            if applied and connection.vendor == "sqlite":
                # Named by its state, so that an upgrade which fails at every start keeps the first copy.
                copy = keep_copy("before-upgrade", f"{len(applied):04}")
                warn(f"Upgrading the database. It is kept as it was in {copy}")
            migrate()
        regroup_outdated(warn)
        recost_outdated(warn)


def migrate() -> None:
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
