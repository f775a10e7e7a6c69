"""The first sync of a large metadata branch, and a sync that finds nothing new."""

import json
import random
import sqlite3
import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measuring import Result, medians, own_megabytes, timed
from benchmarks.site import connect
from claudestep.formats.names import METADATA_BRANCH
from claudestep.models import Operation
from core.accounts.actors import COMMAND_LINE
from core.jobs.running import run_job
from core.repos.connecting import remove_repository
from core.repos.sync import request_sync, sync_now
from dashboard.demo.build import create_remote

PULLS_PER_PROJECT = 50
TYPES = ("PRCreation", "PRRefinement", "PRSummary")
ROUNDS = 3


def measure(size: float, folder: Path) -> Iterator[Result]:
    projects, dice = round(200 * size), random.Random(1)
    files = {f"projects/p{n}.json": json.dumps(_project(n, dice), indent=2) for n in range(projects)}
    remote = folder / "app.git"
    create_remote(remote, {"main": {"README.md": "# App\n"}, METADATA_BRANCH: files})

    ours, theirs = [], []
    for round_number in range(ROUNDS):
        repository = connect(remote)
        ours.append(timed(partial(sync_now, repository)))
        theirs.append(timed(partial(_plain_import, remote)))
        assert Operation.objects.count() == projects * PULLS_PER_PROJECT * len(TYPES)
        if round_number < ROUNDS - 1:
            remove_repository(repository, by=COMMAND_LINE)
    pulls = projects * PULLS_PER_PROJECT
    yield Result(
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
    yield Result(
        "A worker's sync of an unchanged repository",
        ours_median,
        "`git ls-remote`",
        theirs_median,
        5,
        own_megabytes(),
    )


def _project(number: int, dice: random.Random) -> dict[str, Any]:
    pulls = []
    for index in range(1, PULLS_PER_PROJECT + 1):
        pr_number = number * PULLS_PER_PROJECT + index
        at = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=dice.randrange(250_000))).isoformat()
        operations = [
            {
                "type": kind,
                "model": dice.choice(["claude-sonnet-4", "claude-opus-4"]),
                "cost_usd": dice.randrange(1, 20_000) / 10_000,
                "created_at": at,
                "workflow_run_id": pr_number,
                "tokens_input": dice.randrange(50_000),
                "tokens_output": dice.randrange(5_000),
                "duration_seconds": dice.randrange(3000) / 10,
            }
            for kind in TYPES
        ]
        pulls.append(
            {
                "task_index": index,
                "pr_number": pr_number,
                "branch_name": f"claude-step-p{number}-{index}",
                "reviewer": f"reviewer-{dice.randrange(20)}",
                "pr_state": dice.choices(["merged", "open", "closed"], [8, 1, 1])[0],
                "created_at": at,
                "ai_operations": operations,
            }
        )
    tasks = [
        {"index": n, "description": f"Convert module {n} of part {number}", "status": "completed"}
        for n in range(1, len(pulls) + 1)
    ]
    head = {"schema_version": "2.0", "project": f"p{number}", "last_updated": "2026-07-01T00:00:00Z"}
    return head | {"tasks": tasks, "pull_requests": pulls}


def _plain_import(remote: Path) -> None:
    """The same rows, one `execute` each in one transaction, with no checks and no indexes."""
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
