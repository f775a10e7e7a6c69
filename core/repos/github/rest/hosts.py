"""Where a GitHub keeps its API, and which repository a git URL names."""

import re
from urllib.parse import urlsplit

PUBLIC_URL = "https://github.com"
LOOPBACK = ("localhost", "127.0.0.1", "::1")
SCP_STYLE = re.compile(r"[\w.-]+@([\w.-]+):(.+)")
FULL_NAME = re.compile(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", re.ASCII)


def web_url(address: str) -> str:
    """The site's origin, from any way of typing it. Raises ValueError with advice."""
    parts = urlsplit(address.strip() if "://" in address else f"https://{address.strip()}")
    host = parts.hostname
    if not host or parts.username or not re.fullmatch(r"[\w.:-]+", host):
        raise ValueError("Give GitHub's address, such as https://github.com or https://github.example.com.")
    if parts.scheme != "https" and not (parts.scheme == "http" and host in LOOPBACK):
        raise ValueError("The address must start with https://, since credentials are sent to it.")
    if host in ("api.github.com", "www.github.com"):
        return PUBLIC_URL
    if host.endswith(".ghe.com"):
        host = host.removeprefix("api.")
    port = f":{parts.port}" if parts.port not in (None, 443) else ""
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def api_url(site: str) -> str:
    if site == PUBLIC_URL or site.endswith(".ghe.com"):
        return site.replace("://", "://api.")
    return f"{site}/api/v3"


def full_name(git_url: str, site: str) -> str | None:
    """`owner/name`, if the HTTPS or SSH URL is that of a repository on `site`."""
    if found := SCP_STYLE.fullmatch(git_url):
        git_url = f"ssh://{found[1]}/{found[2].lstrip('/')}"
    parts, home = urlsplit(git_url), urlsplit(site)
    same_site = parts.hostname == home.hostname and (parts.scheme == "ssh" or parts.port == home.port)
    name = parts.path.strip("/").removesuffix(".git")
    return name if same_site and FULL_NAME.fullmatch(name) else None
