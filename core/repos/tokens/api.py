from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate
from pydantic import AwareDatetime

from core.accounts.actors import actor_of, require_admin
from core.accounts.models import Role, Token
from core.repos.queries import visible_repositories
from core.repos.tokens.services import issue_token, revoke_token

router = Router()


class TokenIn(Schema):
    name: str
    role: Role
    repositories: list[str] = []
    expires_at: AwareDatetime | None = None


class TokenOut(Schema):
    id: int
    name: str
    role: Role
    ending: str
    member: str | None = Field(None, alias="member.username")
    """Set for a personal token, whose `name` is its machine's."""
    repositories: list[str] | None
    """None if the token is not narrowed."""
    expires_at: datetime | None
    last_used_at: datetime | None
    revoked_at: datetime | None

    @staticmethod
    def resolve_repositories(token: Token) -> list[str] | None:
        return [repository.name for repository in token.repositories.all()] if token.narrowed else None


class NewToken(Schema):
    id: int
    token: str


@router.get("/tokens", response=list[TokenOut])
@paginate
def list_tokens(request: HttpRequest) -> QuerySet[Token]:
    require_admin(actor_of(request))
    return Token.objects.prefetch_related("repositories", "member")


@router.post("/tokens", response={201: NewToken})
def create_token(request: HttpRequest, body: TokenIn) -> Status[NewToken]:
    repositories = [visible_repositories(request).named(name) for name in body.repositories]
    token, secret = issue_token(
        body.name, body.role, by=actor_of(request), repositories=repositories, expires_at=body.expires_at
    )
    return Status(201, NewToken(id=token.pk, token=secret))


@router.delete("/tokens/{int:token_id}", response={204: None})
def delete_token(request: HttpRequest, token_id: int) -> Status[None]:
    require_admin(actor_of(request))
    revoke_token(get_object_or_404(Token, pk=token_id), by=actor_of(request))
    return Status(204, None)
