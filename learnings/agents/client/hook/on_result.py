"""After each of Codex's shell commands. Its event has no exit code, so that is looked up in the rollout."""

import json
import mmap
from typing import Any

from learnings.agents.client.address import Address
from learnings.agents.client.failures.signals import may_hide_failure
from learnings.agents.client.hook import spool
from learnings.agents.client.hook.events import HookEvent

SEARCHED_BYTES = 8 * 2**20
"""At the rollout's end. The line holds the output up to three times."""


def check_result(event: HookEvent, address: Address) -> dict[str, Any] | None:
    given, rollout = event.fields.get("tool_input"), event.text("transcript_path")
    if not (event.is_from_codex and event.text("tool_name") == "Bash" and isinstance(given, dict)):
        return None
    if rollout and event.text("agent_id"):  # A subagent that is cut short has no SubagentStop.
        spool.add(event, address, "transcript", rollout, replacing=rollout)
    item = _completed_item(rollout, event.text("tool_use_id"))
    command, exit_code = str(given.get("command") or ""), item.get("exit_code")
    # Of a command that was polled, the event has only the last part.
    output = str(item.get("aggregated_output") or event.text("tool_response"))
    if not (exit_code or may_hide_failure(command, output)):
        return None
    from learnings.agents.client.hook.on_failure import report_result  # Most commands need none of it.

    return report_result(event, address, command, exit_code, output)


def _completed_item(rollout: str, call: str) -> dict[str, Any]:
    """Empty if there is none, as in old versions and for a command that the sandbox refused."""
    try:
        with open(rollout, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:  # noqa: PTH123
            at = data.rfind(f'"id":"{call}"'.encode(), max(len(data) - SEARCHED_BYTES, 0))
            line = data[data.rfind(b"\n", 0, at) + 1 : data.find(b"\n", at)] if at >= 0 else b"{}"
        return dict(json.loads(line)["payload"]["item"])
    except (OSError, ValueError, LookupError):
        return {}
