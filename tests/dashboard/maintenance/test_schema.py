"""A first start and a restore make tables straight from the models, so migrations must leave nothing else."""

import sqlite3
from contextlib import closing

import pytest


@pytest.fixture
def started(installation):
    del installation.env["SIGNBOOK_DATABASE_URL"]
    installation.run("repo", "list")
    return installation.home / "signbook.sqlite3"


def contents(file):
    """Each table's columns and number of rows, and each index, view and trigger."""
    with closing(sqlite3.connect(file)) as database:
        found = {}
        for kind, name, sql in database.execute("SELECT type, name, sql FROM sqlite_schema").fetchall():
            if kind != "table":
                found[name] = sql
            elif name != "sqlite_sequence":
                # A column that a migration added comes last.
                columns = sorted(sql.partition("(")[2].removesuffix(")").split(", "))
                found[name] = columns, database.execute(f'SELECT count(*) FROM "{name}"').fetchone()
        return found


def test_a_first_start_makes_what_the_migrations_would(started, migrated_sqlite):
    assert contents(started) == contents(migrated_sqlite)
