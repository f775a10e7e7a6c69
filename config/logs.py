"""Log lines for people or for machines. Secrets are redacted from both."""

import json
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime

from django.http import HttpRequest, HttpResponse

from core.text.hidden import reveal
from core.text.redaction import redact

logger = logging.getLogger("signbook.request")

FACTS = ("job", "kind", "key", "attempt", "method", "route", "status", "actor", "seconds")
View = Callable[[HttpRequest], HttpResponse]


class PlainFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return reveal(redact(super().format(record)))


class JsonFormatter(logging.Formatter):
    """One object on one line, with whichever of FACTS the caller gave in `extra`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": redact(record.getMessage()),
            "process": record.process,
        } | {name: getattr(record, name) for name in FACTS if hasattr(record, name)}
        if record.exc_info and record.exc_info[0]:
            line["exception"] = redact(self.formatException(record.exc_info))
        return json.dumps(line, default=str)


def log_requests(get_response: View) -> View:
    """Logs the route and not the path, which may hold a one-time code."""

    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        response = get_response(request)
        route = f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"
        if route != "/healthz":
            facts = {
                "method": request.method,
                "route": route,
                "status": response.status_code,
                "actor": _known_actor(request),
                "seconds": round(time.monotonic() - started, 3),
            }
            logger.info("%(method)s %(route)s %(status)s", facts, extra=facts)
        return response

    return middleware


def _known_actor(request: HttpRequest) -> str | None:
    """The member's or token's name, if the request has looked it up. Logging must not query the database."""
    member = getattr(request, "_cached_user", None)
    return getattr(getattr(request, "auth", None), "name", None) or getattr(member, "username", None) or None
