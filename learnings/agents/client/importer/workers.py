"""Reduces many files in order, on several cores when there is enough to read."""

import gc
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import msgspec

from core.text.limits import MEGABYTE
from learnings.agents.client.readers.files import Cursor, Reduced, reduce_file
from learnings.agents.client.readers.stream import NotATranscript

PARALLEL_FROM_BYTES = 48 * MEGABYTE
BYTES_PER_TASK = 8 * MEGABYTE
TASKS_AHEAD = 64
MAX_WORKERS = 3

FileOrError = Reduced | str
"""A reduced file, or why it could not be read."""


@dataclass(frozen=True)
class Unread:
    path: Path
    cursor: Cursor | None
    size: int


@contextmanager
def reading(
    files: Sequence[Unread], on_progress: Callable[[int], None]
) -> Iterator[Iterator[tuple[Path, FileOrError]]]:
    """Gives each file's outcome. Workers start at once, before the first is asked for.

    `on_progress` is given the bytes passed so far.
    """
    tasks, done = _tasks(files), 0

    def counted(outcomes: Iterator[FileOrError]) -> Iterator[tuple[Path, FileOrError]]:
        nonlocal done
        for file, outcome in zip(files, outcomes, strict=True):
            done += file.size
            on_progress(done)
            yield file.path, outcome

    workers = min(MAX_WORKERS, os.cpu_count() or 1, len(tasks))
    if workers > 1 and sum(file.size for file in files) >= PARALLEL_FROM_BYTES:
        with _in_parallel(tasks, workers) as outcomes:
            yield counted(outcomes)
    else:
        yield counted(_read(file.path, file.cursor, lambda at: on_progress(done + at)) for file in files)


def _read(path: Path, cursor: Cursor | None, on_progress: Callable[[int], None] | None = None) -> FileOrError:
    try:
        return reduce_file(path, cursor, on_progress)
    except NotATranscript as error:
        return f"{error} It was skipped."
    except OSError as error:
        return f"The file cannot be read: {error.strerror}. It was skipped."


def _tasks(files: Sequence[Unread]) -> list[list[Unread]]:
    tasks: list[list[Unread]] = []
    room = 0
    for file in files:
        if room <= 0:
            tasks.append([])
            room = BYTES_PER_TASK
        tasks[-1].append(file)
        room -= file.size
    return tasks


@contextmanager
def _in_parallel(tasks: list[list[Unread]], workers: int) -> Iterator[Iterator[FileOrError]]:
    """Workers stay only so far ahead, so that memory does not grow while the destination is busy."""
    # Not fork: a worker must not inherit the database connection.
    pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
    waiting = (
        pool.submit(_work, [(file.path, msgspec.json.encode(file.cursor)) for file in task]) for task in tasks
    )

    def outcomes(running: deque[Future[bytes]]) -> Iterator[FileOrError]:
        while running:
            yield from msgspec.json.decode(running.popleft().result(), type=list[FileOrError])
            running.extend(islice(waiting, 1))

    try:
        yield outcomes(deque(islice(waiting, TASKS_AHEAD)))
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker() -> None:
    gc.set_threshold(20_000)
    if sys.platform != "win32":
        os.nice(5)  # Only the main process can store. If it fell behind, it would finish alone, on one core.


def _work(files: list[tuple[Path, bytes]]) -> bytes:
    return msgspec.json.encode(
        [_read(path, msgspec.json.decode(cursor, type=Cursor | None)) for path, cursor in files]
    )
