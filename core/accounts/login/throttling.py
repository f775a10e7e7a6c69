"""Limits on guessing passwords and codes, and on asking for reset e-mails."""

import unicodedata
from dataclasses import dataclass
from datetime import timedelta
from ipaddress import IPv6Address, ip_network

from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from core.accounts.addresses import client_address
from core.accounts.models import Attempt
from core.errors import Refused

WINDOW_MINUTES = 15


class Throttled(Refused):
    pass


@dataclass(frozen=True)
class Limit:
    """Attempts allowed. One name at one address gets fewest, so a stranger cannot lock a member out."""

    kind: str
    per_name_and_address: int
    per_name: int
    per_address: int

    def count_attempt(self, request: HttpRequest, name: str) -> Attempt:
        """Counts the attempt before it is judged, so that parallel ones cannot slip through together."""
        now, window = timezone.now(), timedelta(minutes=WINDOW_MINUTES)
        # Those in the future were made while the clock was ahead.
        Attempt.objects.exclude(at__range=(now - window, now + window)).delete()
        attempt = Attempt.objects.create(kind=self.kind, name_digest=_digest(name), address=_network(request))
        of_name = Attempt.objects.filter(kind=self.kind, name_digest=attempt.name_digest)
        of_address = Attempt.objects.filter(kind=self.kind, address=attempt.address)
        if (
            (of_name & of_address).count() > self.per_name_and_address
            or of_name.count() > self.per_name
            or of_address.count() > self.per_address
        ):
            attempt.delete()
            raise Throttled(f"There were too many attempts. Try again in {WINDOW_MINUTES} minutes.")
        return attempt

    def forget_attempts(self, name: str, request: HttpRequest | None = None) -> None:
        """Forgets the attempts on a name: those from the request's address, or else all."""
        attempts = Attempt.objects.filter(kind=self.kind, name_digest=_digest(name))
        (attempts.filter(address=_network(request)) if request else attempts).delete()


SIGN_INS = Limit("sign-in", per_name_and_address=5, per_name=50, per_address=100)
RESET_MAILS = Limit("reset e-mail", per_name_and_address=3, per_name=3, per_address=20)


def _digest(name: str) -> str:
    return salted_hmac(
        "attempt", unicodedata.normalize("NFKC", name).casefold(), algorithm="sha256"
    ).hexdigest()


def _network(request: HttpRequest) -> str:
    address = client_address(request)
    # One IPv6 customer has a whole /64 to choose from.
    return str(ip_network((address, 64), strict=False) if isinstance(address, IPv6Address) else address)
