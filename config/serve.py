"""`signbook serve`: web server, Celery worker and beat in one process."""

import os
import signal
import sys
from contextlib import suppress
from typing import Any

import click
from django.conf import settings

from config import background
from config.startup import start_django
from config.waitress import create_waitress
from core.errors import Refused
from core.home import data_folder, require_writable
from core.terminal import say, spinner, warn

WEB_THREADS = 8
EVERY_ADDRESS = ("0.0.0.0", "::")


@click.command()
@click.argument("repositories", metavar="[REPO]...", nargs=-1)
@click.option("--demo", is_flag=True, help="Show made-up repositories, in a data folder of their own.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
def serve(repositories: tuple[str, ...], demo: bool, host: str, port: int) -> None:
    """Run the dashboard and its worker. Each REPO, a path or git URL, is connected first."""
    if demo:
        _switch_to_demo_folder()
    start_django()
    require_writable(settings.DATA_FOLDER, settings.MIRRORS_FOLDER)
    # These import models, so they must follow start_django().
    from core.accounts.first_run import first_run_path
    from core.repos.commands import connect_once
    from dashboard.demo.build import build_demo

    server = _listen(host, port)
    if demo:
        with spinner("Building the demo") as step:
            build_demo(step)
    for address in repositories:
        connect_once(address)
    # A query gives up the interpreter's lock often, and by default a busy thread then keeps it for 5 ms.
    sys.setswitchinterval(0.0005)
    background.start_worker(background.WORKER_THREADS)
    background.start_beat()

    url = browser_url(host, _port_of(server))
    greeting = f"Signbook is running at {url}/ with its data in {settings.DATA_FOLDER}"
    if path := first_run_path():
        greeting += f"\nCreate the admin account with this one-time link:\n  {url}{path}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        say(greeting)
        server.run()
    background.hand_back_and_exit()


def _switch_to_demo_folder() -> None:
    os.environ["SIGNBOOK_HOME"] = str(data_folder() / "demo")
    for name in ("SIGNBOOK_DATABASE_URL", "SIGNBOOK_REDIS_URL"):
        os.environ.pop(name, None)
        os.environ.pop(f"{name}_FILE", None)


def answer_to(host: str) -> None:
    if host not in EVERY_ADDRESS:
        settings.ALLOWED_HOSTS.append(host)
    elif not settings.PUBLIC_URL:
        warn("SIGNBOOK_PUBLIC_URL is not set, so Signbook answers to any host name.")
        settings.ALLOWED_HOSTS.append("*")


def browser_url(host: str, port: int) -> str:
    """Where a browser finds a server that listens there. No browser opens 0.0.0.0."""
    return settings.PUBLIC_URL or f"http://{with_port('localhost' if host in EVERY_ADDRESS else host, port)}"


def with_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _listen(host: str, port: int) -> Any:
    from config.wsgi import application
    from core.repos.github import webhooks

    answer_to(host)
    # waitress stores a whole body before Django sees it, by default up to a gigabyte.
    largest_body = max(webhooks.MAX_BYTES, settings.DATA_UPLOAD_MAX_MEMORY_SIZE) * 2
    try:
        return create_waitress(
            application,
            host=host,
            port=port,
            threads=WEB_THREADS,
            ident="Signbook",
            max_request_body_size=largest_body,
            # The settings say whose X-Forwarded headers count, the same under any server.
            clear_untrusted_proxy_headers=False,
        )
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Refused(
            f"Cannot listen on {host} port {port}: {cause}. Choose another --host or --port."
        ) from error


def _port_of(server: Any) -> int:
    # A name with several addresses gets a server that lists them.
    return int(
        server.effective_listen[0][1] if hasattr(server, "effective_listen") else server.effective_port
    )
