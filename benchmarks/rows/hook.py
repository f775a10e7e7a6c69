"""What the hook adds to a session: on an event that needs no server, before a command, and on a failure."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from benchmarks.measuring import Measurement, medians
from benchmarks.site import SIGNBOOK, connect, serving
from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role
from core.repos.sync.services import sync_now
from core.repos.tokens.services import issue_token
from dashboard.demo.build import create_remote
from learnings.signs.backlog.edit import render_entry
from learnings.signs.backlog.entries import BACKLOG_PATH
from learnings.signs.guards.models import Mode
from learnings.signs.guards.services import set_guard
from learnings.signs.review.decisions import decide_all

ROUNDS = 40
GUARDS = 50
ERROR = "Exit code 127\nbash: line 1: tool{n}: command not found"


def measure(size: float, folder: Path) -> Iterator[Measurement]:
    signs = round(200 * size)
    backlog = "learnings:\n" + "".join(map(_entry, range(signs)))
    create_remote(folder / "app.git", {"main": {BACKLOG_PATH: backlog}})
    repository = connect(folder / "app.git")
    sync_now(repository)
    decide_all([(sign, None) for sign in repository.signs.all()], "approve", by=COMMAND_LINE)
    guarded = repository.signs.all()[:GUARDS]
    for sign in guarded:
        set_guard(sign, f"{sign.ref} --fix", Mode.BLOCK, by=COMMAND_LINE)
    _, token = issue_token("benchmark", Role.AGENT, by=COMMAND_LINE)
    os.environ["SIGNBOOK_WRITE_DELAY_SECONDS"], numbers = "3600", count()

    with serving() as (url, _):
        environment = os.environ | {"SIGNBOOK_URL": url, "SIGNBOOK_TOKEN": token, "SIGNBOOK_REPO": "app"}
        # As on a laptop, where the hook has to find its data folder itself.
        environment |= {"SIGNBOOK_HOME": "", "XDG_DATA_HOME": str(folder / "laptop")}

        def hook(**event: object) -> bytes:
            event |= {
                "session_id": f"s{next(numbers)}",
                "cwd": str(folder),
                "transcript_path": str(folder / "none"),
            }
            done = subprocess.run(
                [SIGNBOOK, "hook"], input=json.dumps(event).encode(), env=environment, capture_output=True
            )
            return done.stdout

        def fail() -> None:
            n = next(numbers)
            call = {
                "tool_name": "Bash",
                "tool_use_id": f"toolu_{n}",
                "tool_input": {"command": f"tool{n % signs}"},
            }
            assert b"instead" in hook(
                hook_event_name="PostToolUseFailure", error=ERROR.format(n=n % signs), **call
            )

        def is_stopped(command: str) -> bool:
            return b"deny" in hook(
                hook_event_name="PreToolUse", tool_name="Bash", tool_input={"command": command}
            )

        def let_through() -> None:
            assert not is_stopped("cd src && git status --short | head")

        def block() -> None:
            assert is_stopped("cd src && tool0 --fix a.py | head")

        def start_python() -> None:
            subprocess.run([sys.executable, "-c", "pass"], capture_output=True)

        quiet, failure, python = medians(
            lambda: hook(hook_event_name="PostToolBatch", tool_calls=[]), fail, start_python, rounds=ROUNDS
        )
        # In rounds of their own, since a failure would start a sender for the spooled hits.
        environment["SIGNBOOK_HOOK_WAIT_SECONDS"] = "30"
        hook(hook_event_name="SessionStart")
        allowed, blocked, python_again = medians(let_through, block, start_python, rounds=ROUNDS)
    yield Measurement(
        "`signbook hook` on an event that needs no server", quiet, "`python -c pass`", python, 4
    )
    for what, seconds in ("lets a command through", allowed), ("blocks a command", blocked):
        work = f"`signbook hook` {what}, among {len(guarded)} guards"
        yield Measurement(work, seconds, "`python -c pass`", python_again, 4)
    yield Measurement(
        f"`signbook hook` on a failure, among {signs} signs", failure, "`python -c pass`", python, 10
    )


def _entry(n: int) -> str:
    wording = {
        "title": f"Run tool{n} through just",
        "problem": "It is not installed.",
        "solution": f"Use just t{n} instead.",
    }
    source = {"tool": "Bash", "command": f"tool{n}", "error": ERROR.format(n=n)}
    return render_entry(
        {"id": f"tool{n}", "status": "pending", **wording, "target": "CLAUDE.md", "source": source}
    )
