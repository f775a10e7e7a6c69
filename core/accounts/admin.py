from importlib import import_module
from typing import Any

from django.apps import apps
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.auth.models import Group
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, path

from core.accounts.actors import actor_of, require_admin
from core.accounts.admin_base import AdminsOnly, ManagedByAdmins
from core.accounts.audit import export_events, of_repository
from core.accounts.members.forms import GroupForm, is_team
from core.accounts.members.services import delete_group, losses_from_deleting, revoke_invitation, save_group
from core.accounts.models import AuditEvent, Invitation, User
from core.errors import NotFound, Refused
from core.pages.rendering import render_page
from core.pages.templatetags.signbook import ago, badge
from core.text.wording import count

admin.site.unregister(Group)
for app in apps.get_app_configs():
    if app.name.startswith("allauth."):
        # The environment sets the providers up, so allauth's own lists would only mislead.
        import_module(f"{app.name}.admin")
        admin.site.unregister([model for model in app.get_models() if admin.site.is_registered(model)])


@admin.register(User)
class MemberAdmin(AdminsOnly):
    opens_own_page = True
    list_display = ["username", "email", "shown_role", "group_names", "state", "last_sign_in"]
    list_filter = ["role", "is_active", "groups"]
    search_fields = ["username", "email", "first_name", "last_name"]
    ordering = ["username"]
    list_before_template: Any = "accounts/invite_button.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return User.objects.prefetch_related("groups")

    @admin.display(description="Role", ordering="role")
    def shown_role(self, member: User) -> str:
        return member.effective_role.label

    @admin.display(description="Groups")
    def group_names(self, member: User) -> str:
        return ", ".join(group.name for group in member.groups.all())

    @admin.display(ordering="is_active")
    def state(self, member: User) -> str:
        return badge("active", "good") if member.is_active else badge("deactivated")

    @admin.display(description="Last sign-in", ordering="last_login")
    def last_sign_in(self, member: User) -> str:
        return ago(member.last_login)


@admin.register(Invitation)
class InvitationAdmin(AdminsOnly):
    empty_message = "An invitation is a link that lets one person create an account."
    list_display = [
        "__str__",
        "role",
        "group_names",
        "shown_state",
        "accepted_by",
        "created_by",
        "expires_at",
    ]
    list_display_links = None
    search_fields = ["email", "created_by"]
    actions = ["revoke"]
    list_before_template: Any = "accounts/invite_button.html"

    def get_queryset(self, request: HttpRequest) -> QuerySet[Invitation]:
        return Invitation.objects.select_related("accepted_by").prefetch_related("groups")

    @admin.display(description="Groups")
    def group_names(self, invitation: Invitation) -> str:
        return ", ".join(group.name for group in invitation.groups.all())

    @admin.display(description="State")
    def shown_state(self, invitation: Invitation) -> str:
        return badge(invitation.state, {"open": "info", "accepted": "good"}.get(invitation.state, ""))

    @admin.action(description="Revoke", permissions=["administer"])
    def revoke(self, request: HttpRequest, invitations: QuerySet[Invitation]) -> None:
        still_open = [invitation for invitation in invitations if invitation.state == "open"]
        for invitation in still_open:
            revoke_invitation(invitation, by=actor_of(request))
        self.message_user(request, f"Revoked {count(len(still_open), 'open invitation')}.")


@admin.register(Group)
class GroupAdmin(ManagedByAdmins):
    empty_message = (
        "Put members in a group, then limit a repository to it in the repository's settings, "
        "or make it a team to see its spend."
    )
    form = GroupForm
    change_form_before_template: Any = "accounts/shown.html"
    list_display = ["name", "kind", "member_names"]
    search_fields = ["name"]
    ordering = ["name"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Group]:
        return Group.objects.select_related("team").prefetch_related("user_set")

    def kind(self, group: Group) -> str:
        return badge("team", "info") if is_team(group) else ""

    @admin.display(description="Members")
    def member_names(self, group: Group) -> str:
        return ", ".join(sorted(member.username for member in group.user_set.all()))

    def save_model(self, request: HttpRequest, obj: Model, form: Any, change: bool) -> None:
        save_group(form, by=actor_of(request))

    def delete_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        """Django's own page lists the rows that go, which does not say who loses what."""
        actor = actor_of(request)
        require_admin(actor)
        if (group := self.get_object(request, object_id)) is None:
            raise NotFound("There is no such group.")
        if request.method == "POST":
            self.message_user(request, " ".join([f"Deleted {group}.", *delete_group(group, by=actor)]))
            return redirect("admin:auth_group_changelist")
        context = {"title": f"Delete the group {group}?", "group": group}
        return render_page(
            request, "accounts/delete_group.html", context | {"losses": losses_from_deleting(group, by=actor)}
        )

    def _leave_to_the_service(self, *args: Any, **kwargs: Any) -> Any:
        """The services write the audit trail."""

    log_addition = log_change = _leave_to_the_service


class AuditRepositoryFilter(admin.SimpleListFilter):
    title = parameter_name = "repository"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        events = AuditEvent.objects.exclude(filed_under="").order_by("filed_under")
        return [(name, name) for name in events.values_list("filed_under", flat=True).distinct()]

    def has_output(self) -> bool:
        """Django does not apply a filter that has no choices to show."""
        return super().has_output() or self.value() is not None

    def queryset(self, request: HttpRequest, events: QuerySet[AuditEvent]) -> QuerySet[AuditEvent]:
        name = self.value()
        return events if name is None else events.filter(of_repository(name))


@admin.register(AuditEvent)
class AuditEventAdmin(AdminsOnly):
    empty_message = "Every decision, sign-in and change of access appears here."
    list_display = ["at", "actor", "action", "subject", "repository", "note"]
    list_filter = ["at", AuditRepositoryFilter, "action", "actor"]
    search_fields = AuditEvent.SEARCHED
    list_before_template: Any = "accounts/audit_export.html"

    def get_urls(self) -> list[URLPattern]:
        exports = [
            path(f"export.{kind}", self.export, {"kind": kind}, name=f"audit-{kind}")
            for kind in ("csv", "json")
        ]
        return [*exports, *super().get_urls()]

    def export(self, request: HttpRequest, kind: Any) -> StreamingHttpResponse:
        """Every row that the list's search and filters match."""
        require_admin(actor_of(request))
        try:
            return export_events(self.get_changelist_instance(request).queryset, kind)
        except IncorrectLookupParameters as error:
            raise Refused("The filters in this address are not valid. Start again from the list.") from error
