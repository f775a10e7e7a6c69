"""Issuing, listing and revoking personal tokens. Each stands for one machine of one member."""

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.accounts.actors import Actor, require_admin
from core.accounts.audit import audit
from core.accounts.authentication import create_token
from core.accounts.models import Role, Token, User
from core.errors import NotFound


def issue_personal_token(member: User, machine: str) -> str:
    """Its role is agent whatever the member's is, since agents on the machine can read it."""
    return create_token(name=machine, role=Role.AGENT, member=member, created_by=member.username)[1]


def visible_machines(by: Actor) -> QuerySet[Token]:
    """The caller's own machines that are signed in. An admin sees everyone's."""
    machines = Token.objects.filter(member__isnull=False, revoked_at=None).select_related("member")
    return machines if by.is_admin else machines.filter(member=by.member)


@transaction.atomic
def revoke_machine(token_id: int, *, by: Actor) -> Token:
    if by.member is None:
        require_admin(by)
    machine = visible_machines(by).filter(pk=token_id).first()
    if machine is None:
        raise NotFound("You have no such machine. It may have been signed out already.")
    machine.revoked_at = timezone.now()
    machine.save(update_fields=["revoked_at"])
    audit(by, "machine signed out", machine, note=f"It belongs to {machine.member}.")
    return machine
