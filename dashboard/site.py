"""The admin site, which is the shell of every page."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.decorators import method_decorator
from django.utils.module_loading import import_string
from django.views.decorators.http import require_http_methods
from unfold.sites import UnfoldAdminSite

page_methods = require_http_methods(["GET", "HEAD", "POST"])


class Site(UnfoldAdminSite):
    """Django loads this before the models, hence the late imports."""

    def __init__(self, name: str = "admin") -> None:
        super().__init__(name)
        self.login_form = import_string("core.accounts.login.sign_in.SignInForm")

    def has_permission(self, request: HttpRequest) -> bool:
        """Every member uses these pages; roles, not Django's staff flag, say what they may do."""
        return request.user.is_active

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        """Django would answer a PUT or a DELETE with the page, as if it had worked."""
        return super().admin_view(page_methods(view), cacheable)

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """Django lists every model for each page, but the sidebar has entries of its own."""
        return super().get_app_list(request, app_label) if app_label else []

    def get_sidebar_list(self, request: HttpRequest) -> list[dict[str, Any]]:
        """The entries come finished, so Unfold need not copy each one and look for callbacks in it."""
        return list(import_string("config.navigation.sidebar")(request))

    def get_urls(self) -> list[Any]:
        # This shortcut redirects to any row's page, which would give away the names of hidden repositories.
        return [url for url in super().get_urls() if getattr(url, "name", "") != "view_on_site"]

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        from dashboard.overview.views import overview

        return overview(request)

    def search(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        """Unfold's own search keeps results for five minutes, even if the member loses a repository."""
        from dashboard.search import palette

        return palette(request)

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        from core.accounts.login.sign_in import page_context

        response: HttpResponse = super().login(request, page_context())
        return response

    def password_change(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> Any:
        from core.accounts.actors import actor_of
        from core.accounts.audit import audit

        response = super().password_change(request, extra_context)
        if isinstance(response, HttpResponseRedirect):
            audit(actor_of(request), "password changed", request.user)
        return response
