"""The commands that pages tell people to run. Each works as printed."""

from django.conf import settings
from django.db import connection
from django.http import HttpRequest

from core.accounts.actors import actor_of
from core.accounts.addresses import client_address, link_to
from core.home import command_here, program_here


def login_command(request: HttpRequest) -> str:
    program = program_here() if _is_at_the_server(request) else "signbook"
    return f"{program} login {link_to('/', request).rstrip('/')}"


def local_import_command(request: HttpRequest) -> str:
    """For one person who runs Signbook on their own machine, and so needs no login. Else empty."""
    return command_here("import") if _is_at_the_server(request) else ""


def _is_at_the_server(request: HttpRequest) -> bool:
    address = client_address(request)
    is_shared = bool(settings.PUBLIC_URL) or connection.vendor != "sqlite"
    return not is_shared and address is not None and address.is_loopback and actor_of(request).is_admin
