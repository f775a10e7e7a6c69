"""Lets the tests that start from the same synced repositories pay for them once in each worker."""

import shutil
import tempfile
from copy import deepcopy
from functools import wraps
from pathlib import Path

from django.conf import settings
from django.db import connection

REMOTES_FOLDER = settings.DATA_FOLDER / "remotes"
GIT_FOLDERS = (REMOTES_FOLDER, settings.MIRRORS_FOLDER)
"""The same in every test, since rows and mirrors hold these paths."""
KEPT_FOLDER = settings.DATA_FOLDER / "kept"


def built_once(fixture):
    """Later tests get the first one's rows, git folders and value. The fixture must change nothing else.

    On PostgreSQL, and in a test that commits, the fixture runs every time.
    """
    recordings = {}

    @wraps(fixture)
    def build_or_repeat(**dependencies):
        if connection.vendor != "sqlite" or not connection.in_atomic_block:
            return fixture(**dependencies)
        with connection.cursor() as cursor:
            # Only from the same start do new rows get the same numbers.
            start = tuple(cursor.execute("SELECT * FROM sqlite_sequence"))
        if start in recordings:
            return recordings[start].repeat()
        recording = Recording()
        with connection.execute_wrapper(recording.note):
            value = fixture(**dependencies)
        recordings[start] = recording.ending_with(value)
        return value

    return build_or_repeat


class Recording:
    def __init__(self):
        self.writes = []

    def note(self, execute, sql, parameters, many, context):
        rows = list(parameters) if many else [parameters]
        result = execute(sql, rows if many else parameters, many, context)
        if not sql.startswith("SELECT"):
            self.writes += [(sql, row) for row in rows]
        return result

    def ending_with(self, value):
        KEPT_FOLDER.mkdir(exist_ok=True)
        self.value, self.folder = deepcopy(value), Path(tempfile.mkdtemp(dir=KEPT_FOLDER))
        for folder in GIT_FOLDERS:
            shutil.copytree(folder, self.folder / folder.name)
        return self

    def repeat(self):
        with connection.cursor() as cursor:
            for sql, parameters in self.writes:
                cursor.execute(sql, parameters)
        for folder in GIT_FOLDERS:
            shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(self.folder / folder.name, folder)
        return deepcopy(self.value)
