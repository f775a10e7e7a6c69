from django.http import HttpRequest, HttpResponse

from core.pages.rendering import render_page
from core.repos.queries import health_of, visible_repositories, with_problem_count


def overview(request: HttpRequest) -> HttpResponse:
    repositories = visible_repositories(request)
    context = {
        "title": "Overview",
        "repositories": [
            (repository, health_of(repository)) for repository in with_problem_count(repositories)
        ],
    }
    return render_page(request, "dashboard/overview.html", context)
