"""What the recorder's lists share: paging, and the choice of a repository."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest

from core.repos.models import RepositoryQuerySet
from core.repos.queries import visible_repositories
from learnings.recorder.queries import chosen


def page_of(request: HttpRequest, rows: Any, size: int = 25) -> Page[Any]:
    return Paginator(rows, size).get_page(request.GET.get("page"))


def filtered_repositories(request: HttpRequest) -> RepositoryQuerySet:
    return chosen(request, request.GET.get("repo", ""))


def list_context(request: HttpRequest, title: str, page: Page[Any]) -> dict[str, Any]:
    return {"title": title, "page": page, "repositories": visible_repositories(request)}
