"""The real `signbook` command in processes of its own, with a throw-away data folder."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.programs import wait_until


@dataclass
class Server:
    url: str
    first_run_link: str | None
    process: subprocess.Popen
    log: Path


class Installation:
    def __init__(self, folder, command=None):
        self.folder, self.home, self.log = folder, folder / "home", folder / "serve.log"
        self.command = command or Path(sys.executable).with_name("signbook")
        folder.mkdir(exist_ok=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "SIGNBOOK_HOME": str(self.home),
            "SIGNBOOK_WRITE_DELAY_SECONDS": "1",
        }

    def run(self, *arguments, exits=0, stdin="", **env):
        done = subprocess.run(
            [self.command, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=self.env | env,
            timeout=180,
        )
        assert done.returncode == exits, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, exits=0):
        return json.loads(self.run(*arguments, "--json", exits=exits).stdout)

    def start(self, *arguments, **env):
        """The caller ends the process. Its output is added to `log`."""
        with self.log.open("a") as output:
            return subprocess.Popen(
                [self.command, *map(str, arguments)],
                cwd=self.folder,
                env=self.env | env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )

    @contextmanager
    def serve(self, *arguments, **env):
        log = self.log
        log.unlink(missing_ok=True)
        process = self.start("serve", "--port", "0", *arguments, **env)
        try:
            wait_until(lambda: "running at" in log.read_text() or process.poll() is not None, seconds=180)
            assert process.poll() is None, log.read_text()
            url, *link = re.findall(r"https?://\S+", log.read_text().partition("running at")[2])
            yield Server(url.rstrip("/"), next(iter(link), None), process, log)
        finally:
            process.kill()
            process.wait()
