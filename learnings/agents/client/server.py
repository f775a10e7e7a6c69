"""Calls a Signbook server's API. It uses urllib, which starts several times faster than httpx."""

import os
import re
import time
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.parse import quote, urlencode
from urllib.request import HTTPErrorProcessor, Request, build_opener

import msgspec

from core.errors import NotFound, Refused, Unavailable
from learnings.agents.client.address import Address

VERSION = "0.2.0"
"""The server shows it for each machine. It is repeated here because package metadata is slow to read."""
TEMPORARY_STATUSES = frozenset({429, 502, 503, 504})
PAGE = 1000
SERVER_URL = re.compile(r"https?://(?:[\w.-]+|\[[\da-fA-F:.]+\])(?::\d{1,5})?(?:/[\w.~%/-]*)?")


class BadRequest(Refused):
    """The server will never take this body, so sending it again is of no use."""


class TokenRefused(Refused):
    pass


class AnyStatus(HTTPErrorProcessor):
    """Hands every reply over as it is. urllib would carry the token to wherever a redirect points."""

    def http_response(self, request: Request, response: HTTPResponse) -> HTTPResponse:
        return response

    https_response = http_response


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
        if not SERVER_URL.fullmatch(url):
            raise Refused("The server's address must look like https://signbook.example.com")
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
                f"There is no token for {self.url}. Run `signbook login {self.url}`, or set SIGNBOOK_TOKEN."
            )
        for pause in self.pauses:
            try:
                return self._attempt(method, path, body, key)
            except Unavailable:
                time.sleep(pause)
        return self._attempt(method, path, body, key)

    def submit(self, path: str, **fields: str) -> Any:
        """Posts a form with no token, as OAuth does. An OAuth error is returned like any other answer."""
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        return self._request("POST", path, urlencode(fields).encode(), headers, also_read=400)

    def _attempt(self, method: str, path: str, body: object, key: str) -> Any:
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"}
        if key:
            headers["Idempotency-Key"] = key
        return self._request(method, path, None if body is None else msgspec.json.encode(body), headers)

    def _request(
        self, method: str, path: str, data: bytes | None, headers: dict[str, str], also_read: int = 0
    ) -> Any:
        headers["User-Agent"] = f"signbook/{VERSION}"
        try:
            request = Request(f"{self.url}/api/v1{path}", data, headers, method=method)
            with build_opener(AnyStatus).open(request, timeout=self.timeout) as reply:
                if reply.status >= 300 and reply.status != also_read:
                    raise self._explain(reply)
                return None if reply.status == 204 else msgspec.json.decode(reply.read())
        except msgspec.DecodeError as error:
            raise Refused(f"{self.url} does not answer as Signbook does. Check the address.") from error
        except (OSError, HTTPException) as error:
            raise Unavailable(f"{self.url} cannot be reached: {getattr(error, 'reason', error)}") from error

    def _explain(self, refusal: HTTPResponse) -> Refused:
        if refusal.status == 401:
            return TokenRefused(
                f"{self.url} does not accept SIGNBOOK_TOKEN. It may have expired or been revoked."
                if self.token == os.environ.get("SIGNBOOK_TOKEN", "").strip()
                else f"{self.url} does not accept this machine's token. Run `signbook login {self.url}`."
            )
        if refusal.status in TEMPORARY_STATUSES:
            return Unavailable(f"{self.url} is busy or down (HTTP {refusal.status}).")
        kind = {404: NotFound, 413: BadRequest, 422: BadRequest}.get(refusal.status, Refused)
        try:
            return kind(f"{self.url}: {msgspec.json.decode(refusal.read())['detail']}")
        except (ValueError, LookupError, TypeError, OSError):
            return kind(f"{self.url} answered HTTP {refusal.status} {refusal.reason}. Check the address.")


def route(repository: str, rest: str = "") -> str:
    return f"/repos/{quote(repository, safe='')}{rest}"
