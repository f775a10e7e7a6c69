"""Routes for signing a machine in, and for members' machines."""

from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from ninja import Field, Form, Router, Schema, Status
from ninja.errors import HttpError
from ninja.pagination import paginate

from core.accounts.actors import actor_of
from core.accounts.addresses import link_to
from core.accounts.login.throttling import Throttled
from core.accounts.machines import logins
from core.accounts.machines.services import revoke_machine, visible_machines
from core.accounts.models import Token

router = Router()

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"


class LoginCodes(Schema):
    device_code: str
    user_code: str
    verification_uri: str
    verification_uri_complete: str
    expires_in: int
    interval: int


class LoginToken(Schema):
    access_token: str
    token_type: str = "Bearer"


class LoginError(Schema):
    error: str
    error_description: str


class MachineOut(Schema):
    id: int
    name: str
    member: str = Field(alias="member.username")
    client_version: str
    created_at: datetime
    last_used_at: datetime | None


@router.post("/login/code", response=LoginCodes, auth=None, throttle=[])
def start_login(request: HttpRequest, response: HttpResponse, machine: Form[str]) -> LoginCodes:
    """The device authorization request of RFC 8628. `machine` is the name that the member will see."""
    add_never_cache_headers(response)
    try:
        login, device_code = logins.start_login(request, machine)
    except Throttled as refusal:
        raise HttpError(429, str(refusal)) from refusal
    page = link_to(reverse("confirm-machine"), request)
    return LoginCodes(
        device_code=device_code,
        user_code=login.user_code,
        verification_uri=page,
        verification_uri_complete=f"{page}?code={login.user_code}",
        expires_in=int(logins.LIFETIME.total_seconds()),
        interval=login.interval,
    )


@router.post("/login/token", response={200: LoginToken, 400: LoginError}, auth=None, throttle=[])
def collect_token(
    request: HttpRequest, response: HttpResponse, grant_type: Form[str], device_code: Form[str]
) -> Status[LoginToken | LoginError]:
    """The access token request of RFC 8628. Ask every `interval` seconds until a member has confirmed."""
    add_never_cache_headers(response)
    try:
        if grant_type != DEVICE_GRANT:
            raise logins.NoToken("unsupported_grant_type", f"grant_type must be {DEVICE_GRANT}.")
        return Status(200, LoginToken(access_token=logins.collect_token(device_code)))
    except logins.NoToken as refusal:
        return Status(400, LoginError(error=refusal.code, error_description=str(refusal)))


@router.get("/machines", response=list[MachineOut])
@paginate
def list_machines(request: HttpRequest) -> QuerySet[Token]:
    """For a personal token, its member's machines. For an admin's token, everyone's."""
    return visible_machines(actor_of(request))


@router.delete("/machines/{int:token_id}", response={204: None})
def delete_machine(request: HttpRequest, token_id: int) -> Status[None]:
    """Signs the machine out: its token stops working."""
    revoke_machine(token_id, by=actor_of(request))
    return Status(204, None)
