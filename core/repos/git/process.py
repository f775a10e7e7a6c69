"""Runs git with a clean environment, a timeout, and credentials that no argument list shows."""

import os
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from core.errors import Refused, Unavailable
from core.repos.git.addresses import GitAddress

INHERITED = (
    *("PATH", "HOME", "USER", "TMPDIR", "SYSTEMROOT", "SSH_AUTH_SOCK"),
    *("GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"),
)
BASE_ENVIRONMENT = {
    "GIT_ALLOW_PROTOCOL": "https:http:ssh:file",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
BASE_CONFIG = {"gc.auto": "0", "maintenance.auto": "false"}
# Hosts allow a fetch without file contents. A folder does not by default, and would send every file.
FILTERING_UPLOAD_PACK = "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack"
# Git asks a helper only for the origin that it is set for, so a redirect to another host gets no token.
CREDENTIAL_HELPER = (
    r"""!f() { printf 'username=%s\npassword=%s\n' "$SIGNBOOK_GIT_USER" "$SIGNBOOK_GIT_TOKEN"; }; f"""
)


@dataclass(frozen=True)
class Remote:
    address: GitAddress
    timeout: float
    user: str = ""
    token: str = field(default="", repr=False)
    ssh_key: str = field(default="", repr=False)
    known_hosts: str = ""


class Output(NamedTuple):
    stdout: bytes
    stderr: str


class GitFailed(Exception):
    def __init__(self, stdout: bytes, stderr: bytes) -> None:
        self.stdout, self.stderr = stdout.decode(errors="replace"), stderr.decode(errors="replace")
        super().__init__(self.stderr.strip())


class _Process(subprocess.Popen[bytes]):
    def wait(self, timeout: float | None = None) -> int:
        """Git ends just after its output does. Popen would miss that, and sleep five times as long."""
        if self.poll() is None:
            time.sleep(0.0002)
        return super().wait(timeout)


def run_git(
    remote: Remote,
    *arguments: str,
    folder: Path | None = None,
    stdin: bytes = b"",
    env: Mapping[str, str] = {},
) -> Output:
    """Runs git in the bare repository `folder`, or in none. It knows the remote as `origin`."""
    with _environment(remote) as environment:
        try:
            process = _Process(
                ["git", *arguments],
                # Without GIT_DIR, git would read the settings of whatever checkout it was started in.
                env={**environment, "GIT_DIR": str(folder or os.devnull), **env},
                cwd=folder or tempfile.gettempdir(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise Refused("The git program was not found. Install git, and put it on the PATH.") from error
        with process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=remote.timeout)
            except BaseException as error:
                _stop_with_children(process)
                if isinstance(error, subprocess.TimeoutExpired):
                    raise Unavailable(
                        f"{remote.address.url} did not finish answering within {remote.timeout:g} seconds "
                        "(SIGNBOOK_GIT_TIMEOUT_SECONDS)."
                    ) from error
                raise
    if process.returncode:
        raise GitFailed(stdout, stderr)
    return Output(stdout, stderr.decode(errors="replace"))


def _stop_with_children(process: _Process) -> None:
    # SIGTERM first: it lets git remove its lock files, in a local remote too.
    for stop in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, stop)
            process.wait(timeout=2)


@contextmanager
def _environment(remote: Remote) -> Iterator[dict[str, str]]:
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ} | BASE_ENVIRONMENT
    # git outlives a killed Signbook, and would then wait for ever on a server that hangs.
    config = BASE_CONFIG | {"http.lowSpeedLimit": "1", "http.lowSpeedTime": str(int(remote.timeout) + 5)}
    config["remote.origin.url"] = remote.address.url
    if remote.address.transport == "local":
        config["remote.origin.uploadpack"] = FILTERING_UPLOAD_PACK
    if remote.token:
        config[f"credential.{remote.address.origin}.helper"] = CREDENTIAL_HELPER
        environment |= {
            "SIGNBOOK_GIT_USER": remote.user or "x-access-token",
            "SIGNBOOK_GIT_TOKEN": remote.token,
        }
    environment["GIT_CONFIG_COUNT"] = str(len(config))
    for index, (key, value) in enumerate(config.items()):
        environment |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    if remote.address.transport != "ssh":
        yield environment
        return
    with tempfile.TemporaryDirectory(prefix="signbook-ssh-") as folder:
        yield environment | {"GIT_SSH_COMMAND": _ssh_command(remote, Path(folder))}


def _ssh_command(remote: Remote, folder: Path) -> str:
    """Without a key or known hosts of its own, a repository uses those of the account that runs Signbook."""
    options = ["BatchMode=yes", "StrictHostKeyChecking=yes", "UpdateHostKeys=no", "ConnectTimeout=20"]
    if remote.ssh_key:
        options += [f'IdentityFile="{private_file(folder / "key", remote.ssh_key)}"', "IdentitiesOnly=yes"]
    if remote.known_hosts:
        known_hosts = private_file(folder / "known_hosts", remote.known_hosts)
        options += [f'UserKnownHostsFile="{known_hosts}"', f"GlobalKnownHostsFile={os.devnull}"]
    return shlex.join(["ssh", *(f"-o{option}" for option in options)])


def private_file(file: Path, text: str) -> Path:
    file.touch(mode=0o600)
    # ssh rejects a key with CRLF line ends, or with none at its end, as browsers submit it.
    file.write_text("\n".join(text.strip().splitlines()) + "\n")
    return file
