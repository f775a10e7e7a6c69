"""Draws a report's tables, and the changes on a session's page."""

from collections.abc import Sequence
from typing import Any

from django import template
from django.core.paginator import Page
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode
from django.utils.safestring import SafeString

from core.pages.templatetags.signbook import badge
from dashboard.reports.base import Column, Report, Unit
from dashboard.reports.filters import all_time, path_of
from dashboard.rollups.facts import Row
from dashboard.ties.queries import of_session
from learnings.agents.models import Session

register = template.Library()

LONGEST_TEXT = 140
TONES = {
    **dict.fromkeys(("merged", "applied", "on track", "reporting"), "good"),
    **dict.fromkeys(("open", "approved", "proposed"), "info"),
    **dict.fromkeys(("abandoned", "pending", "over 80%", "heading over", "project gone", "quiet"), "warning"),
    **dict.fromkeys(("used up", "never"), "bad"),
}


@register.inclusion_tag("reports/parts/rows.html")
def table_rows(report: Report, key: str, most: int = 10, page: Page[Row] | None = None) -> dict[str, Any]:
    """The first rows of a table with a link to the others, or one page of it."""
    table = report.tables[key]
    rows = table.rows[:most] if page is None else list(page)
    columns = table.shown_columns(rows)
    size = len(table.rows)
    return {
        "headings": [(column.title, _style_of(column)) for column in columns],
        "rows": [_cells(columns, row) for row in rows],
        "total": _cells(columns[1:], table.total()) if table.total and size > 1 else "",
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


@register.inclusion_tag("reports/parts/changes_of_session.html")
def changes_of_session(session: Session) -> dict[str, Any]:
    """Each links to all the sessions of that change."""
    if not (changes := list(of_session(session))):
        return {}
    ever = all_time([session.repository_id])
    filters: Row = {"repo": session.repository.name, "since": ever.since, "until": ever.until}
    for change in changes:
        query = urlencode(filters | {"number": change["number"]})
        change |= {"link": f"{path_of('changes', 'entries')}?{query}", "tone": TONES[change["tie"]]}
    return {"changes": changes}


def _cells(columns: Sequence[Column], row: Row) -> SafeString:
    """Returns a row's cells. A template would take most of a report's time to draw them."""
    return format_html_join(
        "", '<td class="{}">{}</td>', ((_style_of(one), _content(one, row)) for one in columns)
    )


def _style_of(column: Column) -> str:
    return "number" if column.unit.is_number else f"{column.unit} {column.key}"


def _content(column: Column, row: Row) -> str:
    if column.key not in row:
        return ""
    value, text = row[column.key], column.text_of(row)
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
