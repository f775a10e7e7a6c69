"""A link that lets one person in, with a role and groups that an admin chose."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.accounts.authentication import digest_of
from core.accounts.forms import InvitationForm
from core.accounts.members import describe_access
from core.accounts.models import Invitation, User
from core.errors import OutOfDate, Refused
from core.pages.forms import require_valid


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
