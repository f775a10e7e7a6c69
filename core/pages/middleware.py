"""What every request passes through: the content security policy, sign-in, and showing refusals."""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.shortcuts import redirect, resolve_url
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect

from core.errors import Forbidden, NotFound, OutOfDate, Refused, Unavailable
from core.pages.once import AlreadySent
from core.pages.rendering import is_htmx, redirect_back, render_page
from core.text.decoding import storable

DIRECTIVES = {
    "default-src": "'none'",
    # Unfold's Alpine build compiles its attributes with `new Function`. No inline script runs.
    "script-src": "'self' 'unsafe-eval'",
    # Unfold and htmx write style elements, and progress bars carry their width in an attribute.
    "style-src": "'self' 'unsafe-inline'",
    "img-src": "'self' data:",
    "font-src": "'self'",
    "connect-src": "'self'",
    "form-action": "'self'",
    "base-uri": "'none'",
    "frame-ancestors": "'none'",
}
POLICY = "; ".join(f"{name} {sources}" for name, sources in DIRECTIVES.items())


class ContentSecurityPolicyMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        response.setdefault("Content-Security-Policy", POLICY)
        return response


View = Callable[[HttpRequest], HttpResponse]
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


def refuse_nul_in_address(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path:
            return _refusal(request, "The address", 404)
        for name, values in request.GET.lists():
            if "\0" in "".join([name, *values]):
                return _refusal(request, f"The filter {storable(name)}", 422)
        return get_response(request)

    return middleware


def _refusal(request: HttpRequest, place: str, status: int) -> HttpResponse:
    detail = f"{place} cannot be used: it holds a NUL character (%00)."
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    return HttpResponse(detail, status=status, content_type="text/plain; charset=utf-8")
