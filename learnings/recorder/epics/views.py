from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from core.pages.rendering import render_page
from core.repos.queries import visible_repositories
from core.text.decoding import storable
from learnings.recorder import queries
from learnings.recorder.epics.aggregate import aggregate
from learnings.recorder.patterns import charts
from learnings.recorder.views import filtered_repositories, list_context, page_of


@require_safe
def epic_list(request: HttpRequest) -> HttpResponse:
    page = page_of(request, queries.epics_in(filtered_repositories(request)))
    return render_page(request, "recorder/epics.html", list_context(request, "Epics", page))


@require_safe
def epic_page(request: HttpRequest, name: str, epic_id: str) -> HttpResponse:
    repository, epic_id = visible_repositories(request).named(name), storable(epic_id)
    report = aggregate(repository, epic_id)
    context = {
        "title": f"Epic {epic_id}",
        "repository": repository,
        "report": report,
        "epic": repository.epics.filter(epic_id=epic_id).first(),
        "by_story": charts.story_chart(repository.records.filter(epic=epic_id)),
        "by_category": charts.category_chart(report),
    }
    return render_page(request, "recorder/epic.html", context)
