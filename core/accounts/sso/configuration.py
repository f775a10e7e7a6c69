"""Reads the providers from the environment. The settings import it, so it imports no model."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

from core.environment import is_on

GITHUB, OIDC = "github", "oidc"
GITHUB_URL = "https://github.com"
LOOPBACK = [("http", host) for host in ("localhost", "127.0.0.1", "::1")]


@dataclass(frozen=True)
class Provider:
    id: str
    label: str
    url: str
    client_id: str
    secret: str = field(repr=False)
    allowed: tuple[str, ...]
    """GitHub organisations, or e-mail domains."""
    trust_email: bool = False


def read_providers(env: environ.Env) -> list[Provider]:
    found = [
        _read(env, GITHUB, "GitHub", GITHUB_URL, "ORGANISATIONS"),
        _read(env, OIDC, "single sign-on", "", "DOMAINS"),
    ]
    providers = [provider for provider in found if provider]
    if providers and not find_spec("allauth"):
        raise ImproperlyConfigured("Single sign-on needs an extra. Install signbook[sso].")
    return providers


def _read(env: environ.Env, provider_id: str, label: str, url: str, limit: str) -> Provider | None:
    prefix = f"SIGNBOOK_SSO_{provider_id.upper()}_"
    if not env.str(prefix + "CLIENT_ID", ""):
        return None

    def required(name: str, default: str = "") -> str:
        if value := str(env.str(prefix + name, "")).strip(", \r\n") or default:
            return value
        raise ImproperlyConfigured(f"With {prefix}CLIENT_ID, set {prefix}{name} too.")

    url = required("URL", url).rstrip("/")
    try:
        parts = urlsplit(url)
    except ValueError as error:
        raise ImproperlyConfigured(f"{prefix}URL is not a URL: {error}.") from error
    if parts.scheme != "https" and (parts.scheme, parts.hostname) not in LOOPBACK:
        raise ImproperlyConfigured(f"{prefix}URL must start with https://, since the secret is sent to it.")
    return Provider(
        id=provider_id,
        label=required("LABEL", label),
        url=url,
        client_id=required("CLIENT_ID"),
        secret=required("CLIENT_SECRET"),
        allowed=tuple(name.lstrip("@").lower() for name in required(limit).replace(",", " ").split()),
        trust_email=is_on(prefix + "TRUST_EMAIL", env.str(prefix + "TRUST_EMAIL", "")),
    )
