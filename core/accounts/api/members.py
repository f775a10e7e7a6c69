from datetime import datetime
from typing import Literal

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from core.accounts import members
from core.accounts.actors import actor_of, require_admin
from core.accounts.addresses import link_to
from core.accounts.forms import member_form
from core.accounts.models import Role, User
from core.accounts.passwords import issue_reset_path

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
    return members.member_named(username)


@router.patch("/members/{username}", response=MemberOut)
def change_member(request: HttpRequest, username: str, body: MemberChanges) -> User:
    member, by = get_member(request, username), actor_of(request)
    with transaction.atomic():
        members.change_member(member_form(member, body.model_dump()), by=by, keep_tokens=body.keep_tokens)
        if body.is_active:
            members.reactivate(member, by=by)
        elif body.is_active is False:
            members.deactivate(member, by=by, keep_tokens=body.keep_tokens)
    return member


@router.post("/members/{username}/reset-link", response=ResetLink)
def create_reset_link(request: HttpRequest, username: str) -> ResetLink:
    path = issue_reset_path(get_member(request, username), by=actor_of(request))
    return ResetLink(link=link_to(path, request))
