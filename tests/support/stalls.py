"""Clients and git hosts that say nothing."""

import select
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.programs import wait_until

MANAGE = Path(__file__).parents[2] / "manage.py"


@contextmanager
def idle_connections(port, how_many, *, sending=b""):
    with ExitStack() as stack:
        for _ in range(how_many):
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(sending)
        yield


@contextmanager
def hanging_repositories(installation, how_many):
    """Adds repositories on a host that never answers. Yields a function that waits until git calls it."""
    installation.env["SIGNBOOK_GIT_TIMEOUT_SECONDS"] = "600"
    with socket.create_server(("127.0.0.1", 0)) as host:
        url = f"http://127.0.0.1:{host.getsockname()[1]}"
        code = f"for n in range({how_many}): Repository.objects.create(name=n, url=f'{url}/{{n}}.git')"
        subprocess.run([sys.executable, MANAGE, "shell", "-c", code], env=installation.env, check=True)
        yield lambda: wait_until(lambda: select.select([host], [], [], 0)[0], 180)
