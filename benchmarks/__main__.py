"""Measures each row beside its reference, at full size and at a tenth, and prints a Markdown table."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import click

from benchmarks.measuring import Measurement

# Each is a module in benchmarks/rows with `measure(size, folder)`. True if the database matters to it.
ROWS = {
    "importing": False,
    "sync": True,
    "busy": True,
    "reports": True,
    "review": True,
    "record": True,
    "hook": True,
    "growth": True,
}
HEADINGS = ["Work", "Database", "Time, memory", "Reference", "Its time", "Ratio", "Aim", "At a tenth"]


@click.command()
@click.argument("rows", nargs=-1, type=click.Choice(list(ROWS)))
@click.option("--database", "databases", multiple=True, type=click.Choice(["SQLite", "PostgreSQL"], False))
@click.option("--size", default=1.0, show_default=True, help="A factor for the amount of data.")
def main(rows: tuple[str, ...], databases: tuple[str, ...], size: float) -> None:
    """Measure the named rows, or all of them, on SQLite and on a throw-away PostgreSQL."""
    _print_line(HEADINGS)
    _print_line(["---"] * len(HEADINGS))
    for row in rows or ROWS:
        for database in (databases or ("SQLite", "PostgreSQL")) if ROWS[row] else ("SQLite",):
            for full, tenth in zip(
                _measure(row, size, database), _measure(row, size / 10, database), strict=True
            ):
                _print_line(list(_cells(full, tenth, database)))


def _measure(row: str, size: float, database: str) -> list[Measurement]:
    """Measures a row in a process of its own, so that one row's memory and caches are not another's."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="signbook-benchmark-")))
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SIGNBOOK_")}
        environment["SIGNBOOK_HOME"] = str(folder / "home")
        if database == "PostgreSQL":
            from tests.support.services import PostgreSQL

            environment["SIGNBOOK_DATABASE_URL"] = stack.enter_context(PostgreSQL(durable=True)).url  # type: ignore[no-untyped-call]
        subprocess.run(
            [sys.executable, "-m", "benchmarks.one_row", row, str(size), folder], env=environment, check=True
        )
        return [Measurement(**result) for result in json.loads((folder / "results.json").read_text())]


def _cells(full: Measurement, tenth: Measurement, database: str) -> Iterator[str]:
    ratio = full.seconds / full.reference_seconds
    yield from (
        full.work,
        database,
        _cost(full),
        full.reference,
        _duration(full.reference_seconds),
    )
    yield f"{ratio:.2f}" if ratio <= (full.limit or ratio) else f"**{ratio:.2f}, missed**"
    yield from (f"{full.limit:g}" if full.limit else "none", _cost(tenth))


def _cost(result: Measurement) -> str:
    return _duration(result.seconds) + (f", {result.megabytes:.0f} MB" if result.megabytes else "")


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def _print_line(cells: list[str]) -> None:
    click.echo(f"| {' | '.join(cells)} |")


main()
