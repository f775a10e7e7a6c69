"""A sign-in provider on loopback. It speaks OpenID Connect, and OAuth as GitHub Enterprise Server does."""

import base64
import hashlib
import secrets
import time
from urllib.parse import parse_qsl, urlencode

import jwt

from tests.fake_github.transport import Response, Server

CLIENT_ID, SECRET, TOKEN = "signbook", "a client secret of at least 32 bytes", "an-access-token"


class IdentityProvider:
    """It signs in whoever its attributes describe, without asking."""

    def __init__(self):
        self.server = Server(self.answer)
        self.url = self.issuer = self.server.url
        self.id, self.login, self.email, self.verified = 7, "dev-a", "dev-a@example.com", True
        self.memberships = {"example-org": "active"}
        self.claims, self.broken, self.grants = {}, {}, {}

    def answer(self, request):
        if request.path in self.broken:
            return self.broken[request.path]
        if request.path == "/.well-known/openid-configuration":
            paths = {
                "authorization": "login/oauth/authorize",
                "token": "login/oauth/access_token",
                "userinfo": "me",
            }
            endpoints = {f"{name}_endpoint": f"{self.url}/{path}" for name, path in paths.items()}
            return reply({"issuer": self.issuer, "jwks_uri": f"{self.url}/keys", **endpoints})
        if request.path == "/login/oauth/authorize":
            return self.authorize(request.query)
        if request.path == "/login/oauth/access_token":
            return self.exchange(dict(parse_qsl(request.body.decode())))
        if not request.headers.get("Authorization", "").endswith(f" {TOKEN}"):
            return reply({}, 401)
        found = self.resources().get(request.path)
        return reply(found) if found else reply({"message": "Not Found"}, 404)

    def authorize(self, query):
        code = secrets.token_hex()
        self.grants[code] = query
        back = urlencode({"code": code, "state": query["state"]})
        return Response(302, b"", {"Location": f"{query['redirect_uri']}?{back}"})

    def exchange(self, form):
        grant = self.grants.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        expected = (SECRET, grant.get("code_challenge"), grant.get("redirect_uri"))
        if (form["client_secret"], challenge.decode().rstrip("="), form["redirect_uri"]) != expected:
            return reply({"error": "invalid_grant"}, 400)
        self.scopes = grant["scope"].split()
        claims = {"iss": self.issuer, "aud": CLIENT_ID, "sub": str(self.id), "exp": time.time() + 600}
        return reply({"access_token": TOKEN, "id_token": jwt.encode(claims | self.claims, SECRET)})

    def resources(self):
        memberships = self.memberships if "read:org" in self.scopes else {}
        return {
            "/me": {
                "sub": str(self.id),
                "preferred_username": self.login,
                "email": self.email,
                "email_verified": self.verified,
            },
            "/api/v3/user": {"id": self.id, "login": self.login, "email": self.email},
            "/api/v3/user/emails": [{"email": self.email, "primary": True, "verified": self.verified}],
            **{
                f"/api/v3/user/memberships/orgs/{name}": {"state": state}
                for name, state in memberships.items()
            },
        }


def reply(body, status=200):
    return Response(status, body, {"Content-Type": "application/json"})
