from collections import Counter

from django.core.paginator import Paginator
from django.db.models import Prefetch, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.template.loader import render_to_string
from django.views.decorators.http import require_safe

from claudestep.models import Project, PullRequest, State, Task
from claudestep.queries import active_projects, projects_in, with_progress
from core.pages.rendering import render_page
from core.repos.github.links import web_url_of
from core.repos.models import Repository
from core.repos.queries import visible_repositories
from dashboard.projects import queries
from dashboard.projects.queries import statistics
from dashboard.reports.filters import Filters, Scope, all_time

TASKS_PER_PAGE = 100
PULL_REQUESTS_SHOWN = 15
PROJECTS_SHOWN = 6


@require_safe
def project_page(request: HttpRequest, project_id: int) -> HttpResponse:
    alone = projects_in(visible_repositories(request)).filter(pk=project_id)
    project = get_object_or_404(queries.projects_with_cost(with_progress(alone)))
    ever = all_time([project.repository_id])
    filters = Filters(repo=project.repository.name, since=ever.since, until=ever.until)
    scope = Scope(visible_repositories(request), filters)
    is_up_to_date = scope.is_up_to_date  # Asked first, or the rollups could catch up after they were read.
    totals, weeks = statistics(alone), queries.spend_by_week(project)
    pulls = queries.pulls_with_cost(project.pull_requests.all())
    latest, open_pulls = list(pulls[:PULL_REQUESTS_SHOWN]), list(pulls.filter(state=State.OPEN))
    sources = queries.sources_of([*latest, *open_pulls])
    for pull in (*latest, *open_pulls):
        pull.sources = sources[pull.pk]
    context = {
        "title": f"Project {project.name}",
        "project": project,
        "totals": totals,
        "is_up_to_date": is_up_to_date,
        "spend_link": scope.link("spend", project=project.name),
        "sources": [(queries.SOURCES[share.name], share.cost_usd) for share in totals.by_source],
        "chart": queries.spend_chart(weeks) if weeks else None,
        "tasks": Paginator(_tasks_of(project), TASKS_PER_PAGE).get_page(request.GET.get("page")),
        "pulls": latest,
        "stuck": [pull for pull in open_pulls if pull.is_stale or pull.orphan],
        "open_by_reviewer": _reviewer_load(project, open_pulls),
        "web_url": web_url_of(project.repository),
    }
    return render_page(request, "claudestep/project.html", context)


def projects_panel(request: HttpRequest, repository: Repository) -> str:
    projects = queries.projects_with_cost(
        active_projects(Repository.objects.filter(pk=repository.pk), PROJECTS_SHOWN)
    )
    context = {"repository": repository, "projects": projects}
    return render_to_string("claudestep/panel.html", context) if projects else ""


def _tasks_of(project: Project) -> QuerySet[Task]:
    """Tasks that are gone come last, and only if work went into them."""
    worked_on = project.pull_requests.exclude(task=None).values("task")
    attempts = Prefetch("pull_requests", PullRequest.objects.order_by("attempt"))
    tasks = project.tasks.filter(Q(gone=False) | Q(pk__in=worked_on))
    return queries.tasks_with_cost(tasks).order_by("gone", "index", "pk").prefetch_related(attempts)


def _reviewer_load(project: Project, open_pulls: list[PullRequest]) -> list[tuple[str, int, int]]:
    load = Counter(pull.reviewer.lower() for pull in open_pulls)
    return [(login, load[login.lower()], capacity) for login, capacity in sorted(project.reviewers.items())]
