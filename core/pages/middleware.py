from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, resolve_url
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from core.errors import Forbidden, NotFound, OutOfDate, Refused, Unavailable
from core.pages.once import AlreadySent
from core.pages.rendering import is_htmx, redirect_back, render_page

STATUSES = {Forbidden: 403, NotFound: 404, OutOfDate: 409, Unavailable: 503}


def status_of(error: Refused) -> int:
    return next((status for kind, status in STATUSES.items() if isinstance(error, kind)), 422)


class SignInMiddleware(LoginRequiredMiddleware):
    """Every view needs a sign-in unless it is marked otherwise."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> Any:
        if is_htmx(request):
            # An ordinary redirect would put the sign-in form inside the page.
            return HttpResponseClientRedirect(resolve_url("admin:login"))
        return super().handle_no_permission(request, view_func)


class RefusalMiddleware(MiddlewareMixin):
    """Shows a service's refusal to the person, so that views need not catch it."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, AlreadySent):
            messages.info(request, str(error))
            return redirect(error.destination)
        if not isinstance(error, Refused):
            return None
        status = status_of(error)
        if is_htmx(request):
            return HttpResponse(str(error), status=status, content_type="text/plain; charset=utf-8")
        if request.method == "POST" and not isinstance(error, Forbidden | NotFound):
            messages.error(request, str(error))
            return redirect_back(request)
        context = {"title": HTTPStatus(status).phrase, "message": str(error)}
        return render_page(request, "pages/refusal.html", context, status=status)
