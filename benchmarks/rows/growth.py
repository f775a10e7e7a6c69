"""Work that once grew faster than its data. Each is timed at two sizes, and the smaller is the reference."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from django.test import Client

from benchmarks.measuring import Measurement, medians, run_program, timed
from benchmarks.rows.review import backlog_of, instruction_file
from benchmarks.site import SIGNBOOK, connect, settle
from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.repos.models import Repository
from core.repos.publish.services import publish_now
from core.repos.sync.services import sync_now
from core.repos.tokens.services import issue_token
from dashboard.demo.build import create_remote
from learnings.recorder.formats.schema import Failure
from learnings.recorder.records.recording import record_history
from learnings.recorder.records.storage import NewFailure
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.review import decisions

RUNS = {"one session": {"session_id": "stuck"}, "one epic": {"story_id": "7-1"}, "an hour": {}}


def measure(size: float, folder: Path) -> Iterator[Measurement]:
    def compare(
        work: str, seconds: Callable[[int], float], small: int, large: int, limit: float
    ) -> Measurement:
        small, large = round(small * size), round(large * size)
        return Measurement(
            work.format(large), seconds(large), f"the same with {small:,}", seconds(small), limit
        )

    yield compare("`signs apply` of {:,} signs", partial(_apply, folder), 50, 500, 15)
    yield compare("`signs list --json` of {:,} signs", partial(_list, folder), 200, 2000, 15)
    yield compare("`check` of a backlog of {:,} signs", partial(_check, folder), 2200, 22_000, 15)
    for run, context in RUNS.items():
        work = f"Recording into a cascade of {{:,}} records in {run}"
        yield compare(work, partial(_record, folder, context), 500, 50_000, 1.5)


def _with_signs(remote: Path, signs: int) -> Repository:
    dice = random.Random(1)
    create_remote(
        remote, {"main": {"CLAUDE.md": instruction_file(dice), BACKLOG_PATH: backlog_of(signs, dice)}}
    )
    repository = connect(remote)
    sync_now(repository)
    return repository


def _apply(folder: Path, signs: int) -> float:
    repository = _with_signs(folder / f"apply-{signs}.git", signs)
    for sign in repository.signs.all():
        decisions.approve(sign, by=COMMAND_LINE)
    seconds = timed(partial(publish_now, repository, by=COMMAND_LINE))
    assert repository.signs.filter(status="applied").count() == signs
    return seconds


def _list(folder: Path, signs: int) -> float:
    repository = _with_signs(folder / f"list-{signs}.git", signs)
    return run_program([SIGNBOOK, "signs", "list", "--repo", repository.name, "--json"]).seconds


def _check(folder: Path, signs: int) -> float:
    file = folder / "backlog.yaml"
    file.write_text(backlog_of(signs, random.Random(1)))
    return run_program([SIGNBOOK, "check", file]).seconds


def _record(folder: Path, context: dict[str, str], records: int) -> float:
    remote = folder / f"cascade-{Repository.objects.count()}.git"
    create_remote(remote, {"main": {"README.md": "# App\n"}})
    repository = connect(remote)
    failure = {"type": "test", "context": {"error": "ModuleNotFoundError: No module named 'yaml'", **context}}
    earlier = [NewFailure(Failure.model_validate(failure))] * records
    record_history(repository, earlier, by=COMMAND_LINE)
    _, token = issue_token(repository.name, Role.AGENT, by=COMMAND_LINE)
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {token}"})

    def record() -> int:
        reply = client.post(
            f"/api/v1/repos/{repository.name}/records", {"failure": failure}, "application/json"
        )
        return int(reply.json()["cascade"]["failures_in_window"])

    assert record() == records + 1
    settle()
    return medians(record, rounds=50)[0]
