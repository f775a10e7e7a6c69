"""Output and options for commands. Text from repositories cannot style or control the terminal."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any

import click
from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from core.text.hidden import reveal

COLUMN_GAP = 3

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")


def say(message: str) -> None:
    click.echo(reveal(message))


def note(message: str) -> None:
    """On standard error, which leaves standard output to the result."""
    click.echo(reveal(message), err=True)


def warn(message: str) -> None:
    note(f"Warning: {message}")


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=_as_json))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "") -> None:
    cells = [[reveal(str(cell)) for cell in row] for row in rows]
    if empty and not cells:
        say(empty)
    elif sys.stdout.isatty():
        _print_folded(headings, cells)
    else:
        _print_lines([headings, *cells])


@contextmanager
def spinner(title: str) -> Iterator[Callable[[str], None]]:
    """Shows work in progress on a terminal, and yields a function that names the current step."""
    with Console(stderr=True).status(Text(title)) as status:
        yield lambda step: status.update(Text(reveal(f"{title}: {step}")))


def _print_folded(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Fits a table to the terminal without breaking a word, so that ids can be copied."""
    console = Console()
    widths = _fitted_widths(list(zip(headings, *rows, strict=True)), console.width)
    if widths is None:
        blocks = ("\n".join(map(": ".join, zip(headings, row, strict=True))) for row in rows)
        click.echo("\n\n".join(blocks))
        return
    columns = (Column(heading, width=width) for heading, width in zip(headings, widths, strict=True))
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    console.print(table)


def _fitted_widths(columns: Sequence[Sequence[str]], screen: int) -> list[int] | None:
    """Narrows the widest columns first, down to their longest words. None if that is still too wide."""
    room = screen - COLUMN_GAP * (len(columns) - 1)
    full = [max(map(cell_len, cells)) for cells in columns]
    least = [max(map(cell_len, " ".join(cells).split()), default=0) for cells in columns]
    for cap in range(room, 0, -1):
        widths = [max(low, min(high, cap)) for low, high in zip(least, full, strict=True)]
        if sum(widths) <= room:
            return widths
    return None


def _print_lines(rows: Sequence[Sequence[str]]) -> None:
    """In a pipe, each row is exactly one line, for grep and wc."""
    rows = [[" ".join(cell.split()) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    click.echo("\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows))


def _as_json(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    raise TypeError(f"{type(value).__name__} has no JSON form")


class GivenPath(click.Path):
    """Refuses an empty argument, which an unset variable gives and which would mean the current folder."""

    def __init__(self, **checks: Any) -> None:
        super().__init__(path_type=Path, **checks)

    def convert(
        self, value: str | os.PathLike[str], param: click.Parameter | None, ctx: click.Context | None
    ) -> Any:
        if value == "":
            self.fail(
                "The path is empty. Is a variable not set? Give `.` for the current folder.", param, ctx
            )
        return super().convert(value, param, ctx)
