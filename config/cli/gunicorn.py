"""The web server of `signbook web`."""

import logging
from typing import Any

from django.urls import get_resolver
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.workers import gthread


class Worker(gthread.ThreadWorker):  # type: ignore[misc]
    """Leaves a new connection to the poller until its first byte has come.

    Gunicorn's own gives it a thread for five seconds, so a few idle connections take every thread. That time
    cannot be shortened: it is also how long a connection that is kept alive gets to finish a request.
    """

    def handle(self, conn: gthread.TConn) -> object:
        return super().handle(conn) if conn.initialized or conn.wait_for_data(0) else gthread._DEFER


class SharedLogger(Logger):  # type: ignore[misc]
    """Sends gunicorn's own messages through Signbook's handler, so that the log has one format."""

    def setup(self, cfg: Any) -> None:
        self.error_log.setLevel(logging.NOTSET)
        self.error_log.propagate = True


class Gunicorn(BaseApplication):  # type: ignore[misc]
    """Takes its options from the caller alone, never from a gunicorn.conf.py in the working folder."""

    def __init__(self, **options: Any) -> None:
        self.options = {
            "worker_class": Worker,
            "logger_class": SharedLogger,
            "preload_app": True,
            "graceful_timeout": 8,
            "keepalive": 5,
            "control_socket_disable": True,
            **options,
        }
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from config.wsgi import application

        get_resolver().check()  # Imports every view once, before the fork.
        return application
