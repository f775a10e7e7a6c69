"""Links that set a new password. Each stops working once it is used or replaced, or its member signs in."""

import logging

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.template.loader import render_to_string

from core.accounts.actors import Actor, require_admin
from core.accounts.addresses import link_to
from core.accounts.audit import audit
from core.accounts.models import User
from core.accounts.reset_links import new_reset_path
from core.accounts.sign_in import STRANGER
from core.errors import Refused

logger = logging.getLogger(__name__)


@transaction.atomic
def issue_reset_path(member: User, *, by: Actor) -> str:
    require_admin(by)
    if not member.is_active:
        raise Refused(f"{member} is deactivated. Reactivate them first.")
    audit(by, "reset link created", member)
    return new_reset_path(member, sponsor=by.sponsor)


def can_mail_links() -> bool:
    """Without a public URL, the link's host would be whatever the stranger who asks for it says."""
    return bool(settings.EMAIL_HOST and settings.PUBLIC_URL)


def mail_reset_links(email: str) -> None:
    for member in User.objects.filter(email__iexact=email, is_active=True):
        # Whoever has only single sign-on must not gain a password that outlives their place there.
        if member.has_usable_password():
            _mail_reset_link(member)


def _mail_reset_link(member: User) -> None:
    body = render_to_string(
        "accounts/reset_mail.txt", {"member": member, "link": link_to(new_reset_path(member))}
    )
    try:
        send_mail("Choose a new Signbook password", body, None, [member.email])
    except OSError as error:
        # Only admins are told: an error on the page would show that the address belongs to a member.
        logger.error("The reset link for %s could not be mailed: %s", member, error)
        audit(STRANGER, "reset link not sent", member, note=str(error))
    else:
        audit(STRANGER, "reset link sent", member, note=f"To {member.email}.")
