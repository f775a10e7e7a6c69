"""Timing. Work and reference take turns, so that a busy moment slows both."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measurement:
    work: str
    seconds: float
    reference: str
    reference_seconds: float
    limit: float | None
    """The most that `seconds` may be, as a multiple of `reference_seconds`."""
    megabytes: float | None = None
    """The peak memory of the process that did the work, unless that ends too soon to tell."""


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def in_turns(*actions: Callable[[], object], rounds: int) -> list[list[float]]:
    """The seconds that each action took in each round."""
    times = [[timed(action) for action in actions] for _ in range(rounds)]
    return [list(column) for column in zip(*times, strict=True)]


def medians(*actions: Callable[[], object], rounds: int) -> list[float]:
    return [statistics.median(times) for times in in_turns(*actions, rounds=rounds)]


def p95(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=20, method="inclusive")[-1]


def own_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def peak_megabytes(pid: int) -> float:
    """The peak memory of a process that is still running, on Linux."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float
    output: bytes


def run_program(command: Sequence[str | Path], *, env: Mapping[str, str] = {}) -> Finished:
    """Its memory is the sum of the peaks of the program and of every process that it starts."""
    peaks: dict[int, float] = {}
    start = time.perf_counter()
    with subprocess.Popen(command, env={**os.environ, **env}, stdout=subprocess.PIPE) as process:
        while True:
            try:
                output, _ = process.communicate(timeout=0.1)
                break
            except subprocess.TimeoutExpired:
                _note_peaks(process.pid, peaks)
    if process.returncode:
        raise SystemExit(f"{command[0]} failed with status {process.returncode}.")
    return Finished(time.perf_counter() - start, sum(peaks.values()), output)


def _note_peaks(pid: int, peaks: dict[int, float]) -> None:
    with suppress(OSError, IndexError):  # It has just ended.
        peaks[pid] = peak_megabytes(pid)
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                _note_peaks(int(child), peaks)
