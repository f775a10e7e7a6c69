"""Takes back a title that a person chose to send."""

from django.db import transaction

from core.accounts.actors import Actor
from core.accounts.audit import audit
from core.errors import Forbidden
from learnings.agents.models import Session


def may_remove(session: Session, by: Actor) -> bool:
    return by.is_admin or (by.member is not None and by.member.pk == session.person_id)


@transaction.atomic
def remove_title(session: Session, *, by: Actor) -> None:
    if not may_remove(session, by):
        raise Forbidden("Only the person whose session it is, or an admin, can remove its title.")
    session.title = ""
    session.save(update_fields=["title"])
    audit(by, "session title removed", session)
