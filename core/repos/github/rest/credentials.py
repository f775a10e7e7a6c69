"""The three ways to sign in: a personal token, as a GitHub App, and as one of its installations."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import jwt

from core.repos.github.rest.client import Client
from core.repos.github.rest.errors import BadCredentials
from core.repos.github.rest.payloads import AccessToken, parse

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
            with Client(self.api_url, self.app) as client:
                reply = client.write("POST", f"/app/installations/{self.installation_id}/access_tokens", {})
            held = _tokens[self] = parse(AccessToken, reply)
        return held.token

    def renew(self) -> bool:
        _tokens.pop(self, None)
        return True


# They last an hour and cost nothing to make, so each process keeps its own and none is stored.
_tokens: dict[InstallationToken, AccessToken] = {}
