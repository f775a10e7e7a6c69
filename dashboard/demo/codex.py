"""Two months of made-up Codex rollouts. In the storefront they miss the signs, which are in CLAUDE.md."""

import json
import random
import uuid
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.utils import timezone

from core.accounts.actors import SIGNBOOK
from core.repos.models import Repository
from dashboard.demo import people
from dashboard.demo.repositories import MAIN, PLATFORM, SOURCE_FILES, STOREFRONT
from dashboard.demo.sessions import EDIT, MISHAPS
from learnings.agents.client.readers.codex.reader import CodexReader
from learnings.agents.client.readers.reducer import Reducer
from learnings.agents.drafts.services import draft_signs
from learnings.agents.outcomes.services import measure_all
from learnings.agents.protocol import SessionReport

DAYS = 60
SESSIONS = {STOREFRONT: 18, PLATFORM: 12}


def activity(repositories: Mapping[str, Repository]) -> None:
    for name, number in SESSIONS.items():
        chance = random.Random(f"Codex sessions of {name}")
        people.upload(repositories[name], [_session(name, chance) for _ in range(number)])
        draft_signs(repositories[name], "medium", by=SIGNBOOK)
    measure_all(Repository.objects.filter(name__in=SESSIONS))


def _session(name: str, chance: random.Random) -> SessionReport:
    rollout = Rollout(name, chance)
    for file in chance.choices(SOURCE_FILES[name], k=chance.randint(8, 24)):
        rollout.run(f"sed -n 1,200p {file}")
    for mishap in (one for one in MISHAPS[name] if chance.random() < one.chance):
        rollout.run(mishap.command, mishap.error)
        for command in mishap.then:
            rollout.run(f"apply_patch '\n*** Update File: {file}\n'" if command == EDIT else command)
    if chance.random() < 0.2:
        rollout.run("gh pr list", "error connecting to api.github.com\ncheck your internet connection")
    [report] = rollout.reducer.reports()
    return report


class Rollout:
    def __init__(self, name: str, chance: random.Random) -> None:
        self.chance, self.key = chance, str(uuid.UUID(int=chance.getrandbits(128), version=4))
        day = timezone.now() - timedelta(days=chance.randint(1, DAYS))
        self.now = day.replace(hour=chance.randint(8, 17)) - timedelta(days=max(0, day.weekday() - 4))
        self.reader, self.reducer = CodexReader(), Reducer()
        self.lines, self.context = 0, 12_000
        self.add("session_meta", id=self.key, cwd=f"/work/{name}", git={"branch": MAIN})
        model = chance.choice(["gpt-5.5", "gpt-5.4"])
        self.add("turn_context", model=model, sandbox_policy={"type": "workspace-write"})
        self.add("event_msg", type="user_message", message="Go on.")

    def run(self, command: str, error: str = "") -> None:
        key, cached = f"{self.key}-{self.lines}", self.context
        self.context += self.chance.randint(2_000, 9_000)
        call = {"call_id": key, "name": "exec_command", "arguments": json.dumps({"cmd": command})}
        self.add("response_item", type="function_call", **call)
        usage = {"input_tokens": self.context, "cached_input_tokens": cached}
        self.add(
            "token_usage_record",
            response_id=key,
            usage=usage | {"output_tokens": self.chance.randint(200, 2_000)},
        )
        output = f"Process exited with code {int(bool(error))}\nOutput:\n{error}"
        self.add("response_item", type="function_call_output", call_id=key, output=output)

    def add(self, kind: str, **payload: Any) -> None:
        self.now += timedelta(seconds=self.chance.randint(2, 30))
        self.lines += 1
        line = json.dumps({"timestamp": self.now.isoformat(), "type": kind, "payload": payload})
        self.reducer.feed(self.reader.events(self.reader.decode(line), self.lines))
