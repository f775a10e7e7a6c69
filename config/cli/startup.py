"""Gets Django and the database ready for a command."""

import atexit
import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection, connections

from core.errors import Refused
from core.text.hidden import one_line


def load_django() -> None:
    """Sets Django up, without opening or upgrading the database."""
    # Not setdefault: a shell set up for another Django project must not redirect this command.
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    # At exit it would walk every object again, for a quarter of a short command's time.
    atexit.register(gc.freeze)
    gc.disable()  # Importing makes many objects and hardly any garbage.
    try:
        django.setup()
    except ImproperlyConfigured as error:
        raise Refused(str(error)) from error
    finally:
        gc.freeze()
        gc.enable()
    # Frozen objects are never finalised, and SQLite moves its log into the database file on closing.
    atexit.register(connections.close_all)


def start_django() -> None:
    load_django()
    from dashboard.maintenance.upgrade import upgrade

    with database_errors_explained():
        upgrade()


@contextmanager
def database_errors_explained() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        name = connection.settings_dict["NAME"]
        raise Refused(f"The database {name} cannot be used: {one_line(str(error))}") from error
