from django.contrib.auth.models import Group
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Router, Schema, Status
from ninja.pagination import paginate

from core.accounts import groups
from core.accounts.actors import actor_of, require_admin
from core.accounts.forms import group_form

router = Router()


class GroupIn(Schema):
    """Whatever is left out keeps its value."""

    name: str | None = None
    members: list[str] | None = None


class GroupOut(Schema):
    id: int
    name: str
    members: list[str]

    @staticmethod
    def resolve_members(group: Group) -> list[str]:
        return sorted(member.username for member in group.user_set.all())


class LossesOut(Schema):
    losses: list[str]


@router.get("/groups", response=list[GroupOut])
@paginate
def list_groups(request: HttpRequest) -> QuerySet[Group]:
    require_admin(actor_of(request))
    return Group.objects.order_by("name").prefetch_related("user_set")


@router.post("/groups", response={201: GroupOut})
def create_group(request: HttpRequest, body: GroupIn) -> Status[Group]:
    require_admin(actor_of(request))
    return Status(201, groups.save_group(group_form(Group(), body.model_dump()), by=actor_of(request)))


@router.patch("/groups/{int:group_id}", response=GroupOut)
def change_group(request: HttpRequest, group_id: int, body: GroupIn) -> Group:
    return groups.save_group(group_form(_find(request, group_id), body.model_dump()), by=actor_of(request))


@router.get("/groups/{int:group_id}/losses", response=LossesOut)
def group_losses(request: HttpRequest, group_id: int) -> LossesOut:
    """Who would lose what if the group were deleted."""
    return LossesOut(losses=groups.losses_from_deleting(_find(request, group_id), by=actor_of(request)))


@router.delete("/groups/{int:group_id}", response={204: None})
def delete_group(request: HttpRequest, group_id: int) -> Status[None]:
    groups.delete_group(_find(request, group_id), by=actor_of(request))
    return Status(204, None)


def _find(request: HttpRequest, group_id: int) -> Group:
    require_admin(actor_of(request))
    return get_object_or_404(Group, pk=group_id)
