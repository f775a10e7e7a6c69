"""The health check and the page for server errors. Neither needs a sign-in."""

import sys
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views import defaults
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from core.jobs.sweeping import pulse

OUTAGE = "The database cannot be reached, or its disk is full. Try again shortly."


@login_not_required
@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """`?only=database` is for a load balancer, which should not drop a web process because beat is down."""
    try:
        work = pulse()
    except DatabaseError:
        return JsonResponse({"status": "failing", "database": "unreachable"}, status=503)
    faults = [] if request.GET.get("only") == "database" else work.faults
    report: dict[str, Any] = {
        "status": "failing" if faults else "ok",
        "database": "ok",
        "sweep_age_seconds": work.swept_at
        and max(round((timezone.now() - work.swept_at).total_seconds()), 0),
        "faults": faults,
    }
    return JsonResponse(report, status=503 if faults else 200)


def server_error(request: HttpRequest) -> HttpResponse:
    """Tells an outage, which a client should wait out, from a fault in Signbook."""
    if not isinstance(sys.exception(), OperationalError | InterfaceError):
        return defaults.server_error(request)
    headers = {"Retry-After": "5"}
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": OUTAGE}, status=503, headers=headers)
    return HttpResponse(OUTAGE, status=503, headers=headers, content_type="text/plain; charset=utf-8")
