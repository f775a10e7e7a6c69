"""A seeded repository with a large metadata branch."""

import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from claudestep.formats.names import METADATA_BRANCH
from dashboard.demo.build import create_remote

PULLS_PER_PROJECT = 50
TYPES = ("PRCreation", "PRRefinement", "PRSummary")


def create_metadata_remote(remote: Path, projects: int) -> None:
    dice = random.Random(1)
    files = {f"projects/p{n}.json": json.dumps(_project(n, dice), indent=2) for n in range(projects)}
    create_remote(remote, {"main": {"README.md": "# App\n"}, METADATA_BRANCH: files})


def _project(number: int, dice: random.Random) -> dict[str, Any]:
    pulls = []
    for index in range(1, PULLS_PER_PROJECT + 1):
        pr_number = number * PULLS_PER_PROJECT + index
        at = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=dice.randrange(250_000))).isoformat()
        operations = [
            {
                "type": kind,
                "model": dice.choice(["claude-sonnet-4", "claude-opus-4"]),
                "cost_usd": dice.randrange(1, 20_000) / 10_000,
                "created_at": at,
                "workflow_run_id": pr_number,
                "tokens_input": dice.randrange(50_000),
                "tokens_output": dice.randrange(5_000),
                "duration_seconds": dice.randrange(3000) / 10,
            }
            for kind in TYPES
        ]
        pulls.append(
            {
                "task_index": index,
                "pr_number": pr_number,
                "branch_name": f"claude-step-p{number}-{index}",
                "reviewer": f"reviewer-{dice.randrange(20)}",
                "pr_state": dice.choices(["merged", "open", "closed"], [8, 1, 1])[0],
                "created_at": at,
                "ai_operations": operations,
            }
        )
    tasks = [
        {"index": n, "description": f"Convert module {n} of part {number}", "status": "completed"}
        for n in range(1, len(pulls) + 1)
    ]
    head = {"schema_version": "2.0", "project": f"p{number}", "last_updated": "2026-07-01T00:00:00Z"}
    return head | {"tasks": tasks, "pull_requests": pulls}
