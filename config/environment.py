"""Reads settings from the environment. A value that cannot be used is refused with its setting's name."""

import os
import warnings
from collections.abc import Callable
from email.utils import parseaddr
from ipaddress import IPv4Network, IPv6Network, ip_network
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import SplitResult, urlsplit
from zoneinfo import ZoneInfo

import environ
from django.core.exceptions import ImproperlyConfigured
from django.http.request import split_domain_port

Value = TypeVar("Value")

env = environ.FileAwareEnv()


def require_readable_files() -> None:
    """Checks each setting's `_FILE` form, which names a file that holds the value."""
    for name, file in os.environ.items():
        if name.startswith("SIGNBOOK_") and name.endswith("_FILE") and file:
            try:
                Path(file).read_text(encoding="utf-8")
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", "It is not text")
                raise ImproperlyConfigured(f"{name} names {file}, which cannot be read: {cause}.") from error


def setting(name: str, parse: Callable[[str], Value], must: str, *, default: str = "") -> Value:
    """An empty value means the default. A refusal does not repeat the value, which may hold a password."""
    try:
        return parse(env.str(name, "").strip() or default)
    except (ValueError, LookupError, OSError, ImproperlyConfigured) as error:
        raise ImproperlyConfigured(f"{name} must {must}") from error


def choice(name: str, choices: list[str], *, default: str) -> str:
    must = f"be {', '.join(choices[:-1])} or {choices[-1]}."
    return setting(name, lambda text: choices[choices.index(text.lower())], must, default=default)


def networks(name: str, *, default: str = "") -> list[IPv4Network | IPv6Network]:
    must = "list addresses or networks, such as 10.0.0.0/8,192.0.2.1"
    # Set but empty, it means none at all.
    default = "" if name in os.environ else default
    return setting(name, lambda text: list(map(ip_network, _listed(text))), must, default=default)


def host_names(text: str) -> list[str]:
    for name in _listed(text):
        _require(name == "*" or split_domain_port(name) == (name.lower().removesuffix("."), ""))
    return _listed(text)


def time_zone(text: str) -> str:
    return ZoneInfo(text).key


def public_url(text: str) -> str:
    if url := text.rstrip("/"):
        parts = _url(url, "http", "https")
        _require(parts.hostname and not (parts.path or parts.query or parts.fragment or parts.username))
    return url


def redis_url(text: str) -> str:
    if text:
        _url(text, "redis", "rediss")
    return text


def database_config(text: str) -> dict[str, Any]:
    if not text:
        return {}
    # The library's warnings repeat the URL, with its password.
    with warnings.catch_warnings(action="ignore"):
        config: dict[str, Any] = env.db_url_config(text)
    _require(config.get("ENGINE") in ("django.db.backends.sqlite3", "django.db.backends.postgresql"))
    return config


def mail_config(text: str) -> dict[str, Any]:
    config: dict[str, Any] = env.email_url_config(text)
    _require("smtp" in config.get("EMAIL_BACKEND", ""))
    return config


def mail_sender(text: str) -> str:
    _require("@" in parseaddr(text)[1] and text.isprintable())
    return text


def git_email(text: str) -> str:
    _require(text.isprintable() and not set(text) & set("<>"))
    return text


def _url(text: str, *schemes: str) -> SplitResult:
    parts = urlsplit(text)
    _require(parts.scheme in schemes and parts.port != 0)  # Reading the port checks it.
    return parts


def _listed(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _require(condition: object) -> None:
    if not condition:
        raise ValueError
