"""What a host says beside a successful fetch or push."""

import re

from core.text.redaction import holds_secret

REDIRECT = re.compile(r"^warning: redirecting to (\S+)", re.MULTILINE)
# GitHub, GitLab, Gitea and Bitbucket all name the request, and give its link on that line or the next.
REQUEST_LINK = re.compile(r"(?:pull|merge)[ -]request.*?(?:\nremote:\s*)?(https?://[!-~]+)", re.IGNORECASE)


def redirect_in(stderr: str, url: str) -> str:
    """Where the host sent git instead of `url`. Adding `.git`, as GitLab does, is no move."""
    found = REDIRECT.search(stderr)
    target = found[1].rstrip("/") if found else url
    return "" if target.removesuffix(".git") == url.removesuffix(".git") else target


def request_link_in(stderr: str) -> str:
    """The link at which a person opens or views a pull request for the branch that was pushed."""
    found = REQUEST_LINK.search(stderr)
    return found[1] if found and not holds_secret(found[1]) else ""
