"""Reports a failed tool call, and hands the agent what the team has reviewed for it."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

import msgspec

from core.errors import Refused, Unavailable
from core.text.limits import limit
from learnings.agents.client.address import Address
from learnings.agents.client.failures import classes, unflagged
from learnings.agents.client.hook import folder, on_stop, spool
from learnings.agents.client.hook.events import NOT_CONNECTED, HookEvent
from learnings.agents.client.hook.on_stop import ask_for_pause
from learnings.agents.client.server import Client, route
from learnings.agents.protocol import NAME_CHARS, FailureReport, LiveFailure

PATIENCE_SECONDS = limit("SIGNBOOK_HOOK_WAIT_SECONDS", 1)
LONGEST_ANSWER = 9500
"""Claude Code cuts a hook's text at 10,000 characters."""
INTERRUPTED = "[Request interrupted by user]"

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


def _report(event: HookEvent, address: Address, failure: FailureReport) -> Json | None:
    failure.at, failure.subagent = int(time.time()), bool(event.text("agent_id"))
    report = LiveFailure(event.session, failure)
    try:
        reply = _within(PATIENCE_SECONDS, lambda: _send(event, address, report))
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


def _send(event: HookEvent, address: Address, report: LiveFailure) -> Json | None:
    client = Client.of(address, timeout=PATIENCE_SECONDS, pauses=())
    repository = _repository(client, event)
    if not repository:
        return None
    reply: Json = client.call("POST", route(repository, "/hook/failures"), report)
    return reply


def _repository(client: Client, event: HookEvent) -> str:
    """Empty if the checkout is not connected. The sender has usually noted it before the first failure."""
    name = os.environ.get("SIGNBOOK_REPO", "").strip() or event.notes.read("repository")
    if not name:
        from learnings.agents.client.repositories import repository_of_folder  # Slow to import.

        name = repository_of_folder(client, event.root)
        event.notes.write("repository", name or NOT_CONNECTED)
    return "" if name == NOT_CONNECTED else name


def _within(seconds: float, work: Callable[[], Json | None]) -> Json | None:
    """A socket's timeout covers neither a name lookup nor a reply that trickles in."""
    outcomes: list[Json | Exception | None] = []

    def attempt() -> None:
        try:
            outcomes.append(work())
        except Exception as error:
            outcomes.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    if not outcomes:
        raise Unavailable(f"The server did not answer within {seconds} s.")
    (outcome,) = outcomes
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _answer(event: HookEvent, reply: Json, address: Address) -> Json | None:
    cascade, hint = reply["cascade"], reply["hint"]
    if not (cascade and event.notes.is_first(f"cascade {cascade['id']}")):
        return _context(event, hint) if hint else None
    answer = _context(event, f"{cascade['diagnosis']}\n\n{hint}".strip())
    link = f"{address.url}{cascade['path']}"
    if cascade["action"] != "pause":
        return answer | {"systemMessage": f"{cascade['diagnosis']} {link}"}
    parts = f"Signbook paused this session. {cascade['diagnosis']}", hint, f"Send a message to go on. {link}"
    ask_for_pause(event, "\n\n".join(filter(None, parts))[:LONGEST_ANSWER])
    return answer


def _context(event: HookEvent, text: str) -> Json:
    output = {"hookEventName": event.name, "additionalContext": text[:LONGEST_ANSWER]}
    return {"hookSpecificOutput": output}
