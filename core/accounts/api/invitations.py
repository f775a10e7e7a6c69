from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Schema, Status
from ninja.pagination import paginate

from core.accounts.actors import actor_of, require_admin
from core.accounts.addresses import link_to
from core.accounts.api.members import MemberRole
from core.accounts.forms import INVITATION_DAYS, invitation_form
from core.accounts.invitations import invite, revoke_invitation
from core.accounts.models import Invitation, Role

router = Router()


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
