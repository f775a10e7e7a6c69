"""The API's root: its routers, and how errors become responses."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import HttpError
from ninja.openapi.schema import OpenAPISchema, get_schema
from ninja.operation import Operation

from core.accounts.authentication import BearerToken, TokenThrottle, member_or_token_required
from core.errors import Refused
from core.pages.api import JsonParser, JsonRenderer, TooDeep
from core.pages.middleware import status_of
from core.text.limits import MEGABYTE

FIRST_OPERATION_IDS: dict[str, str] = json.loads(Path(__file__).with_name("operation_ids.json").read_bytes())


class Api(NinjaAPI):
    def get_openapi_schema(
        self, *, path_prefix: str | None = None, path_params: dict[str, Any] | None = None
    ) -> OpenAPISchema:
        return _description(self.get_root_path(path_params or {}) if path_prefix is None else path_prefix)

    def get_openapi_operation_id(self, operation: Operation) -> str:
        """Generated clients name their methods after this, so it must not change when a module moves."""
        path = re.sub(r"\{\w+:", "{", operation.path)
        return FIRST_OPERATION_IDS.get(f"{operation.methods[0]} {path}", operation.view_func.__name__)


api = Api(
    title="Signbook",
    version="1",
    urls_namespace="api",
    auth=BearerToken(),
    throttle=TokenThrottle(),
    parser=JsonParser(),
    renderer=JsonRenderer(),
    docs_decorator=member_or_token_required,
)
# Django tries the routes in turn, so those that agents call at each failure come first.
api.add_router("", "learnings.agents.live.api.router", tags=["Hook"])
api.add_router("", "learnings.recorder.api.router", tags=["Failures"])
api.add_router("", "core.accounts.api.router", tags=["Accounts"])
api.add_router("", "core.accounts.machines.api.router", tags=["Accounts"])
api.add_router("", "core.repos.tokens.api.router", tags=["Accounts"])
api.add_router("", "core.repos.api.router", tags=["Repositories"])
api.add_router("", "learnings.signs.api.router", tags=["Signs"])
api.add_router("", "core.repos.github.api.router", tags=["GitHub"])
api.add_router("", "core.alerts.api.router", tags=["Alerts"])
api.add_router("", "dashboard.projects.api.router", tags=["Projects"])
api.add_router("", "learnings.signs.api.patterns_router", tags=["Failures"])
api.add_router("", "learnings.agents.api.router", tags=["Sessions"])
api.add_router("", "learnings.agents.unseen.api.router", tags=["Signs"])
api.add_router("", "learnings.agents.outcomes.api.router", tags=["Signs"])
api.add_router("", "learnings.agents.guards.api.router", tags=["Signs"])
api.add_router("", "dashboard.reports.api.router", tags=["Reports"])
api.add_router("", "dashboard.budgets.api.router", tags=["Reports"])
api.add_router("", "dashboard.search.router", tags=["Search"])


@cache
def _description(path_prefix: str) -> OpenAPISchema:
    """Ninja would build it for each request, which takes a quarter of a second."""
    return get_schema(api, path_prefix)


@api.exception_handler(Refused)
def refused(request: HttpRequest, error: Refused) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=status_of(error))


@api.exception_handler(HttpError)
def http_error(request: HttpRequest, error: HttpError) -> HttpResponse:
    if isinstance(error.__cause__, TooDeep):
        return api.create_response(request, {"detail": error.__cause__.as_validation_error}, status=422)
    status, detail = (
        (422, "The body is not valid JSON.") if error.status_code == 400 else (error.status_code, str(error))
    )
    return api.create_response(request, {"detail": detail}, status=status)


@api.exception_handler(RequestDataTooBig)
def too_large(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    megabytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // MEGABYTE
    detail = f"The body is over the limit of {megabytes} MB (SIGNBOOK_MAX_BODY_MB)."
    return api.create_response(request, {"detail": detail}, status=413)


@csrf_exempt
@login_not_required
def no_such_route(request: HttpRequest) -> HttpResponse:
    """Answers an unknown API address with a 404. A script would otherwise be sent to the sign-in page."""
    detail = "There is no such route. /api/v1/openapi.json lists them; none ends in a slash."
    return api.create_response(request, {"detail": detail}, status=404)


def api_urls() -> Any:
    """The API checks tokens itself, so its routes are exempt from the sign-in that pages need."""
    patterns, app_name, namespace = api.urls
    for pattern in patterns:
        if pattern.callback:
            login_not_required(pattern.callback)
    return patterns, app_name, namespace
