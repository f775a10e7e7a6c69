"""Calls a Signbook server's API. It uses urllib, which starts several times faster than httpx."""

import time
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import HTTPRedirectHandler, Request, build_opener

import msgspec

from core.errors import Refused, Unavailable
from learnings.agents.client.address import Address

TEMPORARY_STATUSES = frozenset({429, 502, 503, 504})
PAGE = 1000


class BadRequest(Refused):
    """The server will never take this body, so sending it again is of no use."""


class NoRedirects(HTTPRedirectHandler):
    """urllib would carry the token to wherever a redirect points."""

    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        return None


class Client(msgspec.Struct, frozen=True):
    url: str
    token: str
    timeout: float = 120
    pauses: tuple[float, ...] = (0.5, 2)
    """Seconds to wait before each further attempt. Only use it for calls that are safe to repeat."""

    def __repr__(self) -> str:
        return self.url  # Never the token.

    @classmethod
    def of(cls, address: Address, **options: Any) -> "Client":
        url = address.url.strip().rstrip("/")
        if not url.startswith(("https://", "http://")) or "@" in url:
            raise Refused("SIGNBOOK_URL must look like https://signbook.example.com")
        return cls(url, address.token.strip(), **options)

    def repositories(self) -> dict[str, str]:
        """The URL of each repository that the token sees, by its name."""
        found: dict[str, str] = {}
        while True:
            page = self.call("GET", f"/repos?limit={PAGE}&offset={len(found)}")["items"]
            found |= {repository["name"]: repository["url"] for repository in page}
            if len(page) < PAGE:
                return found

    def call(self, method: str, path: str, body: object = None, *, key: str = "") -> Any:
        """`key` is an Idempotency-Key, which makes the further attempts harmless."""
        if not (self.token.isascii() and self.token.isprintable() and self.token):
            raise Refused(
                "Set SIGNBOOK_TOKEN. An admin makes one with: signbook token create NAME --role agent"
            )
        for pause in self.pauses:
            try:
                return self._attempt(method, path, body, key)
            except Unavailable:
                time.sleep(pause)
        return self._attempt(method, path, body, key)

    def _attempt(self, method: str, path: str, body: object, key: str) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        if key:
            headers["Idempotency-Key"] = key
        data = None if body is None else msgspec.json.encode(body)
        request = Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        try:
            with build_opener(NoRedirects).open(request, timeout=self.timeout) as reply:
                return msgspec.json.decode(reply.read())
        except HTTPError as refusal:
            with refusal:
                raise self._explain(refusal) from refusal
        except (OSError, HTTPException) as error:
            raise Unavailable(f"{self.url} cannot be reached: {getattr(error, 'reason', error)}") from error
        except msgspec.DecodeError as error:
            raise Refused(f"{self.url} does not answer as Signbook does. Check SIGNBOOK_URL.") from error

    def _explain(self, refusal: HTTPError) -> Refused:
        if refusal.code == 401:
            return Refused(f"{self.url} does not accept SIGNBOOK_TOKEN. It may have expired or been revoked.")
        if refusal.code in TEMPORARY_STATUSES:
            return Unavailable(f"{self.url} is busy or down (HTTP {refusal.code}).")
        kind = BadRequest if refusal.code in (413, 422) else Refused
        try:
            return kind(f"{self.url}: {msgspec.json.decode(refusal.read())['detail']}")
        except (ValueError, LookupError, TypeError, OSError):
            return kind(f"{self.url} answered HTTP {refusal.code} {refusal.reason}. Check SIGNBOOK_URL.")


def route(repository: str, rest: str = "") -> str:
    return f"/repos/{quote(repository, safe='')}{rest}"
