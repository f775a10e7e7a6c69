"""The home page."""

from typing import Any

from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse

from claudestep.queries import active_projects
from core.accounts.actors import actor_of
from core.alerts.channels import failing_channels
from core.pages.rendering import render_page
from core.repos.models import RepositoryQuerySet
from core.repos.queries import health_of, visible_repositories, with_problem_count
from dashboard.projects.queries import projects_with_cost
from dashboard.reports.filters import Filters, Scope, all_time
from dashboard.reports.pages.attention import AttentionReport
from dashboard.reports.pages.spend import SpendReport
from dashboard.rollups.models import ProjectProgress
from learnings.recorder.queries import cascades_in
from learnings.signs.queries import visible_signs

ROWS_SHOWN = 6
DAYS_DRAWN = 182
WORST_FIRST = ["bad", "warning", "", "good"]


def overview(request: HttpRequest) -> HttpResponse:
    repositories, signs = visible_repositories(request), visible_signs(request)
    health = [(repository, health_of(repository)) for repository in with_problem_count(repositories)]
    health.sort(key=lambda pair: WORST_FIRST.index(pair[1].tone))
    actor = actor_of(request)
    context = {
        "title": "Overview",
        "health": health[:ROWS_SHOWN],
        "repository_count": len(health),
        "failing_count": sum(bool(state.cause) for _, state in health),
        "waiting_count": signs.waiting().count(),
        "waiting": signs.waiting().best_evidenced_first().select_related("repository")[:ROWS_SHOWN],
        "sign_counts": dict(signs.order_by().values_list("status").annotate(Count("pk"))),
        "open_cascades": cascades_in(repositories, protocol_error=False).filter(cleared_at=None).count(),
        "failing_channels": failing_channels(by=actor) if actor.is_admin else [],
        "projects": projects_with_cost(active_projects(repositories, ROWS_SHOWN)),
    }
    return render_page(request, "dashboard/overview.html", context | _from_reports(repositories))


def _from_reports(repositories: RepositoryQuerySet) -> dict[str, Any]:
    now = Scope(repositories, Filters(days=DAYS_DRAWN))
    is_up_to_date = now.is_up_to_date  # Asked first, or the rollups could catch up after they were read.
    ever = all_time(now.names)
    spend = SpendReport(Scope(repositories, Filters(since=ever.since, until=ever.until)))
    lately = SpendReport(now)
    chart = lately.charts()["over_time"]
    progress = ProjectProgress.objects.filter(project__in=now.projects.filter(gone=False))
    return {
        "is_up_to_date": is_up_to_date,
        "costs": {figure.key: figure for figure in spend.cost_figures()},
        "uncounted_usd": spend.uncounted_usd,
        "spend_link": spend.scope.link(SpendReport.name),
        "lately_link": lately.scope.link(SpendReport.name),
        "spend": spend.charts()["over_time"] if chart.is_empty else chart,
        "tasks": progress.aggregate(Sum("total"), Sum("completed"), Sum("open_pulls")),
        "stuck": sum(figure.value for figure in AttentionReport(now).figures()),
    }
