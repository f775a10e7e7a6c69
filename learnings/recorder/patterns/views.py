"""The pages that list, show, change and share patterns."""

from collections.abc import Callable
from uuid import UUID

from django.contrib import messages
from django.db.models import Count, Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from core.accounts.actors import actor_of, require_reviewer
from core.errors import Refused
from core.pages.once import once
from core.pages.rendering import render_page
from core.repos.queries import visible_repositories
from core.text.wording import count
from learnings.recorder import queries
from learnings.recorder.formats.exchange import read_export
from learnings.recorder.formats.write import json_file
from learnings.recorder.forms import ClassificationForm
from learnings.recorder.models import ImportedOrigin, ImportedPattern, Pattern
from learnings.recorder.patterns import charts, curation, relatives, sharing
from learnings.recorder.patterns.fixes import attempts_in, known_fixes
from learnings.recorder.views import page_of

MAIN_PANELS: list[Callable[[HttpRequest, Pattern], str]] = []
"""Other apps' cards for the wide column of a pattern's page."""
SIDE_PANELS: list[Callable[[HttpRequest, Pattern], str]] = []


@require_safe
def pattern_page(request: HttpRequest, pattern_id: int) -> HttpResponse:
    pattern = _find(request, pattern_id)
    if pattern.pk != pattern_id:
        return redirect(pattern)
    return _pattern_page(request, pattern, ClassificationForm.of_pattern(pattern))


def _pattern_page(request: HttpRequest, pattern: Pattern, form: ClassificationForm) -> HttpResponse:
    visible = visible_repositories(request)
    records = pattern.records.select_related("repository").order_by("-created_at", "-pk")
    by_fingerprint = dict(pattern.records.values_list("fingerprint").annotate(Count("pk")))
    keys = {key.digest: key for key in pattern.keys.order_by("pk")}
    context = {
        "title": "Pattern",
        "pattern": pattern,
        "page": page_of(request, records, 10),
        "latest": records.first(),
        "totals": pattern.records.aggregate(
            resolved=Count("fixed_at"),
            retries=Count("fixed_at", filter=Q(retried=True)),
            sessions=Count("session", distinct=True, filter=~Q(session="")),
        ),
        "history": charts.history_chart(pattern),
        "fixes": known_fixes(pattern, visible)[:10],
        "attempts": attempts_in(pattern.records.all())[:10],
        "keys": [
            (key, by_fingerprint.get(digest, 0))
            for digest, key in keys.items()
            if not key.former or digest in by_fingerprint
        ],
        "strays": sum(records for digest, records in by_fingerprint.items() if digest not in keys),
        "relatives": relatives.relatives_of(pattern, visible).select_related("repository"),
        "imported": relatives.imported_relatives(pattern, visible),
        "cascades": pattern.cascades.filter(cleared_at=None).order_by("-opened_at")[:3],
        "can_split": actor_of(request).can_review and pattern.occurrences > 1,
        "panels": [render(request, pattern) for render in SIDE_PANELS],
        "main_panels": [render(request, pattern) for render in MAIN_PANELS],
        "form": form,
    }
    return render_page(request, "recorder/pattern.html", context)


@require_POST
def describe(request: HttpRequest, pattern_id: int) -> HttpResponse:
    pattern, actor = _find(request, pattern_id), actor_of(request)
    require_reviewer(actor)
    form = ClassificationForm.of_pattern(pattern, request.POST)
    if form.is_valid():
        try:
            curation.describe(pattern, form.classification(), by=actor)
        except Refused as refusal:
            form.add_error(None, str(refusal))
    if form.errors:
        return _pattern_page(request, pattern, form)
    messages.success(request, "Saved the pattern.")
    return redirect(pattern)


@require_POST
def mute(request: HttpRequest, pattern_id: int) -> HttpResponse:
    pattern = _find(request, pattern_id)
    curation.set_muted(pattern, "unmute" not in request.POST, by=actor_of(request))
    return redirect(pattern)


@require_POST
def split(request: HttpRequest, pattern_id: int) -> HttpResponse:
    pattern = _find(request, pattern_id)
    require_reviewer(actor_of(request))
    with once(request, otherwise=pattern.get_absolute_url()):
        branch = curation.split(
            pattern,
            request.POST.get("name", ""),
            records=request.POST.getlist("record"),
            fingerprints=request.POST.getlist("fingerprint"),
            by=actor_of(request),
        )
    messages.success(request, f"Moved {count(branch.occurrences, 'record')} to this new pattern.")
    return redirect(branch)


def _find(request: HttpRequest, pattern_id: int) -> Pattern:
    return queries.find_pattern(visible_repositories(request), pattern_id)


PATTERNS_SHOWN = 25


@require_safe
def sharing_page(request: HttpRequest) -> HttpResponse:
    visible = visible_repositories(request)
    imports = ImportedOrigin.objects.filter(repository__in=visible).select_related("repository")
    commonest = Prefetch("patterns", ImportedPattern.objects.order_by("pk")[:PATTERNS_SHOWN], "commonest")
    imports = imports.prefetch_related(commonest)
    context = {
        "title": "Export and import patterns",
        "repositories": visible,
        "imports": imports.annotate(size=Count("patterns")).order_by("repository__name", "name"),
    }
    return render_page(request, "recorder/sharing.html", context)


@require_safe
def export(request: HttpRequest, name: str) -> HttpResponse:
    exported = sharing.export_patterns(visible_repositories(request).named(name))
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}-patterns.json")}
    return HttpResponse(json_file(exported.model_dump(mode="json")), "application/json", headers=headers)


@require_POST
def import_files(request: HttpRequest, name: str) -> HttpResponse:
    repository = visible_repositories(request).named(name)
    exports = [read_export(file, str(file)) for file in request.FILES.getlist("files")]
    if not exports:
        raise Refused("Choose an exported file first.")
    messages.success(
        request, sharing.in_words(sharing.import_patterns(repository, exports, by=actor_of(request)))
    )
    return redirect("recorder:sharing")


@require_POST
def forget(request: HttpRequest, name: str, origin: UUID) -> HttpResponse:
    sharing.forget_import(visible_repositories(request).named(name), origin, by=actor_of(request))
    return redirect("recorder:sharing")
