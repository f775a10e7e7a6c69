"""Links that set a new password. Each stops working once it is used or replaced, or its member signs in."""

import logging
import secrets
from typing import Any

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.mail import send_mail
from django.db import transaction
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from core.accounts.actors import Actor, require_admin
from core.accounts.addresses import link_to
from core.accounts.audit import audit
from core.accounts.login.sign_in import STRANGER
from core.accounts.models import ResetLink, User
from core.errors import Refused


class ResetTokens(PasswordResetTokenGenerator):
    """Django's tokens, which also stop working when the member's `ResetLink` is replaced or deleted."""

    def check_token(self, user: Any, token: str | None) -> bool:
        return ResetLink.objects.filter(member=user).exists() and super().check_token(user, token)

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        nonce = ResetLink.objects.filter(member=user).values_list("nonce", flat=True).first()
        return f"{super()._make_hash_value(user, timestamp)}{nonce}"


reset_tokens = ResetTokens()


def new_reset_path(member: User, *, sponsor: User | None = None) -> str:
    """Cancels the member's earlier link."""
    ResetLink.objects.update_or_create(
        member=member, defaults={"nonce": secrets.token_hex(16), "sponsor": sponsor}
    )
    key = urlsafe_base64_encode(force_bytes(member.pk))
    return reverse("reset-password", args=[key, reset_tokens.make_token(member)])


logger = logging.getLogger(__name__)


@transaction.atomic
def issue_reset_path(member: User, *, by: Actor) -> str:
    require_admin(by)
    if not member.is_active:
        raise Refused(f"{member} is deactivated. Reactivate them first.")
    audit(by, "reset link created", member)
    return new_reset_path(member, sponsor=by.sponsor)


def can_mail_links() -> bool:
    """Needs a public URL too: otherwise the link's host would come from the request, which can be forged."""
    return bool(settings.EMAIL_HOST and settings.PUBLIC_URL)


def mail_reset_links(email: str) -> None:
    for member in User.objects.filter(email__iexact=email, is_active=True):
        # A member who has only single sign-on gets no password: it would work after they have left.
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
