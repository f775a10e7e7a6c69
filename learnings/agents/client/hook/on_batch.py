"""After a batch of calls: reports a failure that its exit code hid, and pauses the session when due."""

from typing import Any

from learnings.agents.client.address import Address
from learnings.agents.client.failures.signals import may_hide_failure
from learnings.agents.client.hook.events import HookEvent
from learnings.agents.client.hook.on_stop import pause_if_due

FLAGGED = ("Exit code", "Error: Exit code", "<tool_use_error>")
"""The hook has had these already, as failures."""


def end_batch(event: HookEvent, address: Address) -> dict[str, Any] | None:
    calls = event.fields.get("tool_calls")
    suspects = [call for call in calls if _is_suspect(call)] if isinstance(calls, list) else []
    answer = None
    if suspects:
        from learnings.agents.client.hook.on_failure import report_unflagged  # Most batches need none of it.

        answer = report_unflagged(event, address, suspects)
    return pause_if_due(event) or answer


def _is_suspect(call: Any) -> bool:
    if not (isinstance(call, dict) and isinstance(call.get("tool_input"), dict)):
        return False
    command, output = call["tool_input"].get("command"), call.get("tool_response")
    if not (isinstance(command, str) and isinstance(output, str)):
        return False
    return not output.startswith(FLAGGED) and may_hide_failure(command, output)
