"""Which addresses an outgoing request may reach."""

import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import httpx

from core.errors import Refused, Unavailable

Address = IPv4Address | IPv6Address
Networks = Sequence[IPv4Network | IPv6Network]

SETTING = "SIGNBOOK_ALERT_PRIVATE_NETWORKS"
NAT64 = ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ip_network("2000::/3")
# Older Pythons call some of these global.
SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "2001::/23", "2002::/16")]


def parse_url(text: str) -> httpx.URL:
    """No message repeats the URL, which is a credential."""
    try:
        url = httpx.URL(text)
        host = url.host
    except (httpx.InvalidURL, UnicodeError) as error:
        raise Refused("This is not a URL. Copy it again.") from error
    if url.scheme not in ("http", "https") or not host or len(host) > 253 or "%" in host:
        raise Refused("The URL must start with https:// and name a host.")
    if not 0 < (url.port or 443) < 2**16:
        raise Refused("The URL's port must be between 1 and 65535.")
    if url.userinfo:
        raise Refused("The URL must not hold a user name or a password.")
    return url


def is_public(address: Address) -> bool:
    address = _carried(address)
    if address.version == 6 and address not in GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in one for one in SPECIAL)


def require_allowed(url: httpx.URL, addresses: Sequence[Address], allowed: Networks) -> None:
    """Every address of the host must pass. Plain HTTP stays inside the allowed networks."""
    for address in addresses:
        if any(_carried(address) in network for network in allowed):
            continue
        if not is_public(address):
            raise Refused(
                f"{url.host} leads to the private address {address}. "
                f"To send alerts there, add its network to {SETTING}."
            )
        if url.scheme != "https":
            raise Refused(f"{url.host} is on the internet, so its URL must start with https://.")


def resolve(url: httpx.URL) -> list[Address]:
    try:
        found = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        raise Unavailable(f"The name {url.host} could not be looked up: {error.strerror}.") from error
    return list(dict.fromkeys(ip_address(place[0]) for *_, place in found))


def _carried(address: Address) -> Address:
    """The IPv4 address that an IPv6 address stands for, if any."""
    if isinstance(address, IPv4Address):
        return address
    return IPv4Address(address.packed[-4:]) if address in NAT64 else address.ipv4_mapped or address
