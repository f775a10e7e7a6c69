"""The recorder's settings page and repository card, and what its list pages share."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string

from core.accounts.actors import actor_of, require_admin
from core.pages.rendering import render_page
from core.repos.models import Repository, RepositoryQuerySet
from core.repos.queries import visible_repositories
from learnings.recorder.forms import SettingsForm
from learnings.recorder.patterns.search import protocol_errors, ranked
from learnings.recorder.queries import chosen
from learnings.recorder.settings import configure, settings_of


def page_of(request: HttpRequest, rows: Any, size: int = 25) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def filtered_repositories(request: HttpRequest) -> RepositoryQuerySet:
    return chosen(request, request.GET.get("repo", ""))


def protocol_choice(request: HttpRequest) -> bool | None:
    """The value for a query's `protocol_error`: pages leave those out until their box is ticked."""
    return None if request.GET.get("tool_errors") else False


def list_context(request: HttpRequest, title: str, page: Page[Any]) -> dict[str, Any]:
    return {"title": title, "page": page, "repositories": visible_repositories(request)}


def settings_page(request: HttpRequest, name: str) -> HttpResponse:
    repository, actor = visible_repositories(request).named(name), actor_of(request)
    require_admin(actor)
    form = SettingsForm(request.POST or None, instance=settings_of(repository))
    if form.is_valid():
        configure(repository, form.changes, by=actor)
        messages.success(request, "Saved the recorder's settings.")
        return redirect(repository)
    context = {"title": f"Recorder of {name}", "form": form, "repository": repository}
    return render_page(request, "recorder/settings.html", context)


def failures_panel(request: HttpRequest, repository: Repository) -> str:
    context = {
        "repository": repository,
        "recorder": settings_of(repository),
        "patterns": ranked().filter(protocol_errors(False), repository=repository, muted=False).count(),
        "cascades": repository.cascades.filter(protocol_errors(False, "pattern__"), cleared_at=None).count(),
    }
    return render_to_string("recorder/parts/panel.html", context, request)
