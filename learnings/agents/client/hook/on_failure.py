"""Reports a failed tool call, and hands the agent what the team has reviewed for it."""

import os
import time
from typing import Any

import msgspec

from core.errors import Refused
from learnings.agents.client.address import Address
from learnings.agents.client.failures import classes, unflagged
from learnings.agents.client.hook import folder, on_stop, spool
from learnings.agents.client.hook.asking import ask_server
from learnings.agents.client.hook.events import LONGEST_ANSWER, HookEvent
from learnings.agents.client.hook.on_stop import ask_for_pause
from learnings.agents.client.readers.codex.tools import in_folder
from learnings.agents.client.server import Client, route
from learnings.agents.protocol import NAME_CHARS, Agent, FailureReport, LiveFailure

INTERRUPTED = "[Request interrupted by user]"
CONTROL_C = 130

Json = dict[str, Any]


def report_failure(event: HookEvent, address: Address) -> Json | None:
    """The failure is classed, cut down and redacted by the same code as the transcript's copy of it."""
    error = INTERRUPTED if event.fields.get("is_interrupt") else event.text("error")
    return _report(event, address, classes.describe(*_call(event.fields), error, event.root))


def report_unflagged(event: HookEvent, address: Address, calls: list[Json]) -> Json | None:
    """Only the first is reported now, so that the agent waits once. The transcript brings any others."""
    found = (unflagged.find(*_call(call), _encodable(call["tool_response"]), event.root) for call in calls)
    failure = next(filter(None, found), None)
    return _report(event, address, failure) if failure else None


def report_result(
    event: HookEvent, address: Address, command: str, exit_code: int | None, output: str
) -> Json | None:
    """For one of Codex's commands, worded as its reader will word it."""
    key, tool, _ = _call(event.fields)
    arguments = {"command": in_folder(_encodable(command), event.text("cwd"), event.root)}
    if exit_code:
        error = INTERRUPTED if exit_code == CONTROL_C else f"Exit code {exit_code}\n{_encodable(output)}"
        return _report(event, address, classes.describe(key, tool, arguments, error, event.root))
    failure = unflagged.find(key, tool, arguments, _encodable(output), event.root)
    return _report(event, address, failure) if failure else None


def _report(event: HookEvent, address: Address, failure: FailureReport) -> Json | None:
    if not event.is_first_copy(failure.key):
        return None
    failure.at, failure.subagent = int(time.time()), bool(event.text("agent_id"))
    report = LiveFailure(event.session, failure, agent=Agent.CODEX if event.is_from_codex else Agent.CLAUDE)
    try:
        reply = ask_server(event, address, lambda client, repository: _send(client, repository, report))
    except Refused as refusal:
        folder.note_problem(refusal)
        spool.add(event, address, "failure", msgspec.to_builtins(report))
        return None
    if reply is None:
        return None
    try:
        # A fix shows only in the transcript, and a failure that was fixed must not count towards a cascade.
        on_stop.upload(event, address, event.text("transcript_path") if reply["close_to_cascade"] else "")
    except OSError as error:
        folder.note_problem(error)
    return _answer(event, reply, address)


def _call(fields: Json) -> tuple[str, str, Json]:
    """The call's id, tool and arguments."""
    key, tool = (
        str(_encodable(fields.get(name) or ""))[:NAME_CHARS] for name in ("tool_use_id", "tool_name")
    )
    given = fields.get("tool_input")
    arguments = {name: _encodable(value) for name, value in given.items()} if isinstance(given, dict) else {}
    return key or f"hook-{os.urandom(12).hex()}", tool, arguments


def _encodable(value: Any) -> Any:
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _send(client: Client, repository: str, report: LiveFailure) -> Json | None:
    return client.call("POST", route(repository, "/hook/failures"), report) if repository else None


def _answer(event: HookEvent, reply: Json, address: Address) -> Json | None:
    cascade, hint = reply["cascade"], reply["hint"]
    if not (cascade and event.notes.is_first(f"cascade {cascade['id']}")):
        return _context(event, hint) if hint else None
    answer = _context(event, f"{cascade['diagnosis']}\n\n{hint}".strip())
    link = f"{address.url}{cascade['path']}"
    if cascade["action"] != "pause" or event.is_from_codex:  # No hook can pause Codex.
        return answer | {"systemMessage": f"{cascade['diagnosis']} {link}"}
    parts = f"Signbook paused this session. {cascade['diagnosis']}", hint, f"Send a message to go on. {link}"
    ask_for_pause(event, "\n\n".join(filter(None, parts))[:LONGEST_ANSWER])
    return answer


def _context(event: HookEvent, text: str) -> Json:
    output = {"hookEventName": event.name, "additionalContext": text[:LONGEST_ANSWER]}
    return {"hookSpecificOutput": output}
