"""Throw-away PostgreSQL and Redis servers, on free loopback ports.

`python -m tests.support.services COMMAND...` runs a command with both, named by SIGNBOOK_TEST_* variables.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.programs import free_port, wait_until


class Service:
    """A server with a folder of its own. It can be stopped or killed, and started again on the same port."""

    stop_signal = signal.SIGTERM
    user = None

    def __init__(self, parent=None):
        self.folder = Path(tempfile.mkdtemp(prefix=f"signbook-{type(self).__name__.lower()}-", dir=parent))
        self.port, self.process = free_port(), None
        self.log = self.folder / "log"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        wait_until(self._launch_or_ask)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def crash(self):
        self.process.kill()
        self.process.wait()

    def _launch_or_ask(self):
        # After a crash, a launch fails until the old server's children have noticed and gone.
        if self.process is None or self.process.poll() is not None:
            with self.log.open("a") as log:
                self.process = subprocess.Popen(
                    self.command(), cwd=self.folder, user=self.user, stdout=log, stderr=log, process_group=0
                )
        return self.answers()


class PostgreSQL(Service):
    stop_signal = signal.SIGINT  # The "fast" shutdown, which does not wait for clients.
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.

    def __init__(self, parent=None, *, durable=False):
        super().__init__(parent)
        # fsync guards against a power cut, not against a killed process.
        self.options = ["-k", ""] if durable else ["-k", "", "-F"]
        self.url = f"postgres://signbook@127.0.0.1:{self.port}/postgres"
        if self.user:
            shutil.chown(self.folder, self.user)
        options = ["--username=signbook", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run(
            [_program("initdb"), *options, "data"],
            cwd=self.folder,
            user=self.user,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def command(self):
        return [_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), *self.options]

    def answers(self):
        import psycopg

        with suppress(psycopg.OperationalError), psycopg.connect(self.url):
            return True
        return False


class Redis(Service):
    def __init__(self, parent=None):
        super().__init__(parent)
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return [_program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def answers(self):
        import redis

        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False


@contextmanager
def empty_database(server_url):
    """Yields the URL of a new database on the PostgreSQL server at `server_url`."""
    import psycopg

    name = f"signbook_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{server_url.rpartition('/')[0]}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def _program(name):
    """Debian keeps PostgreSQL's server programs off the PATH."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    return shutil.which(name, path=os.pathsep.join(folders)) or sys.exit(f"{name} is not installed.")


def main(command):
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with PostgreSQL() as postgresql, Redis() as redis:
        urls = {"SIGNBOOK_TEST_DATABASE_URL": postgresql.url, "SIGNBOOK_TEST_REDIS_URL": redis.url}
        return subprocess.run(command, env=os.environ | urls).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
