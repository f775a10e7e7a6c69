from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from core.accounts.actors import actor_of, require_reviewer
from core.errors import Refused
from core.pages.forms import require_valid
from core.pages.rendering import is_htmx, redirect_back, render_page
from core.repos.queries import visible_repositories
from learnings.recorder import queries
from learnings.recorder.forms import ClassificationForm, ResolutionForm
from learnings.recorder.models import Record
from learnings.recorder.patterns import curation
from learnings.recorder.patterns.search import ranked
from learnings.recorder.records import recording
from learnings.recorder.views import filtered_repositories, list_context, page_of, protocol_choice

NAMES_OFFERED = 200
SHOWN_APART = ("error", "stack_trace", "file", "line", "epic_id", "session_id")


@require_safe
def unclassified(request: HttpRequest) -> HttpResponse:
    repositories = filtered_repositories(request)
    page = page_of(request, queries.unclassified(repositories, protocol_error=protocol_choice(request)), 10)
    names = ranked().filter(repository__in=repositories).exclude(name="").values_list("name", flat=True)
    context = {
        "rows": [(record, ClassificationForm.of_record(record, suggest=True)) for record in page],
        "names": sorted(set(names[:NAMES_OFFERED])),
    }
    return render_page(
        request, "recorder/unclassified.html", list_context(request, "Needs a category", page) | context
    )


@require_safe
def record_page(request: HttpRequest, name: str, record_id: str) -> HttpResponse:
    record = _find(request, name, record_id)
    return _record_page(request, record, ClassificationForm.of_record(record))


def _record_page(request: HttpRequest, record: Record, form: ClassificationForm) -> HttpResponse:
    context = {
        "title": f"Record {record}",
        "record": record,
        "details": [
            (key.removesuffix("_id").replace("_", " ").capitalize(), value)
            for key, value in record.context.items()
            if key not in SHOWN_APART
        ],
        "sightings": record.sightings.order_by("path"),
        "classification_form": form,
        "resolution_form": ResolutionForm(),
    }
    return render_page(request, "recorder/record.html", context)


@require_POST
def classify(request: HttpRequest, name: str, record_id: str) -> HttpResponse:
    record, actor = _find(request, name, record_id), actor_of(request)
    require_reviewer(actor)
    form = ClassificationForm.of_record(record, request.POST, suggest="suggested" in request.POST)
    if form.is_valid():
        try:
            curation.classify(record, form.classification(), by=actor)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    if is_htmx(request):
        part = "unclassified_card" if form.errors else "classified"
        return render(request, f"recorder/parts/{part}.html", {"record": record, "form": form})
    if form.errors:
        return _record_page(request, record, form)
    messages.success(request, f"Classified {record}. It belongs to “{record.pattern}”.")
    return redirect(record)


@require_POST
def resolve(request: HttpRequest, name: str, record_id: str) -> HttpResponse:
    record, form = _find(request, name, record_id), ResolutionForm(request.POST)
    require_valid(form)
    recording.record_resolution(record, form.resolution(), by=actor_of(request))
    messages.success(request, f"{record} is resolved." if record.fixed_at else "Noted what was tried.")
    return redirect_back(request)


def _find(request: HttpRequest, name: str, record_id: str) -> Record:
    return recording.find_record(visible_repositories(request).named(name), record_id)
