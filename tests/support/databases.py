"""The databases of tests. Migrating takes seconds, so on SQLite it is done once and the file is copied."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from filelock import FileLock

from tests.support.services import empty_database

CHECKOUT = Path(__file__).parents[2]
POSTGRESQL_URL = os.environ.get("SIGNBOOK_TEST_DATABASE_URL")
# A test that has one of these, itself or through another fixture, touches a database.
DATABASE_FIXTURES = {
    "db",
    "transactional_db",
    "live_server",
    "django_db_setup",
    "database_url",
    "make_machine",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Lets `-m database` choose the tests that scripts/test-postgresql runs."""
    for item in items:
        if DATABASE_FIXTURES.intersection(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("database")


def migrations_digest():
    migrations = MigrationLoader(None).disk_migrations.values()
    files = sorted(Path(sys.modules[migration.__module__].__file__) for migration in migrations)
    return hashlib.sha256(b"".join(file.read_bytes() for file in [*files, CHECKOUT / "uv.lock"])).hexdigest()


@pytest.fixture(scope="session")
def migrated_sqlite(pytestconfig):
    """Kept in pytest's cache, for every worker and every run, until a migration or a dependency changes."""
    folder = pytestconfig.cache.mkdir("databases")
    file = folder / f"{migrations_digest()}.sqlite3"
    with FileLock(folder / "lock"):
        if not file.exists():
            with tempfile.TemporaryDirectory(dir=folder) as home:
                migrate = [sys.executable, CHECKOUT / "manage.py", "migrate", "--skip-checks"]
                subprocess.run(migrate, env={"SIGNBOOK_HOME": home}, check=True)
                Path(home, "signbook.sqlite3").rename(file)
    return file


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings, request):
    """Puts a migrated copy where Django is about to look for its test database."""
    if not POSTGRESQL_URL:
        shutil.copy(request.getfixturevalue("migrated_sqlite"), connection.settings_dict["TEST"]["NAME"])


@pytest.fixture(scope="session")
def django_db_keepdb():
    return not POSTGRESQL_URL


@pytest.fixture
def database_url(request, tmp_path):
    """An unused database, for `signbook` processes."""
    if POSTGRESQL_URL:
        with empty_database(POSTGRESQL_URL) as url:
            yield url
    else:
        file = shutil.copy(request.getfixturevalue("migrated_sqlite"), tmp_path / "database.sqlite3")
        yield f"sqlite:///{file}"
