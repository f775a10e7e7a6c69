"""A POST that goes only to an address that was checked."""

import re
import ssl
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import datetime, timedelta

import httpx
from django.conf import settings
from django.utils import timezone
from django.utils.http import parse_http_date_safe

from core.alerts import addresses
from core.errors import Refused, Unavailable
from core.jobs.kinds import Postponed

MOST_ADDRESSES = 4
MAY_PASS = (408, 425, 429)
LONGEST_WAIT = timedelta(days=1)
# Slack explains a refusal in a word or two. Anything longer could echo the URL.
SHORT_REASON = re.compile(rb"[a-z_ ]{1,60}")


def post_json(url_text: str, body: str, headers: Mapping[str, str] | None = None) -> None:
    url = addresses.parse_url(url_text)
    found = addresses.resolve(url)
    addresses.require_allowed(url, found, settings.ALERT_PRIVATE_NETWORKS)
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


def _pinned(
    url: httpx.URL, address: addresses.Address, body: str, headers: Mapping[str, str]
) -> httpx.Request:
    """Names the address, so no second look-up can give another. The certificate must still fit the host."""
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


def _send(request: httpx.Request, host: str) -> None:
    # Unlike a client, a bare transport follows no redirect, uses no proxy and does not log the URL.
    with (
        httpx.HTTPTransport(verify=ssl.create_default_context()) as transport,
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
