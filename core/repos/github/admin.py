from typing import Any

from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from core.accounts.admin_base import AdminsOnly
from core.pages.templatetags.signbook import ago
from core.repos.github.models import Connection


@admin.register(Connection)
class ConnectionAdmin(AdminsOnly):
    """Adding and changing call GitHub, so they have pages of their own, outside the admin's transaction."""

    opens_own_page = True
    empty_message = (
        "Connect to GitHub with a personal token or an App. Signs then arrive as pull requests, "
        "and ClaudeChain's pull requests and cost arrive here."
    )
    list_display = ["name", "url", "account", "repositories", "last_webhook"]
    list_filter = ["url"]
    search_fields = ["name", "url", "account"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Connection]:
        return Connection.objects.annotate(link_count=Count("links")).order_by("name")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_administer_permission(request)

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect("github:connect")

    @admin.display(ordering="link_count")
    def repositories(self, connection: Any) -> int:
        return int(connection.link_count)

    @admin.display(ordering="webhook_at")
    def last_webhook(self, connection: Connection) -> str:
        return ago(connection.webhook_at)
