"""Seeded transcripts shaped like real interactive ones: about 3 KB a line, and three lines a tool call."""

import json
import random
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

MODELS = ["claude-opus-4-5-20251101", "claude-sonnet-4-5-20250929", "claude-haiku-4-5-20251001"]
FAILING_SHARE = 0.05
ERRORS = [
    ("tool{n} build", "Exit code 127\nbash: line 1: tool{n}: command not found"),
    ("pnpm run script{n}", 'Exit code 1\nERR_PNPM_NO_SCRIPT Missing script: "script{n}"'),
    ("pytest tests/test_{n}.py", "Exit code 1\nFAILED tests/test_{n}.py::test_it - assert 1 == 2\n1 failed"),
    ("rm -r build{n}", "This command requires approval"),
]
SOURCE_LINE = '    {n}→    total = sum(line.amount for line in order["lines"])  # \\d+ {n}\n'
SOURCE = "".join(SOURCE_LINE.format(n=n) for n in range(3000))


def write_transcripts(folder: Path, total_bytes: int) -> int:
    """Returns the number of lines."""
    dice, written, lines = random.Random(1), 0, 0
    while written < total_bytes:
        session = _Session(dice)
        file = folder / f"-srv-app-{dice.randrange(8)}" / f"{session.key}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        entries = [entry for _ in range(dice.randrange(20, 320)) for entry in session.tool_call()]
        text = "".join(
            json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n" for entry in entries
        )
        written, lines = written + file.write_bytes(text.encode()), lines + len(entries)
    return lines


def some_text(dice: random.Random, mean_length: int) -> str:
    start = dice.randrange(len(SOURCE) // 2)
    return SOURCE[start : start + round(dice.expovariate(1 / mean_length))]


class _Session:
    def __init__(self, dice: random.Random) -> None:
        self.dice = dice
        self.key, self.model, self.branch = self._id(), dice.choice(MODELS), f"feature-{dice.randrange(300)}"
        self.at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=dice.randrange(250_000))

    def tool_call(self) -> Iterator[dict[str, Any]]:
        """Both blocks of a message are saved as lines of their own, each with the usage so far."""
        dice, call, request = self.dice, f"toolu_{self._id()}", f"req_{self._id()}"
        fails = dice.random() < FAILING_SHARE
        command, error = (text.format(n=n) for n in [dice.randrange(40)] for text in dice.choice(ERRORS))
        message = {"id": f"msg_{self._id()}", "type": "message", "role": "assistant", "model": self.model}
        usage = {
            "input_tokens": dice.randrange(20),
            "cache_creation_input_tokens": (cached := dice.randrange(4000)),
            "cache_read_input_tokens": dice.randrange(150_000),
            "cache_creation": {"ephemeral_5m_input_tokens": cached, "ephemeral_1h_input_tokens": 0},
            "service_tier": "standard",
        }
        thinking = {
            "type": "thinking",
            "thinking": some_text(dice, 500),
            "signature": dice.randbytes(150).hex(),
        }
        use = {
            "type": "tool_use",
            "id": call,
            "name": "Bash",
            "input": {"command": command if fails else "git diff"},
        }
        for block, output, stop in ((thinking, 5, None), (use, dice.randrange(50, 900), "tool_use")):
            parts = {"content": [block], "stop_reason": stop, "usage": usage | {"output_tokens": output}}
            yield self._line("assistant", message=message | parts, requestId=request)
        text = error if fails else some_text(dice, 3000)
        result = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": fails}
        yield self._line(
            "user", message={"role": "user", "content": [result]}, toolUseResult={"stdout": text}
        )

    def _line(self, kind: str, **fields: Any) -> dict[str, Any]:
        self.at += timedelta(seconds=self.dice.randrange(1, 9))
        place = {"cwd": "/srv/app", "sessionId": self.key, "version": "2.1.240", "gitBranch": self.branch}
        stamp = {"uuid": self._id(), "timestamp": f"{self.at:%Y-%m-%dT%H:%M:%S}.000Z"}
        return {"parentUuid": self._id(), "isSidechain": False, **place, "type": kind, **fields, **stamp}

    def _id(self) -> str:
        return str(uuid.UUID(int=self.dice.getrandbits(128), version=4))
