"""Importing a gigabyte of transcripts, and importing it again, beside ccusage. Needs npm."""

import json
import os
import statistics
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Measurement, run_program
from benchmarks.site import SIGNBOOK
from benchmarks.transcripts import write_transcripts
from dashboard.demo.build import create_remote

CCUSAGE = "ccusage@20.0.24"
ROUNDS = 3
TOKENS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_write": "cacheCreationTokens",
    "cache_read": "cacheReadTokens",
}


def measure(size: float, folder: Path) -> Iterator[Measurement]:
    projects, total_bytes = folder / "claude" / "projects", round(10**9 * size)
    lines = write_transcripts(projects, total_bytes)
    create_remote(folder / "app.git", {"main": {"README.md": "# App\n"}})
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, CCUSAGE], check=True)
    ccusage = [str(folder / "node_modules/.bin/ccusage"), "claude", "daily", "--offline", "--json"]
    only_these = {
        "HOME": str(folder),
        "CLAUDE_CONFIG_DIR": str(projects.parent),
        "XDG_CONFIG_HOME": str(folder),
    }

    first, again, theirs = [], [], []
    for round_number in range(ROUNDS):
        home = {"SIGNBOOK_HOME": f"{os.environ['SIGNBOOK_HOME']}-{round_number}"}
        run_program([SIGNBOOK, "repo", "add", folder / "app.git"], env=home)
        first.append(run_program([SIGNBOOK, "import", projects, "--repo", "app"], env=home))
        again.append(run_program([SIGNBOOK, "import", projects, "--repo", "app"], env=home))
        theirs.append(run_program(ccusage, env=only_these))

    totals = json.loads(run_program([SIGNBOOK, "sessions", "--json"], env=home).output)
    expected = json.loads(theirs[-1].output)["totals"]
    assert totals["tokens"] == {ours: expected[name] for ours, name in TOKENS.items()}
    assert abs(totals["cost_usd"] - expected["totalCost"]) < 0.005, (
        totals["cost_usd"],
        expected["totalCost"],
    )

    reference = statistics.median(run.seconds for run in theirs)
    work = f"`signbook import` of {total_bytes / 10**9:g} GB in {lines:,} lines, with equal totals"
    for name, runs, limit in ((work, first, 3), ("The same import again", again, 1)):
        seconds, megabytes = (
            statistics.median(run.seconds for run in runs),
            max(run.megabytes for run in runs),
        )
        yield Measurement(name, seconds, CCUSAGE, reference, limit, megabytes)
