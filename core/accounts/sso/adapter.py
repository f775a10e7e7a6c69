"""Decides who may sign in, and as which member, once allauth has learnt from the provider who they are."""

import logging
import re
from dataclasses import dataclass
from datetime import timedelta
from itertools import count
from typing import Any, NoReturn, cast
from urllib.parse import quote

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter, get_adapter
from allauth.socialaccount.models import SocialAccount, SocialLogin, SocialToken
from allauth.socialaccount.providers.base.constants import AuthError
from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils import timezone

from core.accounts.actors import SIGNBOOK, Actor
from core.accounts.audit import audit
from core.accounts.login.sign_in import audit_failure, sign_in
from core.accounts.members.services import accept, describe_access
from core.accounts.models import Invitation, User
from core.accounts.sso.configuration import GITHUB, Provider
from core.accounts.sso.providers import allauth_provider, configured, github_api
from core.errors import Forbidden, Refused
from core.text.redaction import redact

GOOGLE = "https://accounts.google.com"


@dataclass(frozen=True)
class Person:
    name: str
    emails: list[str]
    """Only those that the provider has verified, the main one first."""


def person_of(login: SocialLogin, provider: Provider) -> Person:
    addresses = sorted(login.email_addresses, key=lambda address: not address.primary)
    emails = [address.email for address in addresses if address.verified or provider.trust_email]
    described = cast(User, login.user)
    return Person(described.username or described.email or "member", emails)


def require_belonging(login: SocialLogin, person: Person, provider: Provider) -> None:
    """Checked at every sign-in, so that whoever has left the organisation stays out."""
    allowed = " or ".join(provider.allowed)
    if provider.id != GITHUB:
        if not _is_in_domain(login.account.extra_data, person, provider):
            raise Forbidden(f"Only accounts with a verified e-mail address at {allowed} can sign in.")
    elif not any(_is_in_organisation(login, name, provider) for name in provider.allowed):
        raise Forbidden(
            f"Only members of {allowed} on GitHub can sign in. "
            "If you are one, an owner of the organisation may have to approve this OAuth app."
        )


@transaction.atomic
def member_for(login: SocialLogin, person: Person, provider: Provider) -> User:
    known = cast(User, login.user) if login.is_existing else _by_address(person, provider)
    member = known or _add(person, provider)
    if not member.is_active:
        raise Forbidden("This account is deactivated. Ask an admin.")
    if not login.account.pk:
        SocialAccount._default_manager.create(user=member, provider=provider.id, uid=login.account.uid)
        audit(Actor.of_user(member), "sign-on linked", member, note=f"{person.name} at {provider.url}.")
    return member


def _is_in_domain(claims: dict[str, Any], person: Person, provider: Provider) -> bool:
    token = claims.get("id_token", {})
    if token.get("sub") != claims["userinfo"]["sub"]:
        return False
    # Anybody can make a private Google account with a work address, and keep it after leaving.
    if token.get("iss") == GOOGLE and token.get("hd") not in provider.allowed:
        return False
    return any(email.rpartition("@")[2].lower() in provider.allowed for email in person.emails)


def _is_in_organisation(login: SocialLogin, organisation: str, provider: Provider) -> bool:
    url = f"{github_api(provider.url)}/user/memberships/orgs/{quote(organisation, safe='')}"
    token = cast(SocialToken, login.token).token
    with get_adapter().get_requests_session() as session:
        reply = session.get(url, headers={"Authorization": f"Bearer {token}"})
    if reply.status_code in (403, 404):
        return False
    reply.raise_for_status()
    return bool(reply.json().get("state") == "active")


def _by_address(person: Person, provider: Provider) -> User | None:
    """Finds the member by e-mail address, which only an admin or a provider can have set."""
    for email in person.emails:
        if member := User.objects.filter(email__iexact=email).order_by("pk").first():
            if SocialAccount._default_manager.filter(user=member, provider=provider.id).exists():
                raise Forbidden(
                    f"{email} belongs to a member who signs in with another {provider.label} account. "
                    "Ask an admin to take the address off that member."
                )
            return member
    return None


def _add(person: Person, provider: Provider) -> User:
    newcomer = User(username=_free_name(person.name), email=next(iter(person.emails), ""))
    newcomer.set_unusable_password()
    for email in person.emails:
        if invitation := Invitation.objects.open().filter(email__iexact=email).first():
            return accept(invitation, newcomer)
    if settings.SSO_ROLE == "none":
        raise Forbidden("You need an invitation. Ask an admin to make one for your e-mail address.")
    newcomer.role = settings.SSO_ROLE
    newcomer.save()
    note = f"Through {provider.label}. {describe_access(newcomer)}"
    audit(Actor.of_user(newcomer), "member added", newcomer, note=note)
    return newcomer


def _free_name(wanted: str) -> str:
    stem = re.sub(r"[^\w.+-]+", "-", User.normalize_username(wanted).partition("@")[0])[:140] or "member"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if _is_free(name))


def _is_free(name: str) -> bool:
    return (
        name.casefold() != SIGNBOOK.name.casefold()
        and not User.objects.filter(username__iexact=name).exists()
    )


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
