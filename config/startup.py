"""Gets Django and the database ready for a command."""

import os

import django
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from core.errors import Refused


def start_django() -> None:
    # Not setdefault: a shell set up for another Django project must not redirect this command.
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    try:
        django.setup()
        migrate()
    except ImproperlyConfigured as error:
        raise Refused(str(error)) from error
    except DatabaseError as error:
        raise Refused(f"The database {connection.settings_dict['NAME']} cannot be used: {error}") from error


def migrate() -> None:
    with FileLock(settings.DATA_FOLDER / "migrate.lock"):
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
