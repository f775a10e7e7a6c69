"""Half a year of made-up transcripts, reduced and stored by the same code as real ones."""

import random
import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.utils import timezone

from core.accounts.actors import SIGNBOOK
from core.repos.models import Repository
from dashboard.demo import people
from dashboard.demo.repositories import BILLING, MAIN, PLATFORM, SOURCE_FILES, STOREFRONT
from learnings.agents.client.readers.claude_code.lines import decode_line
from learnings.agents.client.readers.claude_code.reader import ClaudeCodeReader
from learnings.agents.client.readers.reducer import Reducer
from learnings.agents.drafts.services import draft_signs
from learnings.agents.protocol import SessionReport

DAYS = 182
SESSIONS = {STOREFRONT: 110, BILLING: 80, PLATFORM: 45}
OPUS, SONNET, HAIKU = "claude-opus-4-6", "claude-sonnet-4-6", "claude-haiku-4-5-20251001"
SELF_HOSTED = "qwen3-coder"
FIRST_PULL_REQUEST = 900
LONG_CHANCE = 0.08
FIRST_CONTEXT, FULL_CONTEXT = 20_000, 190_000
TOPICS = ["retry-webhooks", "tax-rounding", "faster-search", "audit-export", "rate-limits", "tidy-config"]


@dataclass(frozen=True)
class Mishap:
    chance: float
    command: str
    error: str
    then: tuple[str, ...] = ()
    """The commands that work afterwards. EDIT stands for a change to a source file."""


EDIT = "edit"
NEEDS_APPROVAL = "This command requires approval"
MISHAPS = {
    STOREFRONT: [
        Mishap(0.2, "npm run typecheck", 'npm error Missing script: "typecheck"', ("npm run type-check",)),
        Mishap(0.08, "vite build", "sh: 1: vite: not found", ("npm ci", "vite build")),
        Mishap(0.06, "npm run preview", "Error: listen EADDRINUSE: address already in use :::4173"),
        Mishap(
            0.4, "npm test", "FAIL src/cart/total.test.ts\nTests: 1 failed, 48 passed", (EDIT, "npm test")
        ),
    ],
    BILLING: [
        Mishap(
            0.25, "alembic upgrade head", "bash: alembic: command not found", ("uv run alembic upgrade head",)
        ),
        Mishap(0.08, "psql billing", "psql: error: connection to server failed: Connection refused"),
        Mishap(
            0.2,
            "uv run ruff check",
            "billing/invoices.py:3:8: F401 `os` imported but unused\nFound 1 error.",
            (EDIT, "uv run ruff check"),
        ),
        Mishap(0.4, "uv run pytest", "FAILED tests/test_invoices.py::test_vat", (EDIT, "uv run pytest")),
    ],
    PLATFORM: [
        Mishap(0.25, "deploy plan --env staging", "unknown flag: --env", ("deploy plan --stage staging",)),
        Mishap(0.3, "go test ./...", "--- FAIL: TestRollback (0.01s)", (EDIT, "go test ./...")),
    ],
}
BLOCKS = {
    STOREFRONT: ["npx playwright test", "gh pr checks"],
    BILLING: ["docker compose up -d db", "python -c 'import billing'"],
    PLATFORM: ["terraform validate"],
}


def activity(repositories: Mapping[str, Repository]) -> None:
    for name, repository in repositories.items():
        chance = random.Random(f"sessions of {name}")
        reports = [_session(name, chance) for _ in range(SESSIONS[name])]
        people.upload(repository, reports)
        draft_signs(repository, "medium", by=SIGNBOOK)


def _session(name: str, chance: random.Random) -> SessionReport:
    days_ago = int(chance.triangular(0, DAYS, 0)) + 1  # The team uses agents more as time goes on.
    start = (timezone.now() - timedelta(days=days_ago)).replace(
        hour=chance.randint(8, 17), minute=chance.randrange(60)
    )
    start -= timedelta(days=max(0, start.weekday() - 4))
    fortnight = (DAYS - days_ago) // 14
    branch = MAIN if chance.random() < 0.15 else f"{TOPICS[fortnight % len(TOPICS)]}-{fortnight + 1}"
    transcript = Transcript(name, chance, start, branch)
    for _ in range(chance.randint(3, 12)):
        transcript.call("Read", {"file_path": transcript.source_file()})
    if not transcript.headless and chance.random() < LONG_CHANCE:
        transcript.go_on(chance.randint(50, 110))
    for mishap in MISHAPS[name]:
        if chance.random() < mishap.chance:
            transcript.suffer(mishap)
    if transcript.headless and chance.random() < 0.6:
        transcript.call("Bash", {"command": chance.choice(BLOCKS[name])}, NEEDS_APPROVAL)
    if not transcript.headless and chance.random() < 0.1:
        transcript.call(
            "Bash", {"command": "git stash"}, "The user doesn't want to proceed with this tool use."
        )
    if branch != MAIN and chance.random() < 0.3:
        transcript.add("pr-link", prNumber=FIRST_PULL_REQUEST + fortnight)
    report = transcript.finish()
    if transcript.headless and start.minute % 4:  # Most workflows pass their run's id.
        report.run_id = str(9_000_000 + days_ago * 60 + start.minute)
    return report


class Transcript:
    def __init__(self, name: str, chance: random.Random, start: datetime, branch: str) -> None:
        self.name, self.chance, self.now, self.branch = name, chance, start, branch
        self.key = str(uuid.UUID(int=chance.getrandbits(128), version=4))
        self.headless = chance.random() < 0.2
        self.model = SONNET if self.headless else chance.choice([OPUS, OPUS, SONNET])
        if name == PLATFORM and chance.random() < 0.08:
            self.model = SELF_HOSTED
        self.reader, self.reducer = ClaudeCodeReader(), Reducer()
        self.lines, self.context, self.is_cached = 0, FIRST_CONTEXT, True
        self.subagent: str | None = None

    def source_file(self) -> str:
        return f"/work/{self.name}/{self.chance.choice(SOURCE_FILES[self.name])}"

    def go_on(self, calls: int) -> None:
        """A long stretch of work, with pauses in which the cache expires, and now and then a subagent."""
        for _ in range(calls):
            if self.chance.random() < 0.04:
                self.now, self.is_cached = self.now + timedelta(minutes=self.chance.randint(8, 50)), False
                self.add("user", message={"content": "Go on."})
            self.call("Edit", {"file_path": self.source_file()}, most_written=3_000)
            if self.chance.random() < 0.02:
                self.delegate()

    def delegate(self) -> None:
        own, self.context, self.subagent = self.context, FIRST_CONTEXT, f"agent-{self.lines}"
        for _ in range(self.chance.randint(4, 9)):
            self.call("Read", {"file_path": self.source_file()})
        self.context, self.subagent = own, None

    def suffer(self, mishap: Mishap) -> None:
        self.call("Bash", {"command": mishap.command}, f"Exit code 1\n{mishap.error}")
        for command in mishap.then:
            if command == EDIT:
                self.call("Edit", {"file_path": self.source_file()})
            else:
                self.call("Bash", {"command": command})

    def call(self, tool: str, arguments: dict[str, str], error: str = "", most_written: int = 14_000) -> None:
        if self.context > FULL_CONTEXT:
            self.add("system", subtype="compact_boundary")
            self.context, self.is_cached = 2 * FIRST_CONTEXT, False
        key, written = f"{self.key}-{self.lines}", self.chance.randint(most_written // 7, most_written)
        cached = self.context if self.is_cached else 0
        usage = {
            "input_tokens": self.chance.randint(3, 300),
            "output_tokens": self.chance.randint(400, most_written * 3 // 7),
            "cache_creation_input_tokens": written + self.context - cached,
            "cache_read_input_tokens": cached,
        }
        self.context, self.is_cached = self.context + written, True
        model = HAIKU if tool == "Read" and self.chance.random() < 0.2 else self.model
        use = {"type": "tool_use", "id": key, "name": tool, "input": arguments}
        reply = {"id": key, "model": model, "stop_reason": "tool_use", "usage": usage, "content": [use]}
        self.add("assistant", message=reply)
        result = {"type": "tool_result", "tool_use_id": key, "content": error, "is_error": bool(error)}
        self.add("user", message={"content": [result]})

    def add(self, kind: str, **fields: Any) -> None:
        self.now += timedelta(seconds=self.chance.randint(5, 90))
        self.lines += 1
        place = {"cwd": f"/work/{self.name}", "gitBranch": self.branch, "timestamp": self.now.isoformat()}
        line = {"type": kind, "session_id" if self.headless else "sessionId": self.key, **place, **fields}
        line["agentId"] = self.subagent
        self.reducer.feed(self.reader.events(decode_line(msgspec.json.encode(line)), self.lines))

    def finish(self) -> SessionReport:
        if self.headless:
            self.add("result", subtype="success" if self.chance.random() < 0.9 else "error_max_turns")
        [report] = self.reducer.reports()
        return report
