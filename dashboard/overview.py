from django.db.models import Count
from django.http import HttpRequest, HttpResponse

from claudestep.queries import active_projects, projects_in, spend_by_week, spend_chart
from claudestep.statistics import statistics
from core.pages.rendering import render_page
from core.repos.queries import health_of, visible_repositories, with_problem_count
from learnings.signs.queries import visible_signs

ROWS_SHOWN = 6
WORST_FIRST = ["bad", "warning", "", "good"]


def overview(request: HttpRequest) -> HttpResponse:
    repositories, signs = visible_repositories(request), visible_signs(request)
    health = [(repository, health_of(repository)) for repository in with_problem_count(repositories)]
    health.sort(key=lambda pair: WORST_FIRST.index(pair[1].tone))
    projects = projects_in(repositories)
    weeks = spend_by_week(projects)
    context = {
        "title": "Overview",
        "health": health[:ROWS_SHOWN],
        "repository_count": len(health),
        "failing_count": sum(bool(repository.sync_error) for repository, _ in health),
        "waiting_count": signs.waiting().count(),
        "waiting": signs.waiting().best_evidenced_first().select_related("repository")[:ROWS_SHOWN],
        "sign_counts": dict(signs.order_by().values_list("status").annotate(Count("pk"))),
        "totals": statistics(projects),
        "spend": spend_chart(weeks) if weeks else None,
        "projects": active_projects(repositories)[:ROWS_SHOWN],
    }
    return render_page(request, "dashboard/overview.html", context)
