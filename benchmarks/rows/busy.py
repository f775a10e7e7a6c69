"""What people and agents wait for while a real server runs the first sync of a large repository."""

import json
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.request import Request, urlopen

from django.conf import settings

from benchmarks.measuring import Measurement, p95, peak_megabytes, timed
from benchmarks.metadata import create_metadata_remote
from benchmarks.site import connect, serving, signed_in_client
from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.jobs.models import Job, State
from core.repos.tokens.services import issue_token

PAUSE_SECONDS = 0.05
ROUNDS = 3
FAILURE = {"failure": {"type": "test", "context": {"error": "KeyError: 'total'"}}}


def measure(size: float, folder: Path) -> Iterator[Measurement]:
    create_metadata_remote(folder / "app.git", round(200 * size))
    create_metadata_remote(folder / "quiet.git", 1)
    connect(folder / "quiet.git")
    session = signed_in_client().cookies[settings.SESSION_COOKIE_NAME].value
    headers = {
        "Cookie": f"{settings.SESSION_COOKIE_NAME}={session}",
        "Authorization": f"Bearer {issue_token('benchmark', Role.AGENT, by=COMMAND_LINE)[1]}",
    }
    with serving() as (url, pid), ThreadPoolExecutor() as pool:

        def call(path: str, body: object = None) -> None:
            data = None if body is None else json.dumps(body).encode()
            with urlopen(Request(url + path, data, headers)) as reply:
                reply.read()

        actions = partial(call, "/"), partial(call, "/api/v1/repos/quiet/records", FAILURE)
        pages, writes = list[float](), list[float]()
        for action in actions:
            action()
        for round_number in range(ROUNDS):
            repository = connect(folder / "app.git", f"app-{round_number}")
            call(f"/api/v1/repos/{repository}/sync", {})
            during = pool.map(_while_jobs_run, actions)
            pages, writes = pages + next(during), writes + next(during)
        page, write = ([timed(action) for _ in range(30)] for action in actions)
        megabytes = peak_megabytes(pid)
    idle = "the same, with no sync"
    yield Measurement("The overview during a first sync, p95", p95(pages), idle, p95(page), None, megabytes)
    yield Measurement(
        "The slowest recorded failure meanwhile", max(writes), idle, statistics.median(write), None
    )


def _while_jobs_run(action: Callable[[], None]) -> list[float]:
    times = [timed(action)]
    while Job.objects.filter(state__in=[State.QUEUED, State.RUNNING]).exists():
        time.sleep(PAUSE_SECONDS)
        times.append(timed(action))
    return times
