"""Importing a gigabyte of each agent's files, and importing it again, beside ccusage. Needs npm."""

import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Measurement, run_program
from benchmarks.rollouts import write_rollouts
from benchmarks.site import SIGNBOOK
from benchmarks.transcripts import write_transcripts
from dashboard.demo.build import create_remote
from learnings.agents.protocol import Agent

CCUSAGE = "ccusage@20.0.24"
ROUNDS = 3
FILES = {Agent.CLAUDE: ("projects", write_transcripts), Agent.CODEX: ("sessions", write_rollouts)}
TOKENS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_write": "cacheCreationTokens",
    "cache_read": "cacheReadTokens",
}


def measure(size: float, folder: Path) -> Iterator[Measurement]:
    create_remote(folder / "app.git", {"main": {"README.md": "# App\n"}})
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, CCUSAGE], check=True)
    for agent in Agent:
        yield from _compare(agent, round(10**9 * size), folder)


def _compare(agent: Agent, total_bytes: int, folder: Path) -> Iterator[Measurement]:
    subfolder, write = FILES[agent]
    projects = folder / agent / subfolder
    lines = write(projects, total_bytes)
    ccusage = [str(folder / "node_modules/.bin/ccusage"), agent.value, "daily", "--offline", "--json"]
    only_these = {
        "HOME": str(folder),
        "CLAUDE_CONFIG_DIR": str(projects.parent),
        "CODEX_HOME": str(projects.parent),
        "XDG_CONFIG_HOME": str(folder),
    }

    first, again, theirs = [], [], []
    for round_number in range(ROUNDS):
        home = {"SIGNBOOK_HOME": f"{os.environ['SIGNBOOK_HOME']}-{agent}-{round_number}"}
        run_program([SIGNBOOK, "repo", "add", folder / "app.git"], env=home)
        first.append(run_program([SIGNBOOK, "import", projects, "--repo", "app"], env=home))
        again.append(run_program([SIGNBOOK, "import", projects, "--repo", "app"], env=home))
        theirs.append(run_program(ccusage, env=only_these))

    totals = json.loads(run_program([SIGNBOOK, "sessions", "--json"], env=home).output)
    expected = json.loads(theirs[-1].output)["totals"]
    assert totals["tokens"] == {ours: expected[name] for ours, name in TOKENS.items()}
    cost = expected["costUSD" if agent is Agent.CODEX else "totalCost"]
    assert abs(totals["cost_usd"] - cost) < 0.005, (totals["cost_usd"], cost)

    reference = statistics.median(run.seconds for run in theirs)
    size = f"{total_bytes / 10**9:g} GB in {lines:,} lines of {agent.label}"
    work = f"`signbook import` of {size}, with equal totals"
    for name, runs, limit in ((work, first, 2.5), ("The same import again", again, 1)):
        seconds, megabytes = (
            statistics.median(run.seconds for run in runs),
            max(run.megabytes for run in runs),
        )
        yield Measurement(name, seconds, CCUSAGE, reference, limit, megabytes)
