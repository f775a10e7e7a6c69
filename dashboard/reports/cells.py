"""A table's values as people read them."""

from collections.abc import Sequence

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from core.pages.templatetags.signbook import badge
from dashboard.reports.parts import Column, Table
from dashboard.reports.units import Unit
from dashboard.rollups.expenses import Row

LONGEST_TEXT = 140
TONES = {
    **dict.fromkeys(("merged", "applied", "on track"), "good"),
    **dict.fromkeys(("open", "approved", "proposed"), "info"),
    **dict.fromkeys(("abandoned", "pending", "over 80%", "heading over", "project gone"), "warning"),
    "used up": "bad",
}


def shown_columns(table: Table, rows: Sequence[Row]) -> list[Column]:
    on_page = [column for column in table.columns if column.on_page]
    return [column for column in on_page if column.unit != Unit.URL or any(row[column.key] for row in rows)]


def text_of(column: Column, row: Row) -> str:
    value = row[column.key]
    if value is None and column.key == "cost_usd" and row.get("without_cost"):
        return "unknown"
    return column.unit.show(value)


def as_html(columns: Sequence[Column], row: Row) -> SafeString:
    """Built here, since a template would take most of a report's time over its cells."""
    return format_html_join(
        "", '<td class="{}">{}</td>', ((style_of(one), _content(one, row)) for one in columns)
    )


def style_of(column: Column) -> str:
    return "number" if column.unit.is_number else f"{column.unit} {column.key}"


def _content(column: Column, row: Row) -> str:
    if column.key not in row:
        return ""
    value, text = row[column.key], text_of(column, row)
    if column.unit == Unit.BADGE:
        return badge(text, TONES.get(value, ""))
    if column.unit == Unit.URL:
        return format_html('<a href="{}">Open&nbsp;↗</a>', value) if value else ""
    if column.unit == Unit.PROGRESS and value is not None:
        bar = '<div class="sb-progress"><span class="{}" style="width: {}%"></span></div>{}'
        return format_html(
            f"<div>{bar}</div>", TONES.get(row.get("state", ""), ""), round(min(value, 1) * 100), text
        )
    text = text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"
    link = column.link(row) if column.link and value else ""
    return format_html('<a href="{}">{}</a>', link, text) if link else text
