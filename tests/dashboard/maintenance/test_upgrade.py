import sqlite3
from contextlib import closing

import pytest
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from core.accounts.models import User
from core.errors import Refused
from dashboard.maintenance import schema
from dashboard.maintenance.restore import restore_backup
from dashboard.maintenance.upgrade import upgrade


def test_an_upgrade_first_keeps_a_copy_that_can_be_put_back(own_folder, install_next_release):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite is copied.")
    User.objects.create(username="before")
    upgrade()
    assert not (own_folder / "backups").exists()
    before = schema.applied_migrations()
    install_next_release()
    upgrade()
    assert schema.applied_migrations() - before == {("jobs", "9000_attempts")}
    (copy,) = (own_folder / "backups").iterdir()
    with closing(sqlite3.connect(copy)) as kept:
        assert set(kept.execute("SELECT app, name FROM django_migrations")) == before

    User.objects.create(username="after")
    restore_backup(copy, overwrite=True, progress=print)
    assert list(User.objects.values_list("username", flat=True)) == ["before"]


@pytest.mark.parametrize("app", ["jobs", "a_later_app"])
def test_an_older_program_refuses_a_newer_database(db, app):
    MigrationRecorder(connection).record_applied(app, "9999_later")
    with pytest.raises(Refused, match=f"newer Signbook.*{app}.9999_later"):
        upgrade()


def test_only_a_database_with_exactly_the_migrations_on_disk_is_current():
    known = schema.known_migrations()
    assert schema.is_current(known)
    assert not schema.is_current(known - {max(known)})
    assert not schema.is_current(known | {("jobs", "9000_later")})
