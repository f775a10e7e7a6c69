"""Issuing and revoking API tokens."""

from collections.abc import Collection
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.accounts.authentication import create_token
from core.accounts.models import Role, Token
from core.errors import Refused
from core.repos.models import Repository

LONGEST_NAME = 100


@transaction.atomic
def issue_token(
    name: str,
    role: Role,
    *,
    by: Actor,
    repositories: Collection[Repository] = (),
    expires_at: datetime | None = None,
) -> tuple[Token, str]:
    """Returns the row and the secret. Only its hash is kept, so this is the one chance to show it."""
    require_admin(by)
    if not name.strip() or len(name) > LONGEST_NAME or not name.isprintable():
        raise Refused(f"A token needs a name of one line and at most {LONGEST_NAME} characters.")
    token, secret = create_token(
        name=name.strip(),
        role=role,
        narrowed=bool(repositories),
        created_by=by.name,
        sponsor=by.sponsor,
        expires_at=expires_at,
    )
    token.repositories.set(repositories)
    audit(by, "token created", token, note=f"Role: {role}. Repositories: {reach_of(token)}.")
    return token, secret


@transaction.atomic
def revoke_token(token: Token, *, by: Actor) -> None:
    require_admin(by)
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit(by, "token revoked", token)


def reach_of(token: Token) -> str:
    if token.member:
        return f"those that {token.member} sees"
    if token.narrowed:
        return ", ".join(repository.name for repository in token.repositories.all()) or "none"
    return "all" if token.role == Role.ADMIN else "all open ones"
