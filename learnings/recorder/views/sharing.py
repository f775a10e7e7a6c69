from uuid import UUID

from django.contrib import messages
from django.db.models import Count, Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_POST, require_safe

from core.accounts.actors import actor_of
from core.errors import Refused
from core.pages.rendering import render_page
from core.repos.queries import visible_repositories
from learnings.recorder import sharing
from learnings.recorder.formats.exchange import read_export
from learnings.recorder.formats.write import json_file
from learnings.recorder.models import ImportedOrigin, ImportedPattern

PATTERNS_SHOWN = 25


@require_safe
def sharing_page(request: HttpRequest) -> HttpResponse:
    visible = visible_repositories(request)
    imports = ImportedOrigin.objects.filter(repository__in=visible).select_related("repository")
    commonest = Prefetch("patterns", ImportedPattern.objects.order_by("pk")[:PATTERNS_SHOWN], "commonest")
    imports = imports.prefetch_related(commonest)
    context = {
        "title": "Sharing",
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
