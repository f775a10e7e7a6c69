"""Usage: python -m benchmarks.one_row ROW SIZE FOLDER. Also the thing to run under a profiler."""

import gc
import json
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from config.cli.startup import start_django

row, size, folder = sys.argv[1], float(sys.argv[2]), Path(sys.argv[3])
gc.set_threshold(20_000)  # As the `signbook` command does.
start_django()
results = import_module(f"benchmarks.rows.{row}").measure(size, folder)
(folder / "results.json").write_text(json.dumps([asdict(result) for result in results], indent=2))
