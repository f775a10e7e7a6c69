from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.db.models import Model
from django.http import HttpRequest
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from core.accounts.admin_base import AdminsOnly, ManagedByAdmins
from core.accounts.models import AuditEvent, Role, User

admin.site.unregister(Group)


@admin.register(User)
class UserAdmin(auth_admin.UserAdmin[User], ManagedByAdmins):  # type: ignore[misc]
    form = UserChangeForm
    add_form = UserCreationForm
    change_password_form = AdminPasswordChangeForm
    list_display = ["username", "email", "role", "is_active", "last_login"]
    list_filter = ["role", "is_active", "groups"]
    readonly_fields = ["last_login", "date_joined"]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Access", {"fields": ["role", "is_active", "groups", "last_login", "date_joined"]}),
    ]
    add_fieldsets: Any = [
        (None, {"fields": ["username", "email", "role", "password1", "password2", "groups"]})
    ]

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        # Nobody can demote themselves, so there is always an admin left.
        return [*self.readonly_fields, *(["role", "is_active"] if obj == request.user else [])]

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        """Members are deactivated instead, so that a name in the audit trail never passes to someone else."""
        return False

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if "role" in form.changed_data and obj.role != Role.ADMIN:
            obj.is_superuser = False
        super().save_model(request, obj, form, change)

    def audit_note(self, obj: User) -> str:
        groups = ", ".join(group.name for group in obj.groups.all()) or "none"
        return f"Role: {obj.effective_role}. Groups: {groups}."


@admin.register(Group)
class GroupAdmin(ManagedByAdmins):
    empty_message = "Put members in a group, then limit a repository to it in the repository's settings."
    fields = ["name"]
    search_fields = ["name"]
    ordering = ["name"]


@admin.register(AuditEvent)
class AuditEventAdmin(AdminsOnly):
    empty_message = "Every decision and every change of access appears here."
    list_display = ["at", "actor", "action", "subject", "repository", "note"]
    list_filter = ["action", "repository", "at"]
    search_fields = ["actor", "subject", "note"]
