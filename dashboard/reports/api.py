from datetime import date
from typing import Any

from django.http import HttpRequest
from ninja import Query, Router, Schema, Status

from core.accounts.actors import actor_of
from core.alerts.api import AlertOut
from core.alerts.channels import channel_named
from core.alerts.models import Alert
from core.pages.api import Pagination
from core.repos.queries import visible_repositories
from dashboard.alerts.digest import send_digest
from dashboard.overview.worth_doing import Item
from dashboard.reports.catalogue import open_report
from dashboard.reports.exports import as_document
from dashboard.reports.filters import OVERVIEW, DateFilters, Filters
from dashboard.rollups.services import request_rebuild

router = Router()


class ReportOut(Schema):
    report: str
    since: date
    until: date
    up_to_date: bool
    not_reporting: int | None
    figures: dict[str, dict[str, Any]]
    tables: dict[str, list[dict[str, Any]]]
    details: list[str]


class OverviewOut(ReportOut):
    worth_doing: list[Item]


class RowsOut(Schema):
    items: list[dict[str, Any]]
    count: int


@router.get("/reports/overview", response=OverviewOut)
def get_overview(request: HttpRequest, filters: Query[Filters]) -> dict[str, Any]:
    """With no dates: the last 7 days, or if they have no spend, the last month that has."""
    return as_document(open_report(OVERVIEW, actor_of(request), filters))


@router.post("/channels/{channel_name}/digest", response=AlertOut, tags=["Alerts"])
def send_channel_digest(request: HttpRequest, channel_name: str, dates: Query[DateFilters]) -> Alert:
    """Sends the digest now. With no dates, it covers the same days as the overview."""
    actor = actor_of(request)
    return send_digest(channel_named(channel_name, by=actor), Filters.read(dates.model_dump()), by=actor)


@router.get("/reports/{report}", response=ReportOut)
def get_report(request: HttpRequest, report: str, filters: Query[Filters]) -> dict[str, Any]:
    """A report by its name, such as spend or changes. `details` names its tables of single rows."""
    return as_document(open_report(report, actor_of(request), filters))


@router.get("/reports/{report}/{table}", response=RowsOut)
def get_table(
    request: HttpRequest,
    report: str,
    table: str,
    filters: Query[Filters],
    page: Query[Pagination.Input],
) -> dict[str, Any]:
    found = open_report(report, actor_of(request), filters).table(table)
    size = len(found.rows)
    rows = found.rows[min(page.offset, size) : min(page.offset + page.limit, size)]
    return {"items": list(map(found.record, rows)), "count": size}


@router.post("/rollups/rebuild", response={202: None})
def rebuild_rollups(request: HttpRequest) -> Status[None]:
    request_rebuild(visible_repositories(request), by=actor_of(request))
    return Status(202, None)
