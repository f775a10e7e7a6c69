"""The search box, which is Unfold's command palette, and its route in the API."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import Field, Router, Schema

from claudestep.models import Project
from core.repos.models import Repository
from learnings.agents.models import Session
from learnings.recorder.models import Pattern
from learnings.signs.models import Sign

ICONS: dict[Any, str] = {
    Repository: "source",
    Project: "checklist",
    Sign: "signpost",
    Pattern: "bug_report",
    Session: "terminal",
}
MOST_OF_A_KIND = 6
MOST_WORDS = 10

router = Router()


class Found(Schema):
    kind: str
    title: str
    repository: str = ""
    url: str
    icon: str = Field("", exclude=True)


@router.get("/search", response=list[Found])
def search(request: HttpRequest, q: str) -> list[Found]:
    """The first repositories, projects, signs, patterns and sessions that have all the words."""
    words = " ".join(q.split()[:MOST_WORDS])
    return [found for model in ICONS for found in _rows(request, model, words)] if words else []


def palette(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("s", "").strip()
    results = [*_pages(request, words), *search(request, words)] if words else []
    return render(request, "dashboard/search_results.html", {"results": results, "words": words})


def _rows(request: HttpRequest, model: Any, words: str) -> Iterator[Found]:
    """Searches as the model's admin list does, and so only in what the caller may see."""
    listing = admin.site.get_model_admin(model)
    rows, _ = listing.get_search_results(request, listing.get_queryset(request), words)
    for row in (rows if model is Repository else rows.select_related("repository"))[:MOST_OF_A_KIND]:
        yield Found(
            kind=str(model._meta.verbose_name),
            title=str(row),
            repository=str(getattr(row, "repository", "")),
            url=row.get_absolute_url(),
            icon=ICONS[model],
        )


def _pages(request: HttpRequest, words: str) -> Iterator[Found]:
    """The sidebar's entries, also those that are folded away."""
    site: Any = admin.site
    for group in site.get_sidebar_list(request):
        for item in group["items"]:
            if words.casefold() in item["title"].casefold():
                yield Found(kind="page", title=item["title"], url=item["link"], icon=item["icon"])
