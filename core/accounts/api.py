"""Routes for members, invitations, groups and the audit trail."""

from datetime import datetime
from typing import Literal

from django.contrib.auth.models import Group
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status
from ninja.pagination import paginate

from core.accounts.actors import Actor, actor_of, require_admin
from core.accounts.addresses import link_to
from core.accounts.audit import AuditSearch, Format, export_events
from core.accounts.login.reset_links import issue_reset_path
from core.accounts.machines.api import MachineOut
from core.accounts.members import services
from core.accounts.members.forms import INVITATION_DAYS, group_form, invitation_form, is_team, member_form
from core.accounts.members.services import invite, revoke_invitation
from core.accounts.models import AuditEvent, Invitation, Role, Token, User

router = Router()

MemberRole = Literal["viewer", "reviewer", "admin"]


class MemberOut(Schema):
    username: str
    email: str
    first_name: str
    last_name: str
    role: Role
    groups: list[str]
    is_active: bool
    runs_agents: bool
    last_login: datetime | None

    @staticmethod
    def resolve_role(member: User) -> Role:
        return member.effective_role

    @staticmethod
    def resolve_groups(member: User) -> list[str]:
        return sorted(group.name for group in member.groups.all())


class MemberChanges(Schema):
    """Whatever is left out keeps its value."""

    email: str | None = None
    first_name: str | None = None
    last_name: str | None = None
    role: MemberRole | None = None
    groups: list[str] | None = None
    is_active: bool | None = None
    runs_agents: bool | None = None
    keep_tokens: bool = Field(
        False, description="Spare the tokens of an admin who is demoted or deactivated."
    )


class ResetLink(Schema):
    link: str


@router.get("/members", response=list[MemberOut])
@paginate
def list_members(request: HttpRequest) -> QuerySet[User]:
    require_admin(actor_of(request))
    return User.objects.order_by("username").prefetch_related("groups")


@router.get("/members/{username}", response=MemberOut)
def get_member(request: HttpRequest, username: str) -> User:
    require_admin(actor_of(request))
    return services.member_named(username)


@router.patch("/members/{username}", response=MemberOut)
def change_member(request: HttpRequest, username: str, body: MemberChanges) -> User:
    member, by = get_member(request, username), actor_of(request)
    with transaction.atomic():
        services.change_member(member_form(member, body.model_dump()), by=by, keep_tokens=body.keep_tokens)
        if body.is_active:
            services.reactivate(member, by=by)
        elif body.is_active is False:
            services.deactivate(member, by=by, keep_tokens=body.keep_tokens)
    return member


@router.post("/members/{username}/reset-link", response=ResetLink)
def create_reset_link(request: HttpRequest, username: str) -> ResetLink:
    path = issue_reset_path(get_member(request, username), by=actor_of(request))
    return ResetLink(link=link_to(path, request))


class InvitationIn(Schema):
    role: MemberRole = "viewer"
    email: str = ""
    groups: list[str] = []
    days: int = INVITATION_DAYS


class InvitationOut(Schema):
    id: int
    email: str
    role: Role
    groups: list[str]
    state: str
    created_by: str
    expires_at: datetime
    accepted_by: str | None

    @staticmethod
    def resolve_groups(invitation: Invitation) -> list[str]:
        return sorted(group.name for group in invitation.groups.all())

    @staticmethod
    def resolve_accepted_by(invitation: Invitation) -> str | None:
        return invitation.accepted_by.username if invitation.accepted_by else None


class NewInvitation(Schema):
    id: int
    link: str
    expires_at: datetime


@router.get("/invitations", response=list[InvitationOut])
@paginate
def list_invitations(request: HttpRequest) -> QuerySet[Invitation]:
    require_admin(actor_of(request))
    return Invitation.objects.select_related("accepted_by").prefetch_related("groups")


@router.post("/invitations", response={201: NewInvitation})
def create_invitation(request: HttpRequest, body: InvitationIn) -> Status[NewInvitation]:
    require_admin(actor_of(request))
    invitation, path = invite(invitation_form(body.model_dump()), by=actor_of(request))
    link = link_to(path, request)
    return Status(201, NewInvitation(id=invitation.pk, link=link, expires_at=invitation.expires_at))


@router.delete("/invitations/{int:invitation_id}", response={204: None})
def delete_invitation(request: HttpRequest, invitation_id: int) -> Status[None]:
    require_admin(actor_of(request))
    revoke_invitation(get_object_or_404(Invitation, pk=invitation_id), by=actor_of(request))
    return Status(204, None)


class GroupIn(Schema):
    """Whatever is left out keeps its value."""

    name: str | None = None
    members: list[str] | None = None
    is_team: bool | None = None


class GroupOut(Schema):
    id: int
    name: str
    members: list[str]
    is_team: bool

    @staticmethod
    def resolve_is_team(group: Group) -> bool:
        return is_team(group)

    @staticmethod
    def resolve_members(group: Group) -> list[str]:
        return sorted(member.username for member in group.user_set.all())


class LossesOut(Schema):
    losses: list[str]


@router.get("/groups", response=list[GroupOut])
@paginate
def list_groups(request: HttpRequest) -> QuerySet[Group]:
    require_admin(actor_of(request))
    return Group.objects.order_by("name").select_related("team").prefetch_related("user_set")


@router.post("/groups", response={201: GroupOut})
def create_group(request: HttpRequest, body: GroupIn) -> Status[Group]:
    require_admin(actor_of(request))
    return Status(201, services.save_group(group_form(Group(), body.model_dump()), by=actor_of(request)))


@router.patch("/groups/{int:group_id}", response=GroupOut)
def change_group(request: HttpRequest, group_id: int, body: GroupIn) -> Group:
    return services.save_group(
        group_form(_find_group(request, group_id), body.model_dump()), by=actor_of(request)
    )


@router.get("/groups/{int:group_id}/losses", response=LossesOut)
def group_losses(request: HttpRequest, group_id: int) -> LossesOut:
    """Who would lose what if the group were deleted."""
    return LossesOut(
        losses=services.losses_from_deleting(_find_group(request, group_id), by=actor_of(request))
    )


@router.delete("/groups/{int:group_id}", response={204: None})
def delete_group(request: HttpRequest, group_id: int) -> Status[None]:
    services.delete_group(_find_group(request, group_id), by=actor_of(request))
    return Status(204, None)


def _find_group(request: HttpRequest, group_id: int) -> Group:
    require_admin(actor_of(request))
    return get_object_or_404(Group, pk=group_id)


class AuditEventOut(Schema):
    id: int
    at: datetime
    actor: str
    action: str
    subject: str
    repository: str
    note: str


@router.get("/audit", response=list[AuditEventOut])
@paginate
def list_audit_events(request: HttpRequest, search: Query[AuditSearch]) -> QuerySet[AuditEvent]:
    require_admin(actor_of(request))
    return search.filter(AuditEvent.objects.all())


@router.get("/audit/export")
def export_audit_events(
    request: HttpRequest, search: Query[AuditSearch], format: Format = "csv"
) -> StreamingHttpResponse:
    """Every matching event in one file."""
    require_admin(actor_of(request))
    return export_events(search.filter(AuditEvent.objects.all()), format)


class Caller(Schema):
    name: str
    role: Role
    machine: MachineOut | None = Field(None, description="Only for a personal token, whose member `name` is.")

    @staticmethod
    def resolve_machine(actor: Actor) -> Token | None:
        return actor.token if actor.member else None


@router.get("/me", response=Caller, exclude_none=True)
def who_am_i(request: HttpRequest) -> Actor:
    return actor_of(request)
