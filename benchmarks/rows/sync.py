"""The first sync of a large metadata branch, and a sync that finds nothing new."""

import json
import sqlite3
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.measuring import Measurement, medians, own_megabytes, timed
from benchmarks.metadata import PULLS_PER_PROJECT, TYPES, create_metadata_remote
from benchmarks.site import connect
from claudestep.formats.names import METADATA_BRANCH
from claudestep.models import Operation
from core.accounts.actors import COMMAND_LINE
from core.jobs.running import run_job
from core.repos.services import remove_repository
from core.repos.sync.services import request_sync, sync_now

ROUNDS = 7


def measure(size: float, folder: Path) -> Iterator[Measurement]:
    projects, remote = round(200 * size), folder / "app.git"
    create_metadata_remote(remote, projects)

    ours, theirs = [], []
    for round_number in range(ROUNDS):
        repository = connect(remote)
        ours.append(timed(partial(sync_now, repository)))
        theirs.append(timed(partial(_plain_import, remote)))
        assert Operation.objects.count() == projects * PULLS_PER_PROJECT * len(TYPES)
        if round_number < ROUNDS - 1:
            remove_repository(repository, by=COMMAND_LINE)
    pulls = projects * PULLS_PER_PROJECT
    yield Measurement(
        f"First sync of {projects} projects, {pulls:,} pull requests, {pulls * len(TYPES):,} operations",
        statistics.median(ours),
        "`git clone`, `json.load`, `sqlite3` inserts",
        statistics.median(theirs),
        limit=6,
        megabytes=own_megabytes(),
    )

    jobs = iter(lambda: request_sync(repository, by=COMMAND_LINE).pk, None)
    ls_remote = partial(subprocess.run, ["git", "ls-remote", remote], check=True, capture_output=True)
    ours_median, theirs_median = medians(lambda: run_job(next(jobs)), ls_remote, rounds=50)
    yield Measurement(
        "A worker's sync of an unchanged repository",
        ours_median,
        "`git ls-remote`",
        theirs_median,
        5,
        own_megabytes(),
    )


def _plain_import(remote: Path) -> None:
    """The reference: the same rows, one `execute` each in one transaction, with no checks and no indexes."""
    with tempfile.TemporaryDirectory() as name, closing(sqlite3.connect(Path(name, "plain.db"))) as database:
        subprocess.run(
            ["git", "clone", "--quiet", "--branch", METADATA_BRANCH, f"file://{remote}", "work"],
            cwd=name,
            check=True,
        )
        database.executescript(
            "CREATE TABLE task (project, number, description, status);"
            "CREATE TABLE pull (project, task, number, branch, reviewer, state, created);"
            "CREATE TABLE operation (pull, type, model, cost, created, run, input, output, seconds);"
        )
        for file in Path(name, "work", "projects").iterdir():
            with file.open() as stream:
                project = json.load(stream)
            for task in project["tasks"]:
                database.execute("INSERT INTO task VALUES (?,?,?,?)", (file.stem, *task.values()))
            for pull in project["pull_requests"]:
                operations = pull.pop("ai_operations")
                row = database.execute(
                    "INSERT INTO pull VALUES (?,?,?,?,?,?,?)", (file.stem, *pull.values())
                ).lastrowid
                for operation in operations:
                    database.execute(
                        "INSERT INTO operation VALUES (?,?,?,?,?,?,?,?,?)", (row, *operation.values())
                    )
        database.commit()
