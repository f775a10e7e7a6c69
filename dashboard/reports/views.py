from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe
from django_htmx.http import push_url

from core.accounts.actors import actor_of
from core.errors import Refused
from core.pages.rendering import is_htmx, render_page
from dashboard.reports import exports
from dashboard.reports.breakdowns import BREAKDOWNS
from dashboard.reports.catalogue import REPORTS, open_report
from dashboard.reports.choices import budget_subjects, choices_of, presets_of
from dashboard.reports.filters import DATES, SHARED, Filters
from dashboard.reports.parts import Report

ROWS_PER_PAGE = 50


@require_safe
def report_page(request: HttpRequest, report: str = "spend") -> HttpResponse:
    opened = _open(request, report)
    by = request.GET.get("by") if request.GET.get("by") in BREAKDOWNS else None
    context = _frame(opened, "", {"by": by} if by else {}) | {
        "figures": opened.figures(),
        "charts": opened.charts(),
        "breakdown": f"by_{by or 'repository'}",
        "breakdowns": [(f"by_{name}", name, opened.scope.link(report, by=name)) for name in BREAKDOWNS],
        "budget_subjects": lambda: budget_subjects(opened.scope),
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
    context = _frame(opened, table, narrowing) | {
        "key": table,
        "page": Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page")),
        "narrowings": [
            (name, value, opened.scope.link(report, table, **narrowing | {name: None}))
            for name, value in narrowing.items()
        ],
    }
    return _render(request, "reports/table.html", context)


def _open(request: HttpRequest, report: str) -> Report:
    return open_report(report, actor_of(request), Filters.read(request.GET))


def _frame(report: Report, table: str, kept: dict[str, Any]) -> dict[str, Any]:
    """The tabs and the filter form. `kept` is what else in the URL outlasts a change of filter."""
    scope, filters = report.scope, report.scope.filters
    return {
        "title": report.title,
        "report": report,
        "tabs": [(kind.title, scope.link(name), name == report.name) for name, kind in REPORTS.items()],
        "presets": [
            (label, scope.link(report.name, table, **dict.fromkeys(DATES) | dates, **kept), current)
            for label, dates, current in presets_of(report)
        ],
        "dates": {name: value for name, value in filters.given.items() if name in DATES},
        "choices": choices_of(report),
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
