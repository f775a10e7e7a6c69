from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST, require_safe

from core.accounts.actors import actor_of
from core.pages.rendering import render_page
from core.repos.queries import visible_repositories
from learnings.recorder import queries
from learnings.recorder.cascades.diagnosis import diagnose
from learnings.recorder.forms import ResolutionForm
from learnings.recorder.patterns import curation
from learnings.recorder.views import page_of


@require_safe
def cascade_page(request: HttpRequest, cascade_id: int) -> HttpResponse:
    visible = visible_repositories(request)
    cascade = queries.find_cascade(visible, cascade_id)
    records = cascade.records.select_related("repository").order_by("-created_at", "-pk")
    context = {
        "title": "Cascade",
        "cascade": cascade,
        "diagnosis": diagnose(cascade, visible),
        "page": page_of(request, records, 15),
        "latest": records.first(),
        "form": ResolutionForm(),
    }
    return render_page(request, "recorder/cascade.html", context)


@require_POST
def dismiss(request: HttpRequest, cascade_id: int) -> HttpResponse:
    curation.dismiss(queries.find_cascade(visible_repositories(request), cascade_id), by=actor_of(request))
    messages.success(request, "Dismissed the cascade. Its failures will not count towards another.")
    return redirect("recorder:cascades")
