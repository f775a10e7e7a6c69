"""Adds up rows of stored sums, and makes a figure of their cost."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dashboard.reports.base import Figure, Unit
from dashboard.rollups.facts import Row


def added(rows: Iterable[Row], measure: str = "cost_usd") -> Any:
    """The sum of a measure where it is known, or None if it is known nowhere."""
    known = [row[measure] for row in rows if row[measure] is not None]
    return sum(known) if known else None


def cost_figure(
    key: str,
    title: str,
    rows: Sequence[Row],
    earlier: Sequence[Row],
    link: Callable[..., str],
    note: str = "",
) -> Figure:
    """The cost of some rows of sums, and what it leaves out. `link` takes filters for their single rows."""
    return Figure(
        key,
        title,
        added(rows),
        Unit.DOLLARS,
        link(),
        note,
        previous=added(earlier),
        without_cost=added(rows, "without_cost") or 0,
        without_cost_link=link(cost="unknown"),
        lower_bounds=added(rows, "lower_bounds") or 0,
        lower_bounds_link=link(cost="lower_bound"),
    )
