"""allauth speaks the protocols. Signbook takes over once it knows who has arrived."""

import logging
from datetime import timedelta
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.base.constants import AuthError
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils import timezone

from core.accounts.sign_in import audit_failure, sign_in
from core.accounts.sso.admission import member_for, person_of, require_belonging
from core.accounts.sso.providers import allauth_provider, configured
from core.errors import Refused
from core.text.redaction import redact

logger = logging.getLogger(__name__)


class Adapter(DefaultSocialAccountAdapter):
    def get_provider(self, request: HttpRequest, provider: str, client_id: str | None = None) -> Any:
        return allauth_provider(request, provider)

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        provider = configured(sociallogin.account.provider)
        person = person_of(sociallogin, provider)
        try:
            require_belonging(sociallogin, person, provider)
            member = member_for(sociallogin, person, provider)
        except Refused as refusal:
            audit_failure(request, f"{person.name} at {provider.url}", str(refusal))
            raise ImmediateHttpResponse(back_to_sign_in(request, str(refusal))) from refusal
        sign_in(request, member, provider.label)
        # The provider does not say when somebody leaves, so it is asked again every day.
        request.session.set_expiry(timezone.now() + timedelta(hours=settings.SSO_SESSION_HOURS))
        raise ImmediateHttpResponse(HttpResponseRedirect(sociallogin.get_redirect_url(request) or "/"))

    def on_authentication_error(
        self,
        request: HttpRequest,
        provider: Any,
        error: Any = None,
        exception: Any = None,
        extra_context: Any = None,
    ) -> NoReturn:
        if exception:
            raise ImmediateHttpResponse(provider_failed(request, provider.app.name, exception))
        outcome = "cancelled" if error == AuthError.CANCELLED else "not completed"
        raise ImmediateHttpResponse(back_to_sign_in(request, f"Signing in was {outcome}. Try again."))


def provider_failed(request: HttpRequest, label: str, cause: Exception) -> HttpResponse:
    logger.warning("Signing in with %s failed: %s", label, redact(repr(cause)))
    return back_to_sign_in(request, f"Signing in with {label} failed. The server's log has the cause.")


def back_to_sign_in(request: HttpRequest, message: str) -> HttpResponse:
    messages.error(request, message)
    return redirect("admin:login")
