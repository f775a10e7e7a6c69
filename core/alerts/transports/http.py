"""Posts JSON to a channel's URL, and only to public addresses or networks that the settings allow."""

import re
import socket
import ssl
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from datetime import datetime, timedelta
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

import httpx
from django.conf import settings
from django.utils import timezone
from django.utils.http import parse_http_date_safe

from core.errors import Refused, Unavailable
from core.jobs.kinds import Postponed

Address = IPv4Address | IPv6Address
Networks = Sequence[IPv4Network | IPv6Network]

SETTING = "SIGNBOOK_ALERT_PRIVATE_NETWORKS"
NAT64 = ip_network("64:ff9b::/96")
GLOBAL_UNICAST = ip_network("2000::/3")
# Older Pythons call some of these global.
SPECIAL = [ip_network(block) for block in ("192.0.0.0/24", "2001::/23", "2002::/16")]


def parse_url(text: str) -> httpx.URL:
    """Checks a channel's URL. No error message repeats it, since it is a credential."""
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


MOST_ADDRESSES = 4
MAY_PASS = (408, 425, 429)
LONGEST_WAIT = timedelta(days=1)
# Slack explains a refusal in a word or two. Anything longer could echo the URL.
SHORT_REASON = re.compile(rb"[a-z_ ]{1,60}")


def post_json(url_text: str, body: str, headers: Mapping[str, str] | None = None) -> None:
    url = parse_url(url_text)
    found = resolve(url)
    require_allowed(url, found, settings.ALERT_PRIVATE_NETWORKS)
    *first, last = (_pinned(url, address, body, headers or {}) for address in found[:MOST_ADDRESSES])
    try:
        for request in first:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                return _send(request, url.host)
        return _send(last, url.host)
    except httpx.TimeoutException as error:
        raise Unavailable(
            f"{url.host} did not answer in {settings.ALERT_TIMEOUT_SECONDS} seconds."
        ) from error
    except httpx.TransportError as error:
        raise Unavailable(f"{url.host} could not be reached: {error}") from error


def asked_to_wait(receiver: str, until: datetime) -> Postponed:
    return Postponed(f"{receiver} asked to wait until {timezone.localtime(until):%d %b %H:%M:%S %Z}.", until)


def _pinned(url: httpx.URL, address: Address, body: str, headers: Mapping[str, str]) -> httpx.Request:
    """A request to the checked IP address, so DNS cannot give another. The certificate must fit the host."""
    return httpx.Request(
        "POST",
        url.copy_with(host=str(address)),
        content=body,
        headers={
            "Host": url.netloc.decode(),
            "Content-Type": "application/json",
            "User-Agent": "Signbook",
            **headers,
        },
        extensions={
            "sni_hostname": url.raw_host.decode(),
            "timeout": httpx.Timeout(settings.ALERT_TIMEOUT_SECONDS).as_dict(),
        },
    )


@cache
def trust_store() -> ssl.SSLContext:
    """Loading the system's certificates takes longer than a request does."""
    return ssl.create_default_context()


def _send(request: httpx.Request, host: str) -> None:
    # Unlike a client, a bare transport follows no redirect, uses no proxy and does not log the URL.
    with (
        httpx.HTTPTransport(verify=trust_store()) as transport,
        closing(transport.handle_request(request)) as response,
    ):
        if response.is_success:
            return
        answer = f"{host} answered {response.status_code}"
        if response.is_redirect:
            raise Refused(f"{answer}. Signbook follows no redirect: give the channel the final URL.")
        if reason := SHORT_REASON.fullmatch(next(response.iter_raw(), b"").strip()):
            answer += f" ({reason[0].decode()})"
        if response.is_server_error or response.status_code in MAY_PASS:
            if until := _end_of_wait(response.headers.get("Retry-After", "")):
                raise asked_to_wait(f"{answer} and", until)
            raise Unavailable(f"{answer}.")
        raise Refused(f"{answer}. Check the channel's URL.")


def _end_of_wait(retry_after: str) -> datetime | None:
    """Reads a Retry-After header, which holds seconds or a date. None if it asks for no wait."""
    now = timezone.now()
    if retry_after.isdecimal():
        seconds = float(retry_after)
    else:
        seconds = (parse_http_date_safe(retry_after) or 0) - now.timestamp()
    return now + timedelta(seconds=min(seconds, LONGEST_WAIT.total_seconds())) if seconds > 0 else None
