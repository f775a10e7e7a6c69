"""Helpers for views that answer with a page."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme


def render_page(
    request: HttpRequest, template: str, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    """Renders a whole page in the admin shell. The context needs a `title`."""
    return render(request, template, admin.site.each_context(request) | context, status=status)


def is_htmx(request: HttpRequest) -> bool:
    return bool(getattr(request, "htmx", False))


def redirect_back(request: HttpRequest) -> HttpResponse:
    previous = request.headers.get("Referer", "")
    return redirect(previous if url_has_allowed_host_and_scheme(previous, {request.get_host()}) else "/")
