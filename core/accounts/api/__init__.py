from django.http import HttpRequest
from ninja import Router, Schema

from core.accounts.actors import Actor, actor_of
from core.accounts.api import audit, groups, invitations, members
from core.accounts.models import Role

router = Router()
for part in (members, invitations, groups, audit):
    router.add_router("", part.router)


class Caller(Schema):
    name: str
    role: Role


@router.get("/me", response=Caller)
def who_am_i(request: HttpRequest) -> Actor:
    return actor_of(request)
