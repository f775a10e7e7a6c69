"""One run of the hook: an event on standard input, perhaps an answer on standard output, and exit code 0."""

import json
import os
import sys
from importlib import import_module

from learnings.agents.client.address import find_address
from learnings.agents.client.hook import folder
from learnings.agents.client.hook.events import NOT_CONNECTED, HookEvent

# By module and function, so that only the event's own module is imported.
HANDLERS = {
    "SessionStart": ("on_start", "note_start"),
    "InstructionsLoaded": ("on_start", "note_file"),
    "PreToolUse": ("guards.on_command", "check_command"),
    "PostToolUseFailure": ("on_failure", "report_failure"),
    "PostToolBatch": ("on_batch", "end_batch"),
    "PostToolUse": ("on_result", "check_result"),
    "Stop": ("on_stop", "upload_session"),
    "SubagentStop": ("on_stop", "upload_subagent"),
    "SessionEnd": ("on_stop", "upload_session"),
}
LOOK_AGAIN = ("SessionStart", "SessionEnd")
"""In a project that is not connected the hook does nothing, except see at these events if it is by now."""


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
    event = HookEvent.read(payload)
    if event.name not in HANDLERS:
        return None
    if event.name not in LOOK_AGAIN and event.notes.read("repository") == NOT_CONNECTED:
        return None
    module, function = HANDLERS[event.name]
    handle = getattr(import_module(f"{__package__}.{module}"), function)
    answer: dict[str, object] | None = handle(event, address)
    return answer
