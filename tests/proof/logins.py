"""A member who signs machines in, and goes on where each login was cut off."""

from dataclasses import dataclass

import httpx

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"
PASSWORD = "a long test password"


@dataclass
class Login:
    machine: str
    codes: dict | None = None
    was_confirmed: bool = False
    """The browser was told so."""
    may_be_collected: bool = False
    """A request for the token got no answer. The token is given only once, so it may be lost."""
    token: str = ""


class Member:
    def __init__(self, deployment):
        self.browser = deployment.client()
        self.ended, self.current = [], None
        invitation = "/join/" + deployment.web.installation.run("member", "invite").stdout.split("/join/")[1]
        invitation = invitation.split()[0]
        self.browser.get(invitation).raise_for_status()
        account = {"username": "member", "password1": PASSWORD, "password2": PASSWORD}
        assert self._submit(invitation, account).is_redirect

    def sign_in(self):
        """Starts a login, or goes on with the one that was cut off. Says whether it has ended."""
        login = self.current = self.current or Login(f"laptop-{len(self.ended)}")
        try:
            login.codes = login.codes or self._ask("code", machine=login.machine).raise_for_status().json()
            while not self._collect(login):
                assert not login.was_confirmed, f"The confirmation of {login.machine} was lost."
                answer = {"code": login.codes["user_code"], "answer": "confirmed"}
                page = self._submit("/device/", answer).raise_for_status().text
                # An attempt that a kill cuts off counts as a wrong guess.
                assert "too many attempts" not in page, f"The confirmation of {login.machine} was throttled."
                login.was_confirmed = True
        except httpx.TransportError:
            return False
        self.ended.append(login)
        self.current = None
        return True

    def _collect(self, login):
        was_cut_off, login.may_be_collected = login.may_be_collected, True
        reply = self._ask("token", grant_type=DEVICE_GRANT, device_code=login.codes["device_code"]).json()
        login.may_be_collected, login.token = was_cut_off, reply.get("access_token", "")
        return reply.get("error") not in ("authorization_pending", "slow_down")

    def _ask(self, what, **values):
        return self.browser.post(f"/api/v1/login/{what}", data=values)

    def _submit(self, path, values):
        return self.browser.post(
            path, data=values, headers={"X-CSRFToken": self.browser.cookies["signbook_csrf"]}
        )
