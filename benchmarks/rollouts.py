"""Seeded Codex rollouts shaped like real ones: about 1.5 KB a line, and five lines a shell command."""

import json
import random
import uuid
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.transcripts import ERRORS, FAILING_SHARE, some_text

MODELS = ["gpt-5.2-codex", "gpt-5.3-codex"]
CALLS_PER_TURN = 15


def write_rollouts(folder: Path, total_bytes: int) -> int:
    """Returns the number of lines."""
    dice, written, lines = random.Random(1), 0, 0
    while written < total_bytes:
        key = str(uuid.UUID(int=dice.getrandbits(128), version=4))
        start = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=dice.randrange(250_000))
        file = folder / f"{start:%Y/%m/%d}/rollout-{start:%Y-%m-%dT%H-%M-%S}-{key}.jsonl"
        file.parent.mkdir(parents=True, exist_ok=True)
        entries = [
            {
                "timestamp": f"{start + timedelta(seconds=2 * n):%Y-%m-%dT%H:%M:%S}.000Z",
                "type": kind,
                "payload": payload,
            }
            for n, (kind, payload) in enumerate(_session(dice, key))
        ]
        text = "".join(
            json.dumps(entry, ensure_ascii=False, separators=(",", ":")) + "\n" for entry in entries
        )
        written, lines = written + file.write_bytes(text.encode()), lines + len(entries)
    return lines


def _session(dice: random.Random, key: str) -> Iterator[tuple[str, dict[str, Any]]]:
    meta = {
        "id": key,
        "cwd": "/srv/app",
        "source": "cli",
        "git": {"branch": f"feature-{dice.randrange(300)}"},
    }
    yield "session_meta", meta | {"base_instructions": {"text": some_text(dice, 20_000)}}
    model, total = dice.choice(MODELS), Counter[str]()
    for number in range(dice.randrange(20, 320)):
        if not number % CALLS_PER_TURN:
            yield "turn_context", {"turn_id": f"{key}-{number}", "cwd": "/srv/app", "model": model}
            yield "event_msg", {"type": "user_message", "message": some_text(dice, 400)}
        command, said = "git diff", f"Exit code 0\n{some_text(dice, 4500)}"
        if dice.random() < FAILING_SHARE:
            command, said = (
                text.format(n=n) for n in [dice.randrange(40)] for text in dice.choice(ERRORS[:3])
            )
        code, _, output = said.removeprefix("Exit code ").partition("\n")
        call = f"call_{dice.randbytes(12).hex()}"
        arguments = json.dumps({"cmd": command, "workdir": "/srv/app"})
        yield (
            "response_item",
            {"type": "reasoning", "summary": [], "encrypted_content": dice.randbytes(500).hex()},
        )
        yield "event_msg", {"type": "agent_message", "message": some_text(dice, 400)}
        yield (
            "response_item",
            {"type": "function_call", "name": "exec_command", "arguments": arguments, "call_id": call},
        )
        output = f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}"
        yield "response_item", {"type": "function_call_output", "call_id": call, "output": output}
        cached, fresh, written = dice.randrange(150_000), dice.randrange(1, 4000), dice.randrange(50, 900)
        last = {"input_tokens": cached + fresh, "cached_input_tokens": cached, "output_tokens": written}
        last["total_tokens"] = cached + fresh + written
        total.update(last)
        yield (
            "event_msg",
            {"type": "token_count", "info": {"total_token_usage": dict(total), "last_token_usage": last}},
        )
