"""Parses and checks a repository's URL or path, and separates any credentials from it."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import Literal
from urllib.parse import SplitResult, unquote, urlsplit

from core.errors import Refused
from core.text.redaction import holds_secret

SCP_STYLE = re.compile(r"(?:\w[\w.-]*@)?(?P<host>\w[\w.-]+|\[[\da-fA-F:]+\]):(?![:-]|//)(?P<path>.+)")
SSH_SERVER = re.compile(r"(?:\w[\w.+@-]*@)?(?:\w[\w.-]*|\[[\da-fA-F:]+\])(?::\d*)?")
EXAMPLES = "Use https://host/team/app.git, git@host:team/app.git or the path of a folder."


@dataclass(frozen=True)
class GitAddress:
    url: str
    transport: Literal["http", "ssh", "local"]
    origin: str = ""
    """The server that credentials belong to."""
    user: str = ""
    token: str = ""

    @property
    def suggested_name(self) -> str:
        last = re.split(r"[/\\:]", self.url.removesuffix(".git").rstrip("/\\"))[-1]
        return re.sub(r"[^A-Za-z0-9_.-]+", "-", last).strip("-.")[:100] or "repository"

    @property
    def is_working_checkout(self) -> bool:
        return self.transport == "local" and (self.url.endswith("/.git") or Path(self.url, ".git").exists())


def parse_address(text: str) -> GitAddress:
    text = text.strip()
    if not text or text.startswith("-") or not text.isprintable() or re.match(r"\w+::", text):
        raise Refused(f"That is not a git URL or a path. {EXAMPLES}")
    if "://" not in text:
        remote = SCP_STYLE.fullmatch(text)
        return GitAddress(text, "ssh", f"ssh://{remote['host']}") if remote else _local(text)
    try:
        parts = urlsplit(text)
        parts.port  # noqa: B018 - reading it checks it
    except ValueError as error:
        raise Refused(f"The URL's host or port is malformed. {EXAMPLES}") from error
    if parts.scheme == "file":
        return _local(unquote(parts.path))
    if parts.scheme not in ("https", "http", "ssh"):
        raise Refused(f"Signbook does not use {parts.scheme}:// URLs. {EXAMPLES}")
    if not parts.hostname or parts.hostname.startswith("-") or parts.netloc.startswith("-"):
        raise Refused(f"The URL has no valid host. {EXAMPLES}")
    return _ssh(parts) if parts.scheme == "ssh" else _http(parts)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _local(path: str) -> GitAddress:
    if not path.isprintable():
        raise Refused(f"The path holds a control character. {EXAMPLES}")
    try:
        return GitAddress(str(Path(path).expanduser().resolve()), "local")
    except (OSError, RuntimeError) as error:
        raise Refused(f"The path {path} leads nowhere: {error}") from error


def _ssh(parts: SplitResult) -> GitAddress:
    if parts.password:
        raise Refused("An SSH URL cannot hold a password. Give a private key instead.")
    # git decodes %-escapes, and ssh may hand the user and host to a shell for a ProxyCommand.
    if not SSH_SERVER.fullmatch(parts.netloc):
        raise Refused(f"The URL has no valid user and host. {EXAMPLES}")
    return GitAddress(parts.geturl(), "ssh", f"ssh://{parts.hostname}")


def _http(parts: SplitResult) -> GitAddress:
    if parts.scheme == "http" and not is_loopback(parts.hostname or ""):
        raise Refused("http:// would send code and credentials unencrypted. Use https://.")
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
    user, token = unquote(parts.username or ""), unquote(parts.password or "")
    if not token and (holds_secret(user) or len(user) >= 40):
        user, token = "", user
    return GitAddress(origin + parts.path.rstrip("/"), "http", origin, user, token)
