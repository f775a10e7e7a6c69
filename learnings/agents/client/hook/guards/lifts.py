"""A person lifts a guard for one session, on their own machine. It needs no server."""

import json
import time

from core.errors import Refused
from learnings.agents.client.address import Address
from learnings.agents.client.hook import spool
from learnings.agents.client.hook.events import HookEvent, Notes
from learnings.signs.guards.matching import calls

FOR_PEOPLE = (("hook", "lift"), ("signs", "guard"))
"""The subcommands of `signbook` with which an agent could do away with a guard."""


def offer(event: HookEvent, address: Address, sign: str) -> str:
    """Returns the command that lifts the guard.

    It also notes where to report a lift, as the person's terminal may lack the session's folder and settings.
    """
    import shlex

    report = spool.pack(event, address, "hit", {"sign": sign, "kind": "lifted"})
    event.notes.write(f"liftable {sign}", json.dumps(report))
    return shlex.join(["signbook", "hook", "lift", sign, "--session", event.session])


def lift(session: str, sign: str) -> None:
    notes = Notes(session)
    if not (offered := notes.read(f"liftable {sign}")):
        raise Refused(
            f"The guard of {sign} has stopped nothing in session {session} on this machine. "
            "Copy the command from the notice that the session showed."
        )
    notes.write(f"lifted {sign}", sign)
    report = spool.Parcel(*json.loads(offered))
    spool.keep(report._replace(body=report.body | {"at": int(time.time())}))
    spool.send_in_background()


def is_lifted(notes: Notes, sign: str) -> bool:
    return bool(notes.read(f"lifted {sign}"))


def is_for_people(command: str) -> bool:
    """Whether it lifts or sets a guard, however `signbook` is started."""
    if "signbook" not in command or not any(words[1] in command for words in FOR_PEOPLE):
        return False
    return any(
        word.endswith(("signbook", "signbook.exe")) and tuple(call[place + 1 : place + 3]) in FOR_PEOPLE
        for call in calls(command)
        for place, word in enumerate(call)
    )
