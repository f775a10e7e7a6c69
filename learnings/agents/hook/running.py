"""One run of the hook: an event on standard input, perhaps an answer on standard output, and exit code 0."""

import json
import os
import sys
from importlib import import_module

from learnings.agents.hook import folder
from learnings.agents.hook.address import find_address
from learnings.agents.hook.events import Event

# By module and function, so that only the event's own module is imported.
HANDLERS = {
    "SessionStart": ("loading", "note_start"),
    "InstructionsLoaded": ("loading", "note_file"),
    "PostToolUseFailure": ("failing", "report_failure"),
    "PostToolBatch": ("pausing", "pause_if_due"),
    "Stop": ("ending", "upload_session"),
    "SubagentStop": ("ending", "upload_subagent"),
    "SessionEnd": ("ending", "upload_session"),
}


def run_hook(arguments: list[str]) -> None:
    try:
        if arguments:
            print(f"signbook hook: {' '.join(arguments)} is ignored. See --help.", file=sys.stderr)
        if answer := _answer(sys.stdin.buffer.read()):
            print(json.dumps(answer), flush=True)
    except BaseException as error:
        folder.note_problem(error)
    finally:
        # Skips the interpreter's clean-up, which is slow and turns a closed pipe into an exit code.
        os._exit(0)


def _answer(payload: bytes) -> dict[str, object] | None:
    address = find_address()
    if address is None:
        return None
    event = Event.read(payload)
    if event.name not in HANDLERS:
        return None
    module, function = HANDLERS[event.name]
    handle = getattr(import_module(f"{__package__}.{module}"), function)
    answer: dict[str, object] | None = handle(event, address)
    return answer
