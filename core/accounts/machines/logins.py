"""The device flow of RFC 8628: a machine shows a code, a member confirms it, and the machine gets a token."""

import re
import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import get_random_string

from core.accounts.actors import Actor
from core.accounts.addresses import client_address
from core.accounts.audit import audit
from core.accounts.authentication import digest_of
from core.accounts.login.throttling import Limit
from core.accounts.machines.services import issue_personal_token
from core.accounts.models import MachineLogin
from core.errors import NotFound, Refused

LIFETIME = timedelta(minutes=10)
KEPT = timedelta(days=1)
"""Until then a machine that asks is told that its code has expired, rather than that it is unknown."""
INTERVAL_SECONDS = 5
CODE_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"  # No vowels, so no words, and nothing that looks like a digit.

# A whole team may sign in from one office's address on one morning.
STARTS = Limit("login start", per_name_and_address=20, per_name=200, per_address=200)
GUESSES = Limit("login code", per_name_and_address=5, per_name=5, per_address=100)


class NoToken(Refused):
    """`code` is one of the RFC's errors."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


def start_login(request: HttpRequest, machine: str) -> tuple[MachineLogin, str]:
    """Returns the row and the device code, which only the machine ever holds."""
    machine = machine.strip()
    if not machine or len(machine) > 100 or not machine.isprintable():
        raise Refused("A machine needs a name of one line and at most 100 characters.")
    STARTS.count_attempt(request, machine)
    MachineLogin.objects.filter(started_at__lt=timezone.now() - KEPT).delete()
    device_code = secrets.token_urlsafe(32)
    login = MachineLogin.objects.create(
        machine=machine,
        address=str(client_address(request) or ""),
        device_digest=digest_of(device_code),
        user_code=_as_shown(get_random_string(8, CODE_LETTERS)),
        interval=INTERVAL_SECONDS,
    )
    return login, device_code


def find_login(request: HttpRequest, typed: str, *, by: Actor) -> MachineLogin:
    """The waiting login with this code. Only wrong codes count towards the limit."""
    attempt = GUESSES.count_attempt(request, by.name)
    login = _waiting().filter(user_code=_as_shown(typed)).first()
    if login is None:
        raise NotFound("No machine waits with this code. Check it, or run signbook login again.")
    attempt.delete()
    return login


@transaction.atomic
def answer_login(login: MachineLogin, answer: MachineLogin.Answer, *, by: Actor) -> None:
    """It takes a member at a browser. A token that could confirm a login could outlive its own revocation."""
    if by.user is None or not _waiting().filter(pk=login.pk).update(answer=answer, member=by.user):
        raise Refused(f"The login of {login.machine} has just expired or been answered.")
    audit(
        by, f"machine {answer}", login.machine, note=f"It asked from {login.address or 'an unknown address'}."
    )


def collect_token(device_code: str) -> str:
    """Gives the machine its token, once. Until then, raises NoToken."""
    login = MachineLogin.objects.filter(device_digest=digest_of(device_code)).first()
    if login is None:
        raise NoToken("invalid_grant", "This login is unknown, or its token has been collected.")
    if timezone.now() >= login.started_at + LIFETIME:
        raise NoToken("expired_token", "The code has expired.")
    if login.member is None:
        raise _keep_waiting(login)
    if login.answer == MachineLogin.Answer.DENIED or not login.member.is_active:
        raise NoToken("access_denied", "The login was denied in the browser.")
    with transaction.atomic():
        deleted, _ = MachineLogin.objects.filter(pk=login.pk).delete()
        if not deleted:
            raise NoToken("invalid_grant", "The token of this login has just been collected.")
        return issue_personal_token(login.member, login.machine)


def _keep_waiting(login: MachineLogin) -> NoToken:
    now = timezone.now()
    is_early = login.polled_at is not None and now - login.polled_at < timedelta(seconds=login.interval)
    interval = login.interval + INTERVAL_SECONDS * is_early
    MachineLogin.objects.filter(pk=login.pk).update(polled_at=now, interval=interval)
    if is_early:
        return NoToken("slow_down", f"Ask at most every {interval} seconds.")
    return NoToken("authorization_pending", "Nobody has confirmed the code yet.")


def _waiting() -> QuerySet[MachineLogin]:
    return MachineLogin.objects.filter(answer="", started_at__gt=timezone.now() - LIFETIME)


def _as_shown(typed: str) -> str:
    """As `BCDF-GHJK`, whatever the case, spaces and hyphens."""
    letters = re.sub("[^A-Z]", "", typed.upper())
    return f"{letters[:4]}-{letters[4:]}"
