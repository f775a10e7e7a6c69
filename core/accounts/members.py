"""Changing what a member may do, and taking their access away."""

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.accounts.forms import MemberForm
from core.accounts.models import Invitation, ResetLink, Role, Token, User
from core.errors import NotFound, Refused
from core.pages.forms import require_valid


def admins() -> QuerySet[User]:
    return User.objects.filter(Q(role=Role.ADMIN) | Q(is_superuser=True))


def member_named(username: str) -> User:
    if username.isprintable() and (found := User.objects.filter(username=username).first()):
        return found
    raise NotFound(f"There is no member called {username}.")


def live_tokens_of(member: User) -> list[Token]:
    """Those that they made, and those made with these."""
    return [token for token in member.tokens.all() if token.is_usable]


def describe_access(holder: User | Invitation) -> str:
    groups = ", ".join(group.name for group in holder.groups.order_by("name")) or "none"
    return f"Role: {holder.role}. Groups: {groups}."


@transaction.atomic
def change_member(form: MemberForm, *, by: Actor, keep_tokens: bool = False) -> User:
    require_admin(by)
    require_valid(form)
    member = form.instance
    if member.role != Role.ADMIN and admins().filter(pk=member.pk).exists():
        _require_another_admin(member, by)
        _withdraw_what_they_made(member, by, keep_tokens)
        member.is_superuser = False
    form.save_changes()
    if form.changed_data:
        note = f"Changed: {', '.join(form.changed_data)}. {describe_access(member)}"
        audit(by, "member changed", member, note=f"{note} Address: {member.email or 'none'}.")
    return member


@transaction.atomic
def deactivate(member: User, *, by: Actor, keep_tokens: bool = False) -> None:
    """Members are never deleted, so that a name in the audit trail never passes to someone else."""
    require_admin(by)
    if not member.is_active:
        return
    if member.effective_role == Role.ADMIN:
        _require_another_admin(member, by)
    member.is_active = False
    member.save(update_fields=["is_active"])
    _end_sessions(member)
    ResetLink.objects.filter(member=member).delete()
    _withdraw_what_they_made(member, by, keep_tokens)
    audit(by, "member deactivated", member, note="Their tokens were kept." if keep_tokens else "")


@transaction.atomic
def reactivate(member: User, *, by: Actor) -> None:
    require_admin(by)
    if not member.is_active:
        member.is_active = True
        member.save(update_fields=["is_active"])
        audit(by, "member reactivated", member, note=describe_access(member))


def _require_another_admin(member: User, by: Actor) -> None:
    if member == by.user:
        raise Refused("You cannot take away your own admin rights. Ask another admin.")
    # The lock keeps two admins from removing each other at the same moment.
    if not set(admins().filter(is_active=True).order_by("pk").select_for_update()) - {member}:
        raise Refused(f"{member} is the only active admin. Make another one first.")


def _withdraw_what_they_made(member: User, by: Actor, keep_tokens: bool) -> None:
    """They have seen these secrets, and could come back in with any of them."""
    ResetLink.objects.filter(sponsor=member).delete()
    withdrawn: list[Token | Invitation] = [*Invitation.objects.open().filter(sponsor=member)]
    if not keep_tokens:
        withdrawn += live_tokens_of(member)
    for made in withdrawn:
        made.revoked_at = timezone.now()
        made.save(update_fields=["revoked_at"])
        action = "token revoked" if isinstance(made, Token) else "invitation revoked"
        audit(by, action, made, note=f"{member} made it.")


def _end_sessions(member: User) -> None:
    """Django only ignores an inactive member's sessions, so they would return with a reactivation."""
    current = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [session.pk for session in current if session.get_decoded().get(SESSION_KEY) == str(member.pk)]
    Session.objects.filter(pk__in=theirs).delete()
