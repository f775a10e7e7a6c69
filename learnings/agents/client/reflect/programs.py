"""Runs the program that answers for a model, within a time limit."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from core.errors import Refused


@dataclass(frozen=True)
class Program:
    name: str
    words: Sequence[str]
    environment: Mapping[str, str]
    seconds: int

    def run(
        self, *arguments: str, stdin: str = "", folder: str | None = None
    ) -> subprocess.CompletedProcess[str]:
        try:
            process = subprocess.Popen(
                [*self.words, *arguments],
                cwd=folder,
                env=self.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            raise Refused(f"{self.name} cannot be started: {error.strerror}. Check --with.") from error
        with process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=self.seconds)
            except subprocess.TimeoutExpired as error:
                raise Refused(
                    f"{self.name} did not answer within {self.seconds} s, and was stopped. "
                    "Raise --timeout, or lower --batch-kb."
                ) from error
            finally:
                _end_with_children(process)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def _end_with_children(process: subprocess.Popen[str]) -> None:
    """They must not go on spending."""
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    elif process.poll() is None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, timeout=10)
