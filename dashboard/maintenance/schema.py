"""Which migrations a database or a backup has, and what its tables therefore look like."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from pkgutil import iter_modules

from django.apps import apps
from django.conf import settings
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from filelock import FileLock

from core.errors import Refused
from core.home import require_writable

Migration = tuple[str, str]

# An extra installs these, so a database may have their tables while this process lacks the apps.
OPTIONAL_APPS = {"account", "socialaccount"}
ADVISORY_LOCK = int.from_bytes(b"signbook")


def applied_migrations() -> set[Migration]:
    return set(MigrationRecorder(connection).applied_migrations())


def known_migrations() -> set[Migration]:
    return set(MigrationLoader(None).graph.nodes)


def is_current(applied: set[Migration]) -> bool:
    """Whether exactly these are on disk. It goes by the files' names, since importing them all is slow."""
    on_disk = set()
    for app in apps.get_app_configs():
        package, _ = MigrationLoader.migrations_module(app.label)
        if package and (found := find_spec(package)):
            files = iter_modules(found.submodule_search_locations or [])
            on_disk |= {(app.label, file.name) for file in files}
    return applied == on_disk


def require_not_newer(migrations: Iterable[Migration], what: str) -> None:
    on_disk = MigrationLoader(None).disk_migrations
    known = {*on_disk, *(squashed for migration in on_disk.values() for squashed in migration.replaces)}
    absent_extras = OPTIONAL_APPS - {app for app, _ in known}
    if unknown := sorted(key for key in migrations if key not in known and key[0] not in absent_extras):
        raise Refused(
            f"{what} comes from a newer Signbook: this one lacks the migration {'.'.join(unknown[0])}. "
            "Upgrade Signbook, or restore a backup that this version made."
        )


def models_at(migrations: Iterable[Migration]) -> dict[str, type[Model]]:
    """The models as they were after these migrations, by table."""
    loader = MigrationLoader(None)
    state = loader.project_state(sorted(set(migrations) & set(loader.graph.nodes)))
    models = state.apps.get_models(include_auto_created=True)
    return {model._meta.db_table: model for model in models if model._meta.managed and not model._meta.proxy}


def create_tables(migrations: set[Migration]) -> dict[str, type[Model]]:
    """Gives an empty database the tables that these migrations would, many times faster than running them."""
    executor, models = MigrationExecutor(connection), models_at(migrations)
    executor.recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in models.values():
            if not model._meta.auto_created:
                editor.create_model(model)
        for key in sorted(migrations):
            executor.record_migration(executor.loader.disk_migrations[key])
    return models


@contextmanager
def schema_lock() -> Iterator[None]:
    """Lets one process at a time change the schema. Those that share PostgreSQL may share no disk."""
    if connection.vendor == "sqlite":
        lock = settings.DATA_FOLDER / "migrate.lock"
        require_writable(settings.DATA_FOLDER, Path(connection.settings_dict["NAME"]), lock)
        with FileLock(lock):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [ADVISORY_LOCK])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [ADVISORY_LOCK])
