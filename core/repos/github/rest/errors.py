"""What can go wrong with a request, told apart by what the caller should do next."""

import time

import httpx

from core.text.hidden import one_line
from core.text.redaction import redact

SECONDARY_LIMIT_WAIT = 60
LONGEST_WAIT = 3600


class GitHubError(Exception):
    pass


class GitHubUnavailable(GitHubError):
    """No usable answer came. A write may have happened all the same."""


class RateLimited(GitHubError):
    def __init__(self, seconds: float, *, guessed: bool = False) -> None:
        super().__init__("GitHub's rate limit is used up.")
        self.seconds = min(max(seconds, 1), LONGEST_WAIT)
        self.guessed = guessed
        """GitHub named no time, so the wait should grow if this happens again."""


class BadCredentials(GitHubError):
    pass


class GitHubForbidden(GitHubError):
    pass


class GitHubNotFound(GitHubError):
    """Also what GitHub answers for a private resource that the token may not see."""


class Invalid(GitHubError):
    """GitHub understood the request and declined its content."""


class TooLarge(GitHubError):
    pass


def error_for(response: httpx.Response) -> GitHubError:
    status, said = response.status_code, _message(response)
    asked = f"{response.request.method} {response.request.url.path}"
    if status in (403, 429) and (limited := _rate_limit(response, said)):
        return limited
    if status == 401:
        return BadCredentials(f"GitHub refused the credentials ({said}). They are wrong, revoked or expired.")
    if status == 403:
        needed = response.headers.get("x-accepted-github-permissions")
        advice = f" It needs the permission {needed}." if needed else ""
        return GitHubForbidden(f"GitHub refused {asked}: {said}.{advice}")
    if status in (404, 410):
        return GitHubNotFound(
            f"GitHub found nothing at {asked}. It is gone, or the credentials cannot see it."
        )
    if status in (409, 422):
        return Invalid(f"GitHub declined {asked}: {said}.")
    kind = GitHubUnavailable if status >= 500 else GitHubError
    return kind(f"GitHub answered {asked} with {status}: {said}.")


def _rate_limit(response: httpx.Response, said: str) -> RateLimited | None:
    headers = response.headers
    if headers.get("retry-after", "").isdecimal():
        return RateLimited(int(headers["retry-after"]))
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
        return RateLimited(int(headers["x-ratelimit-reset"]) - time.time() + 1)
    if response.status_code == 429 or "rate limit" in said.lower():
        return RateLimited(SECONDARY_LIMIT_WAIT, guessed=True)
    return None


def _message(response: httpx.Response) -> str:
    try:
        body = response.json()
        details = [error.get("message") for error in body.get("errors", []) if isinstance(error, dict)]
        said = "; ".join(filter(None, details)) or body["message"]
    except (ValueError, AttributeError, KeyError, TypeError):
        said = response.reason_phrase
    return one_line(redact(str(said)))[:300].rstrip(".")
