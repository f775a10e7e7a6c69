"""Sends a person to the provider, and takes them back."""

from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_GET
from requests import RequestException

from core.accounts.sso.adapter import provider_failed
from core.accounts.sso.providers import allauth_provider

# allauth lets these through when a provider's discovery document is unreachable, or a reply lacks a key.
PROVIDER_FAULTS = (RequestException, KeyError)


@login_not_required
@require_GET
def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    """Redirects to the provider. It is a GET, as the content security policy lets no form leave this site."""
    provider, wanted = allauth_provider(request, provider_id), request.GET.get("next", "")
    next_url = wanted if url_has_allowed_host_and_scheme(wanted, {request.get_host()}) else None
    try:
        response: HttpResponse = provider.redirect(request, "login", next_url=next_url)
    except PROVIDER_FAULTS as fault:
        return provider_failed(request, provider.app.name, fault)
    return response


@login_not_required
@require_GET
def callback(request: HttpRequest, provider_id: str) -> HttpResponse:
    provider = allauth_provider(request, provider_id)
    try:
        response: HttpResponse = OAuth2CallbackView.adapter_view(provider.get_oauth2_adapter(request))(
            request
        )
    except PROVIDER_FAULTS as fault:
        return provider_failed(request, provider.app.name, fault)
    return response
