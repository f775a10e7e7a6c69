"""Sixteen clients recording failures on a real server."""

import json
import os
import random
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.measuring import Measurement, in_turns, peak_megabytes
from benchmarks.site import connect, serving
from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.repos.tokens.services import issue_token
from dashboard.demo.build import create_remote

CLIENTS, ROUNDS = 16, 4
ERRORS = [
    "ModuleNotFoundError: No module named 'package{cause}'",
    "src/file{n}.ts({n},7): error TS2307: Cannot find module './module{cause}'",
    "Exit code 127\nbash: line {n}: tool{cause}: command not found",
    "Traceback (most recent call last):\n  File \"/app/a{n}.py\", line {n}, in run\nKeyError: 'key{cause}'",
]


def measure(size: float, folder: Path) -> Iterator[Measurement]:
    create_remote(folder / "app.git", {"main": {"README.md": "# App\n"}})
    repository, dice = connect(folder / "app.git"), random.Random(1)
    _, token = issue_token("benchmark", Role.AGENT, by=COMMAND_LINE)
    each = max(1, round(60 * size))
    os.environ["SIGNBOOK_MAX_REQUESTS_PER_SECOND"] = "1000000"

    def bodies() -> list[str]:
        """Sessions of ten failures from 100 causes. One session in ten repeats a cause, and so cascades."""
        made: list[str] = []
        while len(made) < each:
            session, stuck_on = (
                f"s{dice.getrandbits(48):x}",
                dice.randrange(100) if dice.random() < 0.1 else None,
            )
            for _ in range(10):
                cause = dice.randrange(100) if stuck_on is None else stuck_on
                error = ERRORS[cause % len(ERRORS)].format(cause=cause, n=dice.randrange(500))
                made.append(
                    json.dumps(
                        {"failure": {"type": "test", "context": {"error": error, "session_id": session}}}
                    )
                )
        return made[:each]

    def send(host: str, path: str, batch: list[str]) -> None:
        connection = HTTPConnection(host)
        for body in batch:
            connection.request(
                "POST", path, body, {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            )
            reply = connection.getresponse()
            assert reply.status < 300, reply.read()
            reply.read()

    with (
        serving([sys.executable, "-m", "benchmarks.bare_route"]) as (url, pid),
        ThreadPoolExecutor(CLIENTS) as pool,
    ):

        def flood(path: str) -> None:
            list(
                pool.map(partial(send, url.removeprefix("http://"), path), [bodies() for _ in range(CLIENTS)])
            )

        ours, theirs = in_turns(
            partial(flood, "/api/v1/repos/app/records"), partial(flood, "/bare/insert"), rounds=ROUNDS
        )
        megabytes = peak_megabytes(pid)
    sent = each * CLIENTS * ROUNDS
    assert repository.records.values("record_id").distinct().count() == sent
    assert sum(repository.patterns.values_list("occurrences", flat=True)) == sent
    work = f"Each of {sent:,} failures recorded by {CLIENTS} clients, none lost"
    yield Measurement(
        work, sum(ours) / sent, "a bare route that inserts a row", sum(theirs) / sent, 3, megabytes
    )
