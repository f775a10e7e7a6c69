"""Output for commands. Text from repositories cannot style or control the terminal."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from typing import Any

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from core.text.hidden import reveal

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")


def say(message: str) -> None:
    click.echo(reveal(message))


def warn(message: str) -> None:
    click.echo(reveal(f"Warning: {message}"), err=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, indent=2, default=_as_json))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str = "") -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*(Text(reveal(str(cell))) for cell in row))
    if empty and not table.rows:
        say(empty)
    else:
        # In a pipe, a row stays on one line for grep.
        Console(width=None if sys.stdout.isatty() else 1000).print(table)


@contextmanager
def spinner(title: str) -> Iterator[Callable[[str], None]]:
    """Shows work in progress on a terminal, and yields a function that names the current step."""
    with Console(stderr=True).status(Text(title)) as status:
        yield lambda step: status.update(Text(reveal(f"{title}: {step}")))


def _as_json(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, date):
        return value.isoformat().replace("+00:00", "Z")
    raise TypeError(f"{type(value).__name__} has no JSON form")
