"""`signbook serve`, and `web`, `worker` and `beat`, which run its three parts as separate processes."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, NoReturn

import click
from django.conf import settings
from django.db import DatabaseError, close_old_connections, connection

from config.cli.startup import load_django, start_django
from config.cli.waitress import create_waitress
from core.errors import Refused
from core.home import command_here, data_folder, require_writable
from core.terminal import say, spinner, warn

logger = logging.getLogger(__name__)

WEB_THREADS = 8
EVERY_ADDRESS = ("0.0.0.0", "::")
AT_LEAST_ONE = click.IntRange(min=1)
WORKER_THREADS = 8
GRACE_SECONDS = 3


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
    from core.accounts.login.first_run import first_run_path
    from core.repos.commands import connect_once
    from core.repos.models import Repository
    from dashboard.demo.build import build_demo

    server = _listen(host, port)
    if demo:
        with spinner("Building the demo") as step:
            build_demo(step)
    for address in repositories:
        connect_once(address)
    # A query gives up the interpreter's lock often, and by default a busy thread then keeps it for 5 ms.
    sys.setswitchinterval(0.0005)
    start_worker(WORKER_THREADS)
    start_beat()

    url = browser_url(host, _port_of(server))
    greeting = f"Signbook is running at {url}/ with its data in {settings.DATA_FOLDER}"
    if path := first_run_path():
        greeting += f"\nCreate the admin account with this one-time link:\n  {url}{path}"
    if host not in EVERY_ADDRESS and not Repository.objects.exists():
        greeting += f"\nTo see your own sessions, run this in another terminal:\n  {command_here('import')}"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        say(greeting)
        server.run()
    hand_back_and_exit()


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
@click.option("--processes", default=2, show_default=True, type=AT_LEAST_ONE)
@click.option("--threads", default=WEB_THREADS, show_default=True, type=AT_LEAST_ONE, help="In each process.")
def web(host: str, port: int, processes: int, threads: int) -> None:
    """Serve pages and the API with gunicorn. Run any number of these."""
    _start_scaled_out("web")
    if not find_spec("gunicorn"):
        raise Refused("`signbook web` needs gunicorn. Install Signbook with its `scale` extra.")
    from config.cli.gunicorn import Gunicorn
    from core.accounts.login.first_run import first_run_path

    allow_host(host)
    if path := first_run_path():
        logger.warning(
            "Create the admin account with this one-time link: %s%s", browser_url(host, port), path
        )
    connection.close()  # Forked processes must not share it.
    Gunicorn(bind=with_port(host, port), workers=processes, threads=threads).run()


@click.command()
@click.option(
    "--threads",
    default=WORKER_THREADS,
    show_default=True,
    type=AT_LEAST_ONE,
    help="Jobs at once. Never fewer than 2.",
)
def worker(threads: int) -> None:
    """Run jobs: syncs, writes and alerts. Run any number of these."""
    _start_scaled_out("worker")
    require_writable(settings.DATA_FOLDER, settings.MIRRORS_FOLDER)
    start_worker(threads)
    _run_until_stopped("worker")


@click.command()
def beat() -> None:
    """Start scheduled work, and recover the jobs of dead workers. Run one of these."""
    _start_scaled_out("beat")
    start_beat()
    _run_until_stopped("beat")


def _start_scaled_out(role: str) -> None:
    load_django()
    if not settings.REDIS_URL or connection.vendor != "postgresql":
        raise Refused(
            f"`signbook {role}` needs SIGNBOOK_DATABASE_URL (PostgreSQL) and SIGNBOOK_REDIS_URL. "
            "Without them, `signbook serve` runs everything in one process."
        )
    start_django()


def _run_until_stopped(role: str) -> NoReturn:
    connection.close()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        logger.info("Signbook's %s is running.", role)
        while True:
            signal.pause()
    hand_back_and_exit()


def _switch_to_demo_folder() -> None:
    os.environ["SIGNBOOK_HOME"] = str(data_folder() / "demo")
    for name in ("SIGNBOOK_DATABASE_URL", "SIGNBOOK_REDIS_URL"):
        os.environ.pop(name, None)
        os.environ.pop(f"{name}_FILE", None)


def allow_host(host: str) -> None:
    """Adds the address that the server listens on to ALLOWED_HOSTS."""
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

    allow_host(host)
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


def start_worker(threads: int) -> None:
    """Runs Celery's worker in a thread. The main thread gets the signals, and decides how to stop."""
    from config.celery import app
    from core.jobs.tasks import FEWEST_THREADS

    threads = max(threads, FEWEST_THREADS)
    app.conf.worker_concurrency = threads
    settings.JOBS_WAKE_WORKERS = True
    app.set_default()
    worker = app.WorkController(
        pool_cls="threads",
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    _start_thread("worker", worker.start)


def start_beat() -> None:
    from celery.beat import Service

    from config.celery import InlineScheduler, app
    from core.jobs.tasks import sweep

    app.set_default()
    sweep()
    _start_thread("beat", Service(app, scheduler_cls=InlineScheduler).start)


def hand_back_and_exit() -> NoReturn:
    """Returns unfinished jobs to the queue and exits. Waiting could take as long as a slow remote."""
    from core.jobs.running import hand_back

    # A second signal ends the wait. Whatever was not handed back is freed when its lease ends.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    with suppress(DatabaseError):
        close_old_connections()
        hand_back(GRACE_SECONDS)
    os._exit(0)


def _start_thread(name: str, run: Callable[[], object]) -> None:
    def run_or_exit() -> None:
        # A process that lives on without this thread would look well and do nothing.
        try:
            run()
        finally:
            logger.critical("The %s thread has ended, so this process exits.", name, exc_info=True)
            os._exit(1)

    threading.Thread(target=run_or_exit, name=name, daemon=True).start()
