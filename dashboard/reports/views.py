"""The reports' pages, with their filter form."""

from dataclasses import replace
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.http import content_disposition_header
from django.utils.safestring import SafeString
from django.views.decorators.http import require_safe
from django_htmx.http import push_url

from claudestep.models import Project
from core.accounts.actors import actor_of
from core.accounts.models import Team
from core.errors import Refused
from core.pages.rendering import is_htmx, render_page
from core.repos.queries import visible_repositories
from dashboard.contents import contents_for
from dashboard.reports import exports
from dashboard.reports.base import Report
from dashboard.reports.breakdowns import BREAKDOWNS
from dashboard.reports.catalogue import REPORTS, open_report
from dashboard.reports.dimensions import DIMENSIONS, NONE, PERSON, PROJECT, REPOSITORY, TEAM, Dimension
from dashboard.reports.filters import DATES, LAST_MONTH, SHARED, Filters, Scope, all_time
from dashboard.rollups.periods import Period
from dashboard.rollups.sums import SPEND
from learnings.agents.sessions.people import OTHERS, is_stand_in, shown_name

ROWS_PER_PAGE = 50
MOST_OPTIONS = 300
PRESETS = {7: "7 days", 30: "30 days", 90: "90 days", 182: "6 months", 365: "1 year"}
MONTHS_OFFERED = 6


@require_safe
def report_page(request: HttpRequest, report: str = "spend") -> HttpResponse:
    opened = _open(request, report)
    by = request.GET.get("by") if request.GET.get("by") in BREAKDOWNS else None
    contents = contents_for(actor_of(request))
    context = _frame(opened, "", {"by": by} if by else {}, contents) | {
        "figures": opened.shown_figures(),
        "charts": opened.charts(),
        "breakdown": f"by_{by or 'repository'}",
        "breakdowns": [
            (f"by_{name}", name.replace("_", " "), opened.scope.link(report, by=name))
            for name, (dimension, *_) in BREAKDOWNS.items()
            if name == by or dimension.needs in contents
        ],
    }
    return _render(request, f"reports/{report}.html", context)


@require_safe
def table_page(request: HttpRequest, report: str, table: str) -> HttpResponseBase:
    opened = _open(request, report)
    found = opened.table(table)
    if "format" in request.GET:
        return _export(opened, table, request.GET["format"])
    given = opened.scope.filters.given if table in opened.details() else {}
    narrowing = {name: value for name, value in given.items() if name not in SHARED}
    rows: Any = found.rows
    context = _frame(opened, table, narrowing, contents_for(actor_of(request))) | {
        "key": table,
        "page": Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page")),
        "narrowings": [
            (name, value, opened.scope.link(report, table, **narrowing | {name: None}))
            for name, value in narrowing.items()
        ],
    }
    return _render(request, "reports/table.html", context)


def _open(request: HttpRequest, report: str) -> Report:
    filters = Filters.read(request.GET)
    if is_htmx(request) and filters.repo and filters.project not in ("", NONE):
        # The form still holds the project of the repository that was chosen before.
        chosen = visible_repositories(request).narrowed_to(filters.repo)
        if not Project.objects.filter(repository__in=chosen, name=filters.project).exists():
            filters.project = ""
    return open_report(report, actor_of(request), filters)


def _frame(report: Report, table: str, kept: dict[str, Any], contents: set[str]) -> dict[str, Any]:
    """The tabs and the filter form. `kept` is what else in the URL outlasts a change of filter."""
    scope, filters = report.scope, report.scope.filters
    return {
        "title": report.title,
        "report": report,
        "tabs": [
            (kind.title, scope.link(name), name == report.name)
            for name, kind in REPORTS.items()
            if name == report.name or contents.intersection(kind.needs)
        ],
        "contents": contents,
        "presets": [
            (label, scope.link(report.name, table, **dict.fromkeys(DATES) | dates, **kept), current)
            for label, dates, current in _date_presets(report)
        ],
        "dates": {name: value for name, value in filters.given.items() if name in DATES},
        "selects": _selects(report),
        "kept": kept,
        "own_link": scope.link(report.name, table, **kept),
        "report_link": scope.link(report.name),
    }


def _render(request: HttpRequest, template: str, context: dict[str, Any]) -> HttpResponse:
    response = render_page(request, template, context)
    # The form sends its empty fields too, and they would clutter the address.
    return push_url(response, context["own_link"]) if is_htmx(request) else response


def _export(report: Report, key: str, kind: str) -> StreamingHttpResponse:
    if kind == "csv":
        lines = exports.as_csv(report.table(key))
        response = StreamingHttpResponse(lines, content_type="text/csv; charset=utf-8")
    elif kind == "json":
        response = StreamingHttpResponse(exports.as_json(report.table(key)), content_type="application/json")
    else:
        raise Refused("A table can be exported as csv or json.")
    name = f"{report.name}-{key}-{report.period.since}-{report.period.until}.{kind}"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


def _selects(report: Report) -> list[tuple[Dimension, SafeString]]:
    """Returns each dimension that the report's form offers, with its options."""
    selects = []
    for dimension in DIMENSIONS:
        if report.name in dimension.reports:
            chosen = getattr(report.scope.filters, dimension.filter)
            values = _values_of(dimension, report.scope)[:MOST_OPTIONS]
            if chosen or any(value and not is_stand_in(value) for value in values):
                selects.append((dimension, _options([*values, chosen], chosen)))
    return selects


def _date_presets(report: Report) -> list[tuple[str, dict[str, Any], bool]]:
    """Returns the periods on offer: a label, its date filters, and whether the report shows it now."""
    today, shown = timezone.localdate(), report.period
    if not report.is_monthly:
        ever, last_days = all_time(report.scope.names), len(shown) if shown.until == today else 0
        recent = [(label, {"days": days}, days == last_days) for days, label in PRESETS.items()]
        return [
            *recent,
            ("Last month", {"month": LAST_MONTH}, shown == Period.month_of(today).before),
            ("All time", {"since": ever.since, "until": ever.until}, shown == ever),
        ]
    months = [Period.month_of(today)]
    while len(months) < MONTHS_OFFERED:
        months.append(months[-1].before)
    return [
        (
            f"{month.since:%B}",
            {} if today in month else {"month": f"{month.since:%Y-%m}"},
            month == shown,
        )
        for month in reversed(months)
    ]


def _values_of(dimension: Dimension, scope: Scope) -> list[str]:
    if dimension is REPOSITORY:
        return list(scope.visible.values_list("name", flat=True))
    if dimension is PROJECT:
        projects = Project.objects.filter(repository__in=scope.names).order_by("-synced_at")
        return list(projects.values_list("name", flat=True)[:MOST_OPTIONS])
    seen = SPEND.by(replace(scope.selection, where={}), [dimension.column], "entries")
    values = sorted(row[dimension.column] for row in seen)
    if dimension is TEAM:  # Also those that have spent nothing.
        return [*values, *Team.objects.values_list("group__name", flat=True)]
    return [one for one in values if dimension is not PERSON or shown_name(one, scope.by) != OTHERS]


def _options(values: list[str], chosen: str) -> SafeString:
    options = ((value, "selected" if value == chosen else "") for value in sorted(set(values) - {""}))
    return format_html_join("", '<option value="{0}" {1}>{0}</option>', options)
