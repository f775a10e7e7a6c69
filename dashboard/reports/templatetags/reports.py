from typing import Any

from django import template
from django.core.paginator import Page

from dashboard.reports.cells import as_html, shown_columns, style_of
from dashboard.reports.parts import Report
from dashboard.rollups.expenses import Row

register = template.Library()


@register.inclusion_tag("reports/parts/rows.html")
def table_rows(report: Report, key: str, most: int = 10, page: Page[Row] | None = None) -> dict[str, Any]:
    """The first rows of a table with a link to the others, or one page of it."""
    table = report.tables[key]
    rows = table.rows[:most] if page is None else list(page)
    columns = shown_columns(table, rows)
    size = len(table.rows)
    return {
        "headings": [(column.title, style_of(column)) for column in columns],
        "rows": [as_html(columns, row) for row in rows],
        "total": as_html(columns[1:], table.total()) if table.total and size > 1 else "",
        "empty": table.empty,
        "size": size,
        "more": report.scope.link(report.name, key) if page is None and size > most else "",
    }


@register.inclusion_tag("reports/parts/heading.html")
def table_heading(report: Report, key: str, drawn: bool = False, kept: Row | None = None) -> dict[str, Any]:
    """A table that is `drawn` as a chart links to its rows too."""
    formats = {"Table": None, "CSV": "csv", "JSON": "json"} if drawn else {"CSV": "csv", "JSON": "json"}
    links = [
        (label, report.scope.link(report.name, key, format=kind, **kept or {}))
        for label, kind in formats.items()
    ]
    return {"title": report.tables[key].title, "links": links}
