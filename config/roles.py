"""`signbook web`, `worker` and `beat`: the parts of `signbook serve`, as processes that share no disk."""

import logging
import signal
from contextlib import suppress
from importlib.util import find_spec
from typing import NoReturn

import click
from django.conf import settings
from django.db import connection

from config import background
from config.serve import WEB_THREADS, answer_to, browser_url, with_port
from config.startup import load_django, start_django
from core.errors import Refused
from core.home import require_writable

logger = logging.getLogger(__name__)

AT_LEAST_ONE = click.IntRange(min=1)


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
    from config.gunicorn import Gunicorn
    from core.accounts.first_run import first_run_path

    answer_to(host)
    if path := first_run_path():
        logger.warning(
            "Create the admin account with this one-time link: %s%s", browser_url(host, port), path
        )
    connection.close()  # Forked processes must not share it.
    Gunicorn(bind=with_port(host, port), workers=processes, threads=threads).run()


@click.command()
@click.option(
    "--threads",
    default=background.WORKER_THREADS,
    show_default=True,
    type=AT_LEAST_ONE,
    help="Jobs at once. Never fewer than 2.",
)
def worker(threads: int) -> None:
    """Run jobs: syncs, writes and alerts. Run any number of these."""
    _start_scaled_out("worker")
    require_writable(settings.DATA_FOLDER, settings.MIRRORS_FOLDER)
    background.start_worker(threads)
    _run_until_stopped("worker")


@click.command()
def beat() -> None:
    """Start scheduled work, and recover the jobs of dead workers. Run one of these."""
    _start_scaled_out("beat")
    background.start_beat()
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
    background.hand_back_and_exit()
