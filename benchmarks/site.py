"""The throw-away Signbook that a row works on. Its data folder and database are named in the environment."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from django.db import connection
from django.test import Client

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import Role, User
from core.repos.models import Repository
from core.repos.services import form_for, save_repository

SIGNBOOK = Path(sys.executable).with_name("signbook")
EMPTY_PAGE = "an empty admin page"


def connect(remote: Path, name: str | None = None) -> Repository:
    """Connects the repository, without syncing it."""
    values = {"url": str(remote), "name": name, "write_mode": "push", "sync_minutes": 0}
    return save_repository(form_for(values), by=COMMAND_LINE)


def settle() -> None:
    """Does now what PostgreSQL does by itself a while after a large load."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


def signed_in_client() -> Client:
    """A client that goes through every middleware, but not over a socket."""
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.get_or_create(username="admin", role=Role.ADMIN)[0])
    return client


def opener(client: Client, path: str) -> Callable[[], None]:
    def open_page() -> None:
        if (status := client.get(path).status_code) != 200:
            raise SystemExit(f"{path} answered {status}.")

    return open_page


def empty_page(client: Client) -> Callable[[], None]:
    return opener(client, "/auth/group/")


@contextmanager
def serving(command: Sequence[str | Path] = (SIGNBOOK,)) -> Iterator[tuple[str, int]]:
    """Yields the URL and the process id of a real server."""
    with subprocess.Popen([*command, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            greeting = next(line for line in server.stdout or () if "running at" in line)
            yield greeting.partition("running at ")[2].split()[0].rstrip("/"), server.pid
        finally:
            server.kill()
