"""Who is acting, and what each role may do."""

from dataclasses import dataclass

from django.http import HttpRequest

from core.accounts.models import Role, Token, User
from core.errors import Forbidden


@dataclass(frozen=True)
class Actor:
    name: str
    role: Role
    user: User | None = None
    token: Token | None = None

    @classmethod
    def of_user(cls, user: User) -> "Actor":
        return cls(user.username, user.effective_role, user=user)

    @classmethod
    def of_token(cls, token: Token) -> "Actor":
        """A personal token acts in its member's name, so that what it proposes counts as their own."""
        name = token.member.username if token.member else f"token {token.name}"
        return cls(name, Role(token.role), token=token)

    @property
    def member(self) -> User | None:
        """Whoever is signed in, or whose personal token this is. None for any other token."""
        return self.token.member if self.token else self.user

    @property
    def sees_everything(self) -> bool:
        """True for an admin, and for an admin's personal token, which still cannot do what admins do."""
        return self.is_admin or (self.member is not None and self.member.effective_role == Role.ADMIN)

    @property
    def sponsor(self) -> User | None:
        """The member behind an action: whoever is signed in, or whoever made the token."""
        return self.token.sponsor if self.token else self.user

    @property
    def can_contribute(self) -> bool:
        """Record failures and sessions, propose signs, and ask for a sync."""
        return self.role != Role.VIEWER

    @property
    def can_review(self) -> bool:
        return self.role in (Role.REVIEWER, Role.ADMIN)

    @property
    def is_narrowed(self) -> bool:
        return self.token is not None and self.token.narrowed

    @property
    def is_admin(self) -> bool:
        """A token that is limited to some repositories is never an admin: it could lift its own limit."""
        return self.role == Role.ADMIN and not self.is_narrowed


SIGNBOOK = Actor("Signbook", Role.ADMIN)
# Whoever runs commands on the server can read its database anyway.
COMMAND_LINE = Actor("command line", Role.ADMIN)


def actor_of(request: HttpRequest) -> Actor:
    """The token of an API request, or the member who is signed in."""
    if isinstance(from_token := getattr(request, "auth", None), Actor):
        return from_token
    if isinstance(request.user, User):
        return Actor.of_user(request.user)
    raise Forbidden("Sign in first.")


def template_context(request: HttpRequest) -> dict[str, Actor]:
    user = getattr(request, "user", None)
    return {"actor": Actor.of_user(user)} if isinstance(user, User) else {}


def require_contributor(actor: Actor) -> None:
    if not actor.can_contribute:
        raise Forbidden(f"{actor.name} is a viewer, and viewers cannot change anything.")


def require_reviewer(actor: Actor) -> None:
    if not actor.can_review:
        raise Forbidden(f"This needs a reviewer or an admin; {_rights_of(actor)}.")


def require_admin(actor: Actor) -> None:
    if not actor.is_admin:
        raise Forbidden(f"This needs an admin; {_rights_of(actor)}.")


def _rights_of(actor: Actor) -> str:
    if actor.role == Role.ADMIN:
        return f"{actor.name} is limited to some repositories"
    if actor.token and actor.member:
        return f"{actor.name}'s personal token has the role {actor.role}"
    return f"{actor.name} has the role {actor.role}"
