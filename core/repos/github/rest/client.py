"""HTTP to one GitHub, with each way to sign in. It never sleeps, or repeats what may have had an effect."""

import ssl
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, Protocol, Self

import httpx

from core.repos.github.rest.errors import (
    BadCredentials,
    GitHubError,
    GitHubNotFound,
    GitHubUnavailable,
    TooLarge,
    error_for,
)
from core.repos.github.rest.payloads import AccessToken, parse
from core.text import limits

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
TIMEOUT = limits.limit("SIGNBOOK_GITHUB_TIMEOUT_SECONDS", 20)
MAX_REDIRECTS = 5
MAX_REPLY_BYTES = 50 * limits.MEGABYTE
PAGE_SIZE = 100


class Credentials(Protocol):
    def token(self) -> str: ...

    def renew(self) -> bool:
        """Forgets a token that GitHub refused. False if there is no other to be had."""


@dataclass(frozen=True)
class GitHubReply:
    body: Any
    etag: str = ""
    next_url: str = ""
    unchanged: bool = False

    def items(self, key: str = "") -> Any:
        """Some lists come inside an object, under `key`."""
        return self.body.get(key) if key and isinstance(self.body, dict) else self.body


class GitHubClient:
    def __init__(self, api_url: str, credentials: Credentials, timeout: float = TIMEOUT) -> None:
        self.api_url = api_url
        self.credentials = credentials
        self.timeout = timeout
        self._http = httpx.Client(timeout=timeout, headers={"User-Agent": "Signbook"}, verify=_trust_store())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def get(self, path: str, *, etag: str = "", **query: str | int) -> GitHubReply:
        """With the `etag` of an earlier reply, an unchanged resource costs no rate limit."""
        url = self._url(path).copy_merge_params(query) if query else self._url(path)
        response = self._call("GET", url, {"If-None-Match": etag} if etag else {})
        if response.status_code == 304:
            return GitHubReply(None, etag, unchanged=True)
        next_url = response.links.get("next", {}).get("url", "")
        return GitHubReply(_json(response), response.headers.get("etag", ""), next_url)

    def get_all(self, path: str, *, key: str = "", **query: str) -> Iterator[Any]:
        reply = self.get(path, per_page=PAGE_SIZE, etag="", **query)
        yield from reply.items(key) or []
        while reply.next_url:
            reply = self.get(reply.next_url)
            yield from reply.items(key) or []

    def write(self, method: str, path: str, body: dict[str, Any]) -> Any:
        return _json(self._call(method, self._url(path), {}, body))

    def download(self, path: str, max_bytes: int) -> bytes:
        """Follows GitHub's redirect to storage, whose address is signed and must not get the token."""
        response = self._call("GET", self._url(path), {}, leaves=True)
        if response.has_redirect_location:
            target = response.url.join(response.headers["location"])
            if target.scheme not in ("https", response.url.scheme):
                raise GitHubError("GitHub redirected a download to an address that is not HTTPS.")
            response = self._send(self._http.build_request("GET", target), max_bytes)
        if response.status_code in (404, 410):
            raise GitHubNotFound("The download is no longer in GitHub's storage.")
        if response.status_code != 200:
            raise GitHubUnavailable(f"GitHub's storage answered a download with {response.status_code}.")
        return response.content

    def _url(self, path: str) -> httpx.URL:
        return httpx.URL(self.api_url + path if path.startswith("/") else path)

    def _is_api(self, url: httpx.URL) -> bool:
        api = httpx.URL(self.api_url)
        return (url.scheme, url.host, url.port) == (api.scheme, api.host, api.port)

    def _call(
        self, method: str, url: httpx.URL, headers: dict[str, str], body: Any = None, *, leaves: bool = False
    ) -> httpx.Response:
        """Redirects are followed by hand, since httpx would turn a redirected POST into a GET."""
        for _ in range(MAX_REDIRECTS):
            if not self._is_api(url):
                raise GitHubError(
                    f"GitHub pointed to another host, {url.host}. Credentials are not sent there."
                )
            response = self._authorized(method, url, headers, body)
            if response.is_error:
                raise error_for(response)
            if not response.has_redirect_location or (leaves and response.status_code == 302):
                return response
            url = url.join(response.headers["location"])
        raise GitHubError(f"GitHub redirected {url.path} more than {MAX_REDIRECTS} times.")

    def _authorized(self, method: str, url: httpx.URL, headers: dict[str, str], body: Any) -> httpx.Response:
        def attempt() -> httpx.Response:
            signed = HEADERS | headers | {"Authorization": f"Bearer {self.credentials.token()}"}
            return self._send(
                self._http.build_request(method, url, headers=signed, json=body), MAX_REPLY_BYTES
            )

        response = attempt()
        # A 401 had no effect, so even a POST can go again with a new token.
        return attempt() if response.status_code == 401 and self.credentials.renew() else response

    def _send(self, request: httpx.Request, max_bytes: int) -> httpx.Response:
        try:
            response = self._http.send(request, stream=True)
            try:
                content = self._read(response, max_bytes)
            finally:
                response.close()
        except httpx.TimeoutException as error:
            raise GitHubUnavailable(
                f"{request.url.host} did not answer within {self.timeout:g} s."
            ) from error
        except httpx.LocalProtocolError:
            # Its text quotes the header that it would not send.
            raise GitHubError("The token holds characters that no token has. Enter it again.") from None
        except httpx.HTTPError as error:
            raise GitHubUnavailable(f"Could not reach {request.url.host}: {error}") from error
        response.headers.pop("content-encoding", None)  # `content` is decoded already.
        return httpx.Response(
            response.status_code, headers=response.headers, content=content, request=request
        )

    def _read(self, response: httpx.Response, max_bytes: int) -> bytes:
        """httpx times each read alone, so a reply that trickles in needs a deadline of its own."""
        deadline = time.monotonic() + self.timeout * 3
        content = bytearray()
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > max_bytes:
                raise TooLarge(f"The reply is over {max_bytes / limits.MEGABYTE:g} MB, and was not read.")
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("too slow")
        return bytes(content)


@cache
def _trust_store() -> ssl.SSLContext:
    """Loading certificates takes longer than a request does. SSL_CERT_FILE names a company's own."""
    return httpx.create_ssl_context()


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise GitHubUnavailable(f"{response.url.host} did not answer with JSON. Is it a GitHub?") from None


CLOCK_DRIFT = 60
JWT_LIFE = 8 * 60
SHORTEST_USEFUL_LIFE = timedelta(minutes=10)
"""git cannot renew a token half way through a fetch, so it must get one that lasts."""


@dataclass(frozen=True)
class PersonalToken:
    secret: str = field(repr=False)

    def token(self) -> str:
        return self.secret

    def renew(self) -> bool:
        return False


@dataclass(frozen=True)
class AppKey:
    app_id: str
    private_key: str = field(repr=False)

    def token(self) -> str:
        import jwt  # Slow to import.

        now = int(time.time())
        claims = {"iat": now - CLOCK_DRIFT, "exp": now + JWT_LIFE, "iss": self.app_id}
        try:
            return jwt.encode(claims, self.private_key, algorithm="RS256")
        except (jwt.PyJWTError, ValueError, TypeError, AttributeError):
            raise BadCredentials("The private key is not an RSA key in the .pem form GitHub gives.") from None

    def renew(self) -> bool:
        return False


@dataclass(frozen=True)
class InstallationToken:
    api_url: str
    app: AppKey
    installation_id: int

    def token(self) -> str:
        held = _tokens.get(self)
        if held is None or held.expires_at - datetime.now(UTC) < SHORTEST_USEFUL_LIFE:
            with GitHubClient(self.api_url, self.app) as client:
                reply = client.write("POST", f"/app/installations/{self.installation_id}/access_tokens", {})
            held = _tokens[self] = parse(AccessToken, reply)
        return held.token

    def renew(self) -> bool:
        _tokens.pop(self, None)
        return True


# They last an hour and cost nothing to make, so each process keeps its own and none is stored.
_tokens: dict[InstallationToken, AccessToken] = {}
