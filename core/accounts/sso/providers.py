"""allauth's two providers, pointed at the servers that the settings name."""

import hashlib
from typing import Any

from allauth.socialaccount.models import SocialApp
from allauth.socialaccount.providers.github.provider import GitHubProvider
from allauth.socialaccount.providers.github.views import GitHubOAuth2Adapter
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from django.conf import settings
from django.http import Http404, HttpRequest
from django.urls import reverse

from core.accounts.addresses import link_to
from core.accounts.sso.configuration import GITHUB, GITHUB_URL, Provider


def configured(provider_id: str) -> Provider:
    providers: list[Provider] = settings.SSO_PROVIDERS
    if found := next((provider for provider in providers if provider.id == provider_id), None):
        return found
    raise Http404("This way of signing in is not set up.")


def allauth_provider(request: HttpRequest, provider_id: str) -> Any:
    provider = configured(provider_id)
    kind = GitHub if provider.id == GITHUB else OpenIDConnect
    app = SocialApp(
        provider=kind.id,
        provider_id=provider.id,
        name=provider.label,
        client_id=provider.client_id,
        secret=provider.secret,
        settings={"server_url": provider.url, "oauth_pkce_enabled": True},
    )
    return kind(request, app=app)


def github_api(site: str) -> str:
    return (
        site.replace("://", "://api.")
        if site == GITHUB_URL or site.endswith(".ghe.com")
        else f"{site}/api/v3"
    )


class OwnCallback:
    provider_id: str

    def get_callback_url(self, request: HttpRequest, app: SocialApp) -> str:
        return link_to(reverse("sso-callback", args=[self.provider_id]), request)


class GitHubEndpoints(OwnCallback, GitHubOAuth2Adapter):
    def __init__(self, request: HttpRequest) -> None:
        super().__init__(request)
        site = configured(GITHUB).url
        self.authorize_url = f"{site}/login/oauth/authorize"
        self.access_token_url = f"{site}/login/oauth/access_token"
        self.profile_url = f"{github_api(site)}/user"
        self.emails_url = f"{github_api(site)}/user/emails"


class OpenIDConnectEndpoints(OwnCallback, OpenIDConnectOAuth2Adapter):
    pass


class IdsOfOneServer:
    """Ties account ids to the provider's URL, so that another server's user 7 is not this one's user 7."""

    app: SocialApp

    def extract_uid(self, data: dict[str, Any]) -> str:
        uid = super().extract_uid(data)  # type: ignore[misc]
        return hashlib.sha256(f"{self.app.settings['server_url']} {uid}".encode()).hexdigest()


class GitHub(IdsOfOneServer, GitHubProvider):
    oauth2_adapter_class = GitHubEndpoints

    def get_default_scope(self) -> list[str]:
        return ["read:org", "user:email"]


class OpenIDConnect(IdsOfOneServer, OpenIDConnectProvider):
    oauth2_adapter_class = OpenIDConnectEndpoints
