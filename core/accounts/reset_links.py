"""The secret part of a link that sets a password. A member has at most one link that works."""

import secrets
from typing import Any

from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import reverse
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from core.accounts.models import ResetLink, User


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
