"""Plays Claude Code's part: runs the real hook with payloads as its documentation gives them."""

import json

from tests.support.programs import wait_until

MISSING = "Exit code 127\nbash: line 1: fmtx: command not found"


class Claude:
    def __init__(self, installation, folder, session="s1", **env):
        self.installation, self.folder, self.session = installation, folder, session
        self.env = {"SIGNBOOK_HOOK_WAIT_SECONDS": "60"} | env  # A busy machine must not fail a test.
        self.transcript = installation.folder / "transcripts" / f"{session}.jsonl"
        self.calls = 0

    def send(self, event, **fields):
        common = {
            "session_id": self.session,
            "transcript_path": str(self.transcript),
            "cwd": str(self.folder),
        }
        payload = json.dumps({**common, "hook_event_name": event, **fields})
        done = self.installation.run("hook", stdin=payload, **self.env)
        assert done.stderr == ""
        return json.loads(done.stdout or "null")

    def fail(self, command="fmtx src", error=MISSING, **fields):
        self.calls += 1
        call = {"tool_name": "Bash", "tool_input": {"command": command}, "is_interrupt": False}
        fields = {"tool_use_id": f"toolu_{self.session}_{self.calls}", **call, **fields}
        return self.send("PostToolUseFailure", error=error, **fields)

    def end_batch(self, **fields):
        return self.send("PostToolBatch", tool_calls=[], **fields)

    @property
    def spool(self):
        return sorted((self.installation.home / "hook" / "spool").glob("*.json"))

    def wait_for_sender(self):
        wait_until(lambda: not self.spool, seconds=90)


def context_of(answer):
    assert answer["hookSpecificOutput"]["hookEventName"] == "PostToolUseFailure"
    return answer["hookSpecificOutput"]["additionalContext"]
