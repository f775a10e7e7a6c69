"""Before a shell command runs: reminds the agent of a sign, or refuses the command with it.

It decides from the local copy alone, and never answers "allow", which would skip the person's permissions.
"""

import os
import time
from typing import Any

from learnings.agents.client.address import Address
from learnings.agents.client.failures.signals import SHELL_TOOLS, STOPPED_BY_GUARD
from learnings.agents.client.hook import spool
from learnings.agents.client.hook.events import LONGEST_ANSWER, LONGEST_ID, HookEvent
from learnings.agents.client.hook.guards import lifts, local_copy
from learnings.agents.client.hook.on_stop import ask_for_pause
from learnings.signs.guards.matching import matches

STREAK_SECONDS = 600
"""Stops that are further apart than this are separate slips, and no cascade."""
STOP_AND_ASK = (
    "Stop now. Do not try it again or work around it. End your turn, and ask the person what to do."
)
"""Codex gets this in place of a pause. No reply ends its turn, and `continue: false` lets the command run."""

Json = dict[str, Any]


def check_command(event: HookEvent, address: Address) -> Json | None:
    given = event.fields.get("tool_input")
    command = given.get("command") if isinstance(given, dict) else None
    if event.text("tool_name") not in SHELL_TOOLS or not isinstance(command, str):
        return None
    if not (copy := local_copy.read(event, address)):
        return None
    if lifts.is_for_people(command):
        return _refusal(event, "Only a person lifts or sets a guard, in a terminal of their own.")
    matching = [guard for guard in copy["guards"] if matches(guard["command"], command)]
    if not (matching and event.is_first_copy(event.text("tool_use_id"))):
        return None
    standing = [guard for guard in matching if not lifts.is_lifted(event.notes, guard["id"])]
    if blocking := [guard for guard in standing if guard["mode"] == "block"]:
        return _block(event, address, blocking, copy)
    return _remind(event, address, standing)


def _remind(event: HookEvent, address: Address, guards: list[Json]) -> Json | None:
    """A subagent has not heard what its parent was told, so it is reminded once too."""
    due = [guard for guard in guards if event.notes.is_first(_note("reminded", event, guard))]
    for guard in due:
        _count(event, address, guard, "reminded")
    return _output(event, additionalContext=_signs(due)[:LONGEST_ANSWER]) if due else None


def _block(event: HookEvent, address: Address, guards: list[Json], copy: Json) -> Json:
    to_agent, to_person = [_signs(guards)], []
    for guard in guards:
        stops = _add_stop(event, guard, pause_at=copy["pause_at"])
        is_cascade = stops >= copy["cascade_at"]
        opens = is_cascade and event.notes.is_first(f"guard cascade {guard['id']}")
        _count(event, address, guard, "stopped", opens_cascade=opens)
        times = f" {stops} times" if is_cascade else ""
        notice = (
            f"Signbook stopped `{guard['command']}`{times}, by the sign “{guard['title']}”: "
            f"{address.url}{guard['path']}\nTo lift that guard for this session, run this yourself: "
            f"{lifts.offer(event, address, guard['id'])}"
        )
        to_person.append(notice)
        if is_cascade:
            to_agent.append(f"`{guard['command']}` has now been stopped{times}, and will be each time.")
        if stops >= copy["pause_at"] and event.is_from_codex:
            to_agent.append(STOP_AND_ASK)
        elif stops >= copy["pause_at"]:
            ask_for_pause(event, f"Signbook paused this session. Send a message to go on.\n\n{notice}")
    return _refusal(event, "\n\n".join(to_agent)) | {"systemMessage": "\n\n".join(to_person)[:LONGEST_ANSWER]}


def _add_stop(event: HookEvent, guard: Json, *, pause_at: int) -> int:
    """How often the guard has just stopped this agent, this time included. A pause starts the count again."""
    note, now = _note("stops", event, guard), int(time.time())
    stops = [at for at in event.notes.read(note).split() if now - int(at) < STREAK_SECONDS] + [str(now)]
    event.notes.write(note, " ".join(stops) if len(stops) < pause_at or event.is_from_codex else "")
    return len(stops)


def _count(
    event: HookEvent, address: Address, guard: Json, kind: str, *, opens_cascade: bool = False
) -> None:
    """Spools the hit, which holds nothing of the command. It is sent when the turn ends."""
    call = event.text("tool_use_id")[:LONGEST_ID] or f"hook-{os.urandom(12).hex()}"
    hit = {"sign": guard["id"], "kind": kind, "call": call}
    spool.add(event, address, "hit", hit | {"at": int(time.time()), "opens_cascade": opens_cascade})
    if opens_cascade:  # Its alert must not wait for a turn that may never end.
        spool.send_in_background()


def _note(name: str, event: HookEvent, guard: Json) -> str:
    return f"{name} {guard['id']} {event.text('agent_id')}"


def _signs(guards: list[Json]) -> str:
    return "\n\n".join(guard["note"] for guard in guards)


def _refusal(event: HookEvent, why: str) -> Json:
    reason = f"{STOPPED_BY_GUARD}, so no part of it ran.\n\n{why}"[:LONGEST_ANSWER]
    return _output(event, permissionDecision="deny", permissionDecisionReason=reason)


def _output(event: HookEvent, **fields: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": event.name, **fields}}
