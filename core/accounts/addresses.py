"""A request's IP address, and absolute links to this server."""

from ipaddress import IPv4Address, IPv6Address, ip_address

from django.conf import settings
from django.http import HttpRequest

DEFAULT_URL = "http://127.0.0.1:8000"


def client_address(request: HttpRequest) -> IPv4Address | IPv6Address | None:
    """The last address in X-Forwarded-For that is not a trusted proxy. Earlier ones could be forged."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR", "")]
    address = None
    for hop in reversed(hops):
        try:
            address = _parse(hop.strip())
        except ValueError:
            break
        if not any(address in network for network in settings.TRUSTED_PROXIES):
            break
    return address


def link_to(path: str, request: HttpRequest | None = None) -> str:
    if settings.PUBLIC_URL or request is None:
        return f"{settings.PUBLIC_URL or DEFAULT_URL}{path}"
    return request.build_absolute_uri(path)


def _parse(text: str) -> IPv4Address | IPv6Address:
    # Some proxies add the port, and a socket that takes both families reports IPv4 inside IPv6.
    if text.startswith("[") or text.count(":") == 1:
        text = text.partition("]")[0][1:] if text.startswith("[") else text.partition(":")[0]
    address = ip_address(text.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address
