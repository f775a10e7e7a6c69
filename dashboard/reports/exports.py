"""Reports and tables as JSON and CSV."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

from core.pages.api import AmountsAsNumbers
from core.text.spreadsheets import csv_lines
from dashboard.reports.base import Report, Table


def as_document(report: Report) -> dict[str, Any]:
    period = report.period
    return {
        "report": report.name,
        "since": period.since,
        "until": period.until,
        "up_to_date": report.scope.is_up_to_date,
        "not_reporting": None if report.gap is None else report.gap.missing,
        "figures": {
            figure.key: {
                "value": figure.value,
                "previous": figure.previous,
                "without_cost": figure.without_cost,
                "lower_bounds": figure.lower_bounds,
            }
            for figure in report.figures()
        },
        "tables": {
            key: list(map(report.tables[key].record, report.tables[key].rows)) for key in report.summaries()
        },
        "details": list(report.details()),
        **report.beside_tables(),
    }


def as_csv(table: Table) -> Iterator[str]:
    rows = (list(table.record(row).values()) for row in table.rows)
    return csv_lines(chain([[column.key for column in table.columns]], rows))


def as_json(table: Table) -> Iterator[str]:
    """Row by row, so that a million need no more memory than one."""
    yield "["
    for place, row in enumerate(table.rows):
        yield ("," if place else "") + "\n" + json.dumps(table.record(row), cls=AmountsAsNumbers)
    yield "\n]\n"
