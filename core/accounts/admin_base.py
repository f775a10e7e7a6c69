"""What every admin list shares: rights come from roles, and changes go to the audit trail."""

import json
from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.contrib.admin.models import LogEntry
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from unfold.admin import ModelAdmin, TabularInline

from core.accounts.actors import actor_of
from core.accounts.audit import audit
from core.errors import NotFound


def list_view(model: type[Model]) -> Callable[[HttpRequest], HttpResponse]:
    """Serves a model's admin list at a short address of its own."""
    return admin.site.admin_view(lambda request: admin.site.get_model_admin(model).changelist_view(request))


class ReadOnlyAdmin(ModelAdmin):
    """Every member may look, and nobody may change anything through the form."""

    empty_message = ""
    """Markdown shown in place of an empty list. It says what to do next."""
    list_per_page = 50
    list_sections = ()  # Unfold's template asks twice in each row, and a missing attribute is slow.
    view_on_site = False
    opens_own_page = False
    """If true, a row leads to its `get_absolute_url()` in place of the admin's form."""

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.opens_own_page:
            return super().change_view(request, object_id, *args, **kwargs)
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (row := self.get_object(request, object_id)) is None:
            raise NotFound(f"There is no such {self.opts.verbose_name}.")
        return redirect(row)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return request.user.is_authenticated

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_review_permission(self, request: HttpRequest) -> bool:
        """For actions declared with permissions=["review"]."""
        return actor_of(request).can_review

    def has_administer_permission(self, request: HttpRequest) -> bool:
        """For actions declared with permissions=["administer"]."""
        return request.user.is_authenticated and actor_of(request).is_admin

    def log_addition(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        audit(actor_of(request), f"{obj._meta.verbose_name} added", obj, note=self.audit_note(obj))

    def log_change(self, request: HttpRequest, obj: Model, message: Any) -> Any:
        changed = LogEntry(change_message=json.dumps(message)).get_change_message()
        note = f"{changed} {self.audit_note(obj)}".strip()
        audit(actor_of(request), f"{obj._meta.verbose_name} changed", obj, note=note)

    def log_deletions(self, request: HttpRequest, queryset: QuerySet[Model]) -> Any:
        for obj in queryset:
            audit(actor_of(request), f"{obj._meta.verbose_name} deleted", obj)

    def audit_note(self, obj: Any) -> str:
        return ""


class AdminsOnly(ReadOnlyAdmin):
    """Only admins may look."""

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.has_administer_permission(request)


class ManagedByAdmins(AdminsOnly):
    """Only admins may look, and they may add, change and delete."""

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.has_administer_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.has_administer_permission(request)

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return self.has_administer_permission(request)


class ReadOnlyInline(TabularInline):
    """Visible to whoever may see the parent."""

    extra = 0
    can_delete = False
    hide_title = True
    per_page: Any = 50

    def has_view_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return True

    def has_add_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False
