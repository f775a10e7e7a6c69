"""The sign-in form, and the audit events for every way of signing in."""

from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from core.accounts.actors import Actor
from core.accounts.addresses import client_address
from core.accounts.audit import audit
from core.accounts.login.throttling import SIGN_INS, Throttled
from core.accounts.members.services import admins
from core.accounts.models import Role, User
from core.pages.forms import Styled

STRANGER = Actor("not signed in", Role.VIEWER)


class SignInForm(Styled, AuthenticationForm):
    """Unlike the admin's own form, it does not ask for the staff flag, and it limits guesses."""

    request: HttpRequest

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        name = self.cleaned_data["username"]
        try:
            SIGN_INS.count_attempt(self.request, name)
            super().clean()
        except Throttled as refusal:
            raise ValidationError(str(refusal)) from refusal
        except ValidationError:
            # Any other name may be a password typed into the wrong field.
            known = User.objects.filter(username=name).exists()
            audit_failure(
                self.request, name if known else "an unknown name", "The password was not accepted."
            )
            raise
        SIGN_INS.forget_attempts(name, self.request)
        _audit_success(self.request, User.objects.get(username=name), "a password")
        return self.cleaned_data


def page_context() -> dict[str, Any]:
    return {
        "title": "Sign in",
        "needs_first_admin": not admins().exists(),
        "providers": settings.SSO_PROVIDERS,
    }


def sign_in(request: HttpRequest, member: User, means: str) -> None:
    login(request, member, backend="django.contrib.auth.backends.ModelBackend")
    _audit_success(request, member, means)


def audit_failure(request: HttpRequest, name: str, cause: str) -> None:
    audit(STRANGER, "sign-in failed", name, note=f"{cause} From {_origin(request)}.")


def _audit_success(request: HttpRequest, member: User, means: str) -> None:
    audit(Actor.of_user(member), "signed in", member, note=f"With {means}, from {_origin(request)}.")


def _origin(request: HttpRequest) -> str:
    return str(client_address(request) or "an unknown address")
