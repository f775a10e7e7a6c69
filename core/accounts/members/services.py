"""Who is a member, with which role and groups: inviting, changing and deactivating them."""

import secrets
from datetime import timedelta

from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from core.accounts.actors import SIGNBOOK, Actor, require_admin
from core.accounts.audit import audit
from core.accounts.authentication import digest_of
from core.accounts.members.forms import GroupForm, InvitationForm, MemberForm, is_team
from core.accounts.models import Invitation, ResetLink, Role, Team, Token, User
from core.accounts.signals import team_name_changed, teams_changed
from core.errors import NotFound, OutOfDate, Refused
from core.pages.forms import require_valid


def admins() -> QuerySet[User]:
    return User.objects.filter(Q(role=Role.ADMIN) | Q(is_superuser=True))


def member_named(username: str) -> User:
    if username.isprintable() and (found := User.objects.filter(username=username).first()):
        return found
    raise NotFound(f"There is no member called {username}.")


@transaction.atomic
def find_or_add_member(name: str, *, by: Actor) -> User:
    """Finds a member by name or address. A new one is a viewer with no way to sign in, until given one."""
    require_admin(by)
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError as error:
        raise Refused(f"{name!r} cannot be a member's name. {error.messages[0]}") from error
    for lookup in ("username", "username__iexact", "email__iexact"):
        if found := User.objects.filter(**{lookup: name}).order_by("pk").first():
            return found
    if name.casefold() == SIGNBOOK.name.casefold():
        raise Refused("The audit trail uses this name for Signbook itself. Name a person.")
    member = User.objects.create_user(name)
    audit(by, "member added", member, note="Named in an import. They cannot sign in yet.")
    return member


def live_tokens_of(member: User) -> list[Token]:
    """The usable tokens that the member made, directly or through another token."""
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
    teams_changed.send(Team)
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
    member.machines.filter(revoked_at=None).update(revoked_at=timezone.now())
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
    """Revokes the reset links, invitations and tokens that the member made, since they know those secrets."""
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
    """Deletes the member's sessions. Django would only ignore them until a reactivation."""
    current = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [session.pk for session in current if session.get_decoded().get(SESSION_KEY) == str(member.pk)]
    Session.objects.filter(pk__in=theirs).delete()


@transaction.atomic
def save_group(form: GroupForm, *, by: Actor) -> Group:
    require_admin(by)
    require_valid(form)
    group, is_new = form.instance, form.instance.pk is None
    form.save_changes()
    if "members" in form.changes:
        group.user_set.set(form.changes["members"])
    _save_team(form)
    members = group.user_set.order_by("username")
    renamed = f"It was called {form.initial['name']}. " if "name" in form.changed_data and not is_new else ""
    team = "It is a team. " if form.cleaned_data["is_team"] else ""
    note = f"{renamed}{team}Members: {', '.join(map(str, members)) or 'none'}."
    audit(by, "group added" if is_new else "group changed", group, note=note)
    return group


def _save_team(form: GroupForm) -> None:
    group = form.instance
    if is_team(group) and {"name", "is_team"} & set(form.changed_data):
        team_name_changed.send(Team, team=group.team)
    if form.cleaned_data["is_team"]:
        Team.objects.get_or_create(group=group)
        teams_changed.send(Team)
    else:
        Team.objects.filter(group=group).delete()
    group.refresh_from_db()


def losses_from_deleting(group: Group, *, by: Actor) -> list[str]:
    """Says who would no longer see which repository, a sentence each."""
    require_admin(by)
    members = group.user_set.filter(is_active=True).exclude(pk__in=admins()).order_by("username")
    losses = []
    for repository in group.repositories.filter(restricted=True):
        other_groups = repository.groups.exclude(pk=group.pk)
        if losing := members.exclude(groups__in=other_groups):
            losses.append(f"Access to {repository} ends for {', '.join(map(str, losing))}.")
        if not other_groups:
            losses.append(f"No other group has {repository}, which leaves it to admins.")
    if invited := Invitation.objects.open().filter(groups=group):
        losses.append(f"These open invitations no longer give the group: {', '.join(map(str, invited))}.")
    if is_team(group):
        losses.append("It is a team. Its past sessions will be in none, until their person joins another.")
    return losses or ["Nobody loses access to a repository."]


@transaction.atomic
def delete_group(group: Group, *, by: Actor) -> list[str]:
    """Returns who lost what. A repository that was limited to the group stays limited."""
    losses = losses_from_deleting(group, by=by)
    audit(by, "group deleted", group, note=" ".join(losses))
    if is_team(group):
        team_name_changed.send(Team, team=group.team)
    group.delete()
    return losses


@transaction.atomic
def invite(form: InvitationForm, *, by: Actor) -> tuple[Invitation, str]:
    """Returns the row and the link's path. Only a hash is kept, so this is the one chance to show it."""
    require_admin(by)
    require_valid(form)
    invitation, code = form.instance, secrets.token_urlsafe(32)
    if invitation.email:
        for earlier in Invitation.objects.open().filter(email__iexact=invitation.email):
            revoke_invitation(earlier, by=by)
    invitation.digest = digest_of(code)
    invitation.created_by, invitation.sponsor = by.name, by.sponsor
    invitation.expires_at = timezone.now() + timedelta(days=form.cleaned_data["days"])
    form.save()
    audit(by, "invitation created", invitation, note=describe_access(invitation))
    return invitation, reverse("join", args=[code])


@transaction.atomic
def revoke_invitation(invitation: Invitation, *, by: Actor) -> None:
    require_admin(by)
    if invitation.accepted_by:
        raise Refused(f"{invitation.accepted_by} has accepted this invitation. Deactivate them instead.")
    if Invitation.objects.open().filter(pk=invitation.pk).update(revoked_at=timezone.now()):
        audit(by, "invitation revoked", invitation)


def open_invitation(code: str) -> Invitation | None:
    return Invitation.objects.open().filter(digest=digest_of(code)).first()


@transaction.atomic
def accept(invitation: Invitation, newcomer: User) -> User:
    newcomer.role, newcomer.email = invitation.role, invitation.email
    newcomer.save()
    if not Invitation.objects.open().filter(pk=invitation.pk).update(accepted_by=newcomer):
        raise OutOfDate("This invitation has just been used or revoked. Ask an admin for a new one.")
    newcomer.groups.set(invitation.groups.all())
    note = f"Invited by {invitation.created_by}. {describe_access(newcomer)}"
    audit(Actor.of_user(newcomer), "member added", newcomer, note=note)
    return newcomer
