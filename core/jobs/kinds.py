"""What apps register: kinds of job, and functions that the sweep calls."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

from core.errors import Unavailable

Result = TypeVar("Result")
Progress = Callable[[str], None]


@dataclass(frozen=True)
class JobKind(Generic[Result]):
    name: str
    work: Callable[..., Result]
    attempts: int
    waits_on: Callable[..., set[str]] | None = None


class Postponed(Unavailable):
    """Runs the job again at a known time, such as the end of a rate limit, without using up an attempt."""

    def __init__(self, message: str, until: datetime) -> None:
        super().__init__(message)
        self.until = until


KINDS: dict[str, JobKind[Any]] = {}
SCHEDULERS: list[Callable[[], None]] = []


def job_kind(
    name: str, *, attempts: int = 5, waits_on: Callable[..., set[str]] | None = None
) -> Callable[[Callable[..., Result]], JobKind[Result]]:
    """Makes `work(progress, **arguments)` a kind of job. It may run twice, so it must be idempotent.

    `Refused` fails the job at once. `Unavailable` and unexpected errors are retried with backoff.
    `waits_on(**arguments)` names the servers that could keep it waiting, so that none takes every thread.
    """
    return lambda work: JobKind(name, work, attempts, waits_on)


def register_job(kind: JobKind[Result]) -> JobKind[Result]:
    """Lets workers find the kind by its name. An app calls it from its `wiring.py`."""
    KINDS[kind.name] = kind
    return kind


def job(name: str, **options: Any) -> Callable[[Callable[..., Result]], JobKind[Result]]:
    """`job_kind` and `register_job` in one step, for an app outside Signbook."""
    return lambda work: register_job(job_kind(name, **options)(work))


def scheduler(enqueue_what_is_due: Callable[[], None]) -> Callable[[], None]:
    """Registers a quick function that every sweep calls. It keeps its own schedule in a column."""
    SCHEDULERS.append(enqueue_what_is_due)
    return enqueue_what_is_due
