"""Builds Codex rollouts line by line, in the layouts that its versions write."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count

USAGE = {"input_tokens": 5000, "cached_input_tokens": 4000, "output_tokens": 100}
ROOT = "/work/shop"
TICKS = count(1)


def timed_id():
    """Like Codex's, each sorts after all that were made before it."""
    return f"019f0000-{next(TICKS) % 2**16:04x}-7000-8000-000000000000"


def exited(code, output=""):
    return f"Chunk ID: 1a2b3c\nWall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"


def running(process, output=""):
    return f"Wall time: 9 seconds\nProcess running with session ID {process}\nOutput:\n{output}"


class Rollout:
    """With `records`, it has the newer layout. Without `turn_ids`, that of 2025."""

    def __init__(self, *, records=False, turn_ids=True, at=datetime(2026, 6, 1, tzinfo=UTC), **meta):
        self.id, self.records, self.turn_ids, self.at = timed_id(), records, turn_ids, at
        self.lines, self.total = [], Counter()
        git = {"branch": "main", "repository_url": "git@git.example.com:team/shop.git"}
        self.add("session_meta", **{"id": self.id, "cwd": ROOT, "source": "cli", "git": git} | meta)

    def add(self, kind, **payload):
        self.at += timedelta(seconds=1)
        self.lines.append({"timestamp": self.at.isoformat(), "type": kind, "payload": payload})
        return self

    def turn(self, typed="Go on.", **context):
        turn = {"turn_id": timed_id()} if self.turn_ids else {}
        self.add("event_msg", type="task_started", **turn)
        self.add("turn_context", **{"model": "gpt-5.4", "cwd": ROOT} | turn | context)
        if self.records:
            item = {"type": "UserMessage", "id": "m", "content": [{"type": "text", "text": typed}]}
            return self.add("event_msg", type="item_completed", item=item)
        return self.add("event_msg", type="user_message", message=typed)

    def reply(self):
        """Old versions state each total twice."""
        self.total.update(USAGE)
        total = dict(self.total)
        if self.records:
            self.add("token_usage_record", response_id=timed_id(), usage=USAGE, thread_token_usage=total)
        for _ in range(2):
            self.add(
                "event_msg", type="token_count", info={"total_token_usage": total, "last_token_usage": USAGE}
            )
        return self

    def call(self, name, arguments, output):
        key = self.last_call = f"call_{timed_id()}"
        if isinstance(arguments, str):
            self.add("response_item", type="custom_tool_call", call_id=key, name=name, input=arguments)
            self.add("response_item", type="custom_tool_call_output", call_id=key, output=output)
        else:
            given = json.dumps(arguments)
            self.add("response_item", type="function_call", call_id=key, name=name, arguments=given)
            self.add("response_item", type="function_call_output", call_id=key, output=output)
        return self.reply()

    def run(self, command, code=0, output="", **arguments):
        return self.call("exec_command", {"cmd": command, **arguments}, exited(code, output))

    def poll(self, process, output, chars=""):
        return self.call("write_stdin", {"session_id": process, "chars": chars}, output)

    def patch(self, path, output="Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess."):
        return self.call("apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n", output)

    def fork(self, **meta):
        """Old versions copy the parent's lines under new times. Newer ones only go on from its total."""
        base = {"history_base": {"end_ordinal_exclusive": len(self.lines)}} if self.records else {}
        same = {"records": self.records, "turn_ids": self.turn_ids, "at": self.at + timedelta(hours=1)}
        child = Rollout(**same, forked_from_id=self.id, **base, **meta)
        child.total = self.total.copy()
        for line in self.lines[-1:] if self.records else self.lines:
            child.add(line["type"], **line["payload"])
        return child

    def subagent(self):
        return self.fork(source={"subagent": {"thread_spawn": {"parent_thread_id": self.id}}})

    def save(self, folder, lines=None):
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"rollout-{self.id}.jsonl"
        path.write_text(
            "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in self.lines[:lines])
        )
        return path
