"""The demo's data. Building it takes many seconds, so one worker does, and tests load copies of its rows."""

import os
import pickle

import pytest
from django.apps import apps
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.models import ContentType
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.test import override_settings
from filelock import FileLock

from core.inserting import insert_raw
from dashboard.demo.build import build_demo


def _models():
    """Django fills in content types and permissions by itself."""
    every = apps.get_models(include_auto_created=True)
    return [model for model in every if not model._meta.proxy and model not in (ContentType, Permission)]


def _build_rows(folder):
    with override_settings(DATA_FOLDER=folder, MIRRORS_FOLDER=folder / "mirrors"), transaction.atomic():
        build_demo()
        rows = {model._meta.db_table: list(model._base_manager.values_list()) for model in _models()}
        transaction.set_rollback(True)
    return rows


def _for_the_driver(model, rows):
    fields, database = model._meta.concrete_fields, connections[DEFAULT_DB_ALIAS]
    return [
        [field.get_db_prep_save(value, database) for field, value in zip(fields, row, strict=True)]
        for row in rows[model._meta.db_table]
    ]


@transaction.atomic
def _load_rows(rows):
    """With plain SQL, so that no signal is sent and no timestamp is renewed."""
    models = _models()
    with connection.cursor() as cursor:
        for model in models:
            table, fields = model._meta.db_table, model._meta.concrete_fields
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
            insert_raw(model, [field.column for field in fields], rows[table])
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
        if connection.vendor == "postgresql":
            # It cannot see these rows by itself until they are committed, and would plan for empty tables.
            cursor.execute("ANALYZE")


@pytest.fixture(scope="session")
def load_demo(django_db_setup, django_db_blocker, tmp_path_factory):
    """Call it to fill the test's database. The demo's git repositories are shared, so do not push to them."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "demo"
    folder.mkdir(exist_ok=True)
    file = folder / "rows.pickle"
    with FileLock(folder / "lock"), django_db_blocker.unblock():
        if not file.exists():
            file.write_bytes(pickle.dumps(_build_rows(folder)))
    built = pickle.loads(file.read_bytes())
    rows = {model._meta.db_table: _for_the_driver(model, built) for model in _models()}
    return lambda: _load_rows(rows)
