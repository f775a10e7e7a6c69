"""A GitHub App with one installation, which covers every repository."""

import re
import time
from datetime import UTC, datetime, timedelta
from functools import cache

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fake_github.routes import refusal
from tests.fake_github.schemas import conforming
from tests.fake_github.transport import Response


@cache
def _key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class FakeApp:
    def __init__(self, site, permissions):
        self.site, self.permissions = site, permissions
        self.id, self.installation_id = str(site.next_id()), site.next_id()
        self.token_life = timedelta(hours=1)
        self.issued = []

    @property
    def private_key(self):
        form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        return _key().private_bytes(*form, serialization.NoEncryption()).decode()

    def expire_tokens(self):
        for token in self.issued:
            self.site.tokens.pop(token, None)

    def answer(self, request, path, token):
        if not self._signed(token):
            return refusal(401, "A JSON web token could not be decoded")
        installation = conforming("Installation", {"id": self.installation_id, "repository_selection": "all"})
        if path == "/app":
            return Response(200, conforming("Integration", {"id": int(self.id), "name": "Signbook at Acme"}))
        if path == "/app/installations":
            return Response(200, [installation])
        if (found := re.fullmatch(r"/repos/(.+)/installation", path)) and self.site.find(found[1]):
            return Response(200, installation)
        if (request.method, path) == ("POST", f"/app/installations/{self.installation_id}/access_tokens"):
            return Response(201, self._issue_token())
        return refusal(404, "Not Found")

    def _signed(self, token):
        try:
            claims = jwt.decode(token, _key().public_key(), ["RS256"], options={"require": ["iat", "exp"]})
        except jwt.PyJWTError:
            return False
        return claims["iss"] == self.id and claims["exp"] <= time.time() + 600

    def _issue_token(self):
        self.issued.append(f"ghs_{self.id}_{self.site.next_id()}.{'long' * 80}")
        self.site.tokens[self.issued[-1]] = self.permissions
        expires_at = (datetime.now(UTC) + self.token_life).strftime("%Y-%m-%dT%H:%M:%SZ")
        return conforming("InstallationToken", {"token": self.issued[-1], "expires_at": expires_at})
