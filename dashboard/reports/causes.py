"""Spend by what drove it. Only sessions tell that, so PR operations are one row."""

from collections.abc import Callable
from decimal import Decimal

from dashboard.reports.base import Column, Table, Unit, ratio
from dashboard.reports.filters import Scope
from dashboard.rollups.facts import Row
from dashboard.rollups.models import SpendPart
from learnings.agents.cost.causes import CauseRow, cause_rows

OPERATIONS: Row = {"name": "operations", "label": "PR operations", "meaning": "They report only a total."}


def causes_of_sessions(spent: Row) -> list[CauseRow]:
    return cause_rows(spent | {"cost_usd": spent["sessions_usd"]})


def causes_table(scope: Scope, total: Callable[[], Row]) -> Table:
    def rows() -> list[Row]:
        spent = total()
        found: list[Row] = [vars(row) | {"meaning": row.name.meaning} for row in causes_of_sessions(spent)]
        found.append(
            OPERATIONS | {"cost_usd": (spent["cost_usd"] or 0) - (spent["sessions_usd"] or Decimal(0))}
        )
        shown = (
            row | {"share": ratio(row["cost_usd"], spent["cost_usd"])} for row in found if row["cost_usd"]
        )
        return sorted(shown, key=lambda row: -row["cost_usd"])

    def entries(row: Row) -> str:
        if "name" not in row:
            return scope.link("spend", "entries")
        if row["name"] == OPERATIONS["name"]:
            return scope.link("spend", "entries", part="operations")
        return scope.link("spend", "entries", part=SpendPart.SESSIONS, cause=row["name"])

    columns = [
        Column("label", "Cause"),
        Column("cost_usd", "Cost", Unit.DOLLARS, entries),
        Column("share", "Share", Unit.PROGRESS),
        Column("meaning", ""),
        Column("name", "name", on_page=False),
    ]
    return Table("Spend by cause", columns, rows, total=total)
