"""The overview's page."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.views.decorators.http import require_safe

from core.accounts.actors import actor_of
from core.alerts.models import Channel
from core.pages.rendering import render_page
from core.text.wording import count
from dashboard.overview import periods
from dashboard.overview.checklist import checklist
from dashboard.overview.report import OverviewReport
from dashboard.reports.base import Figure, Unit, days_in_words, short_day
from dashboard.reports.catalogue import open_report
from dashboard.reports.dimensions import ON_REPORTS, REPOSITORY
from dashboard.reports.filters import DATES, OVERVIEW, Filters, Scope, all_time
from dashboard.reports.pages.attention import AttentionReport
from dashboard.rollups.models import ProjectProgress
from dashboard.rollups.periods import Period
from dashboard.rollups.sums import SPEND

PRESETS = (7, 30, 90)
MONTHS_OFFERED = 36
SPENDING = {"sessions", "pull requests"}


@require_safe
def overview(request: HttpRequest) -> HttpResponse:
    actor, asked = actor_of(request), Filters.read(request.GET)
    report = open_report(OVERVIEW, actor, asked)
    assert isinstance(report, OverviewReport)
    scope, contents = report.scope, report.contents
    is_up_to_date = scope.is_up_to_date  # Asked first, or the rollups could catch up after they were read.
    total, *tiles = report.figures()
    tiles += _project_tiles(scope) if "projects" in contents else []
    context = {
        "title": "Overview",
        "report": report,
        "is_up_to_date": is_up_to_date,
        "has_spend": not contents.isdisjoint(SPENDING),
        "total": total,
        "chart": report.charts()["over_time"],
        "spend_link": scope.link("spend"),
        "tiles": [tile for tile in tiles if tile.value or tile.note],
        "channels": Channel.objects.filter(paused=False) if actor.is_admin else [],
        "steps": checklist(request, contents),
    }
    return render_page(request, "dashboard/overview.html", context | _controls(report, asked))


def _project_tiles(scope: Scope) -> list[Figure]:
    progress = ProjectProgress.objects.filter(project__in=scope.projects.filter(gone=False))
    done, tasks, pulls = progress.aggregate(
        done=Sum("completed", default=0), tasks=Sum("total", default=0), pulls=Sum("open_pulls", default=0)
    ).values()
    note = f"of {tasks:,} in all; {count(pulls, 'open PR')}"
    stuck = sorted(AttentionReport(scope).figures(), key=lambda figure: -figure.value)
    size, largest = sum(figure.value for figure in stuck), stuck[0]
    what = largest.title.lower() + (" and more" if size > largest.value else "")
    return [
        Figure("tasks", "Tasks completed", done, Unit.COUNT, scope.link("delivery"), note),
        Figure("stuck", "Needs attention", size, Unit.COUNT, scope.link("attention"), what if size else ""),
    ]


def _controls(report: OverviewReport, asked: Filters) -> dict[str, Any]:
    """What chooses the period and the repository, and takes other filters off."""
    scope, period, given = report.scope, report.period, asked.given
    ever = all_time(scope.names)
    months = periods.months_of(ever)[:MONTHS_OFFERED]
    others = [one.filter for one in ON_REPORTS if one is not REPOSITORY and one.filter in scope.filters.given]
    earlier, later = periods.before(period), periods.after(period)
    before = days_in_words(period.before) if period.is_month else f"the {count(len(period), 'day')} before"
    in_all = SPEND.total(report.selection.during(ever), "cost_usd") if ever.since < period.since else {}
    return {
        "heading": _with_years(period),
        "period_before": before,
        "ever": in_all | {"link": report.link_to(ever)},
        "is_unfinished": period.until > timezone.localdate(),
        "is_fallback": period.is_month and not asked.month,
        "earlier": earlier and report.link_to(earlier),
        "later": later and report.link_to(later),
        "presets": [*_last_days(scope), ("All time", report.link_to(ever), period == ever)],
        "months": [(month.since, month == period) for month in months],
        "repositories": scope.visible.values_list("name", flat=True),
        "dates": {name: str(given[name]) for name in DATES if name in given},
        "shown_dates": {name: str(value) for name, value in periods.as_filters(period).items() if value},
        "narrowings": [(name, given[name], scope.link(OVERVIEW, "", **{name: None})) for name in others],
    }


def _last_days(scope: Scope) -> Iterator[tuple[str, str, bool]]:
    """Each preset's label and link, and whether it is shown now."""
    shown = len(scope.period) if scope.period.until == timezone.localdate() else 0
    for days in PRESETS:
        yield f"{days} days", scope.link(OVERVIEW, "", **dict.fromkeys(DATES) | {"days": days}), days == shown


def _with_years(period: Period) -> str:
    if period.is_month:
        return days_in_words(period)
    since = short_day(period.since) if period.since.year == period.until.year else Unit.DAY.show(period.since)
    return f"{since} to {Unit.DAY.show(period.until)}"
