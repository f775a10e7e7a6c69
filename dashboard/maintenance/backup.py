"""`signbook backup`: saves every table as of one moment, while others go on writing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.db.models import Model
from django.utils import timezone

from core.accounts.encryption import current_keys
from core.errors import Refused
from core.home import replacing
from core.jobs.kinds import Progress
from dashboard.maintenance import archive, schema

# Whoever has the key of a browser session is signed in, so these are not saved.
LEFT_OUT = {"django_session"}
# Django's atomic() would take SQLite's write lock, and give PostgreSQL a new view for each query.
BEGIN_SNAPSHOT = {"sqlite": "BEGIN DEFERRED", "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"}


def back_up(file: Path, *, with_keys: bool, progress: Progress) -> archive.Manifest:
    """Saves the database as it is, without upgrading it first."""
    try:
        _require_replaceable(file)
        with replacing(file) as draft, closing(archive.BackupWriter(draft)) as writer, _snapshot():
            migrations = schema.applied_migrations()
            schema.require_not_newer(migrations, "The database")
            manifest = archive.Manifest(
                program="signbook",
                format=archive.FORMAT,
                version=version("signbook"),
                created_at=timezone.now(),
                migrations=sorted(migrations),
                tables={},
                keys=archive.Keys(secret=settings.SECRET_KEY, encryption=current_keys())
                if with_keys
                else None,
            )
            for name, model in schema.models_at(migrations).items():
                if name not in LEFT_OUT:
                    progress(name)
                    manifest.tables[name] = _save_table(writer, name, model)
            writer.add_manifest(manifest)
    except OSError as error:
        raise Refused(f"The backup could not be written to {file}: {error.strerror}.") from error
    return manifest


def _require_replaceable(file: Path) -> None:
    if not file.exists() or (file.is_file() and not file.stat().st_size):
        return
    if not file.is_file():
        raise Refused(f"{file} is not a file. Name the file to write.")
    try:
        archive.BackupReader(file).close()
    except Refused as error:
        raise Refused(
            f"{file} exists and is not a backup, so it is left alone. Name another file."
        ) from error


def _save_table(writer: archive.BackupWriter, name: str, model: type[Model]) -> archive.SavedTable:
    columns = [field.attname for field in model._meta.local_concrete_fields]
    rows = model._base_manager.order_by("pk").values_list(*columns).iterator(chunk_size=500)
    return writer.add_table(name, columns, rows)


@contextmanager
def _snapshot() -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute(BEGIN_SNAPSHOT[connection.vendor])
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")
