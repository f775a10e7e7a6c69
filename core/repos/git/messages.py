"""Reads what git and the host print: why a command failed, a redirect, the link to a pull request."""

import re

from core.errors import Refused, Unavailable
from core.repos.git.process import GitFailed, Remote
from core.text.hidden import one_line
from core.text.redaction import MARK, holds_secret, redact


class BranchMoved(Exception):
    """Somebody pushed first."""


class PushRefused(Refused):
    """The server's rules forbid the push, so trying again will not help."""


LASTING_CAUSES = (
    (
        r"REMOTE HOST IDENTIFICATION HAS CHANGED|Host key for .* has changed",
        "The SSH host key of {url} is not the one on record. Find out why before you replace it.",
    ),
    (
        r"Host key verification failed",
        "The SSH host key of {url} is not known. Get it with ssh-keyscan, compare its fingerprint with the "
        "one that the host publishes, and give it as the repository's known hosts.",
    ),
    (
        r"Load key .*(invalid format|libcrypto|passphrase)",
        "The SSH key for {url} cannot be read. Give a private key that has no passphrase.",
    ),
    (r"Permission denied \(", "{url} refused the SSH key. Add its public half there, or give another key."),
    (
        r"could not read Username",
        "{url} needs credentials, or does not exist. Check the URL, or give a token.",
    ),
    (
        r"Authentication failed|returned error: 401",
        "{url} refused the token. It may be wrong or have expired.",
    ),
    (
        r"returned error: 403",
        "{url} does not allow this with the given credentials. Check their permissions.",
    ),
    (
        r"not found|does not appear to be a git repo|not a git repository|is this a git repo|does not exist",
        "There is no git repository at {url}, or the credentials cannot see it.",
    ),
    (r"dubious ownership", "{url} belongs to another user of this machine, so git will not read it."),
    (
        r"SSL certificate problem|certificate verification failed",
        "The TLS certificate of {url} is not trusted.",
    ),
)
# Only git's own "[rejected]" means a race. A host that forbids force also says "non-fast-forward".
LOST_RACE = re.compile(
    r"\[rejected\] \((non-fast-forward|fetch first|stale info)\)"
    r"|is at \w+ but expected|unable to resolve reference|incorrect old value|reference already exists"
)
LOCKED = ".lock': File exists"


def explain(failure: GitFailed, remote: Remote) -> Refused:
    for pattern, message in LASTING_CAUSES:
        if re.search(pattern, failure.stderr):
            return Refused(message.format(url=remote.address.url))
    return Unavailable(
        f"{remote.address.url} could not be reached or read. Git said: {quote(failure.stderr, remote)}"
    )


def explain_push(failure: GitFailed, remote: Remote, branch: str) -> Exception:
    verdict = next((line for line in failure.stdout.splitlines() if line.startswith("!")), "")
    if not verdict or "[remote failure]" in verdict:
        return explain(failure, remote)
    if LOCKED in failure.stderr:  # First, as a newer git calls this "reference already exists" too.
        return Unavailable(
            f"{branch} is locked in {remote.address.url}. Git said: {quote(failure.stderr, remote)}"
        )
    if LOST_RACE.search(verdict + failure.stderr):
        return BranchMoved(branch)
    if "currently checked out" in verdict or "current branch" in verdict:
        return PushRefused(
            f"{branch} is checked out in {remote.address.url}, and git does not push into such a branch. "
            "Check out another branch there, or change the write mode."
        )
    said = "\n".join(
        line.removeprefix("remote:") for line in failure.stderr.splitlines() if line.startswith("remote:")
    )
    reason = verdict.rpartition("\t")[2].removeprefix("[remote rejected]")
    return PushRefused(
        f"{remote.address.url} refused the push to {branch}: {quote(f'{said} {reason}', remote)}."
    )


def quote(output: str, remote: Remote) -> str:
    if remote.token:
        output = output.replace(remote.token, MARK)
    return one_line(redact(re.sub(r"(?m)^\s*(fatal|error): ", "", output)))[:600]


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
