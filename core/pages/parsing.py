"""Text that a database would refuse is dealt with here, before any view sees it."""

import json
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja.parser import Parser

from core.text import limits
from core.text.decoding import storable

View = Callable[[HttpRequest], HttpResponse]

NUL_IN_ADDRESS = "The address holds a NUL character (%00). Remove it."


class TooDeep(ValueError):
    def __str__(self) -> str:
        return f"The body is nested more than {limits.MAX_NESTING} levels deep (SIGNBOOK_MAX_NESTING)."


class JsonParser(Parser):
    """Replaces NUL and half surrogate pairs rather than refuse them: agents send whatever a tool printed."""

    def parse_body(self, request: HttpRequest) -> Any:
        try:
            return _fit_to_store(json.loads(request.body), depth=0)
        except RecursionError as error:
            raise TooDeep from error


def _fit_to_store(value: Any, depth: int) -> Any:
    if not isinstance(value, dict | list):
        return storable(value) if isinstance(value, str) else value
    if depth >= limits.MAX_NESTING:
        raise TooDeep
    if isinstance(value, dict):
        return {storable(key): _fit_to_store(item, depth + 1) for key, item in value.items()}
    return [_fit_to_store(item, depth + 1) for item in value]


def refuse_nul_in_address(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if not any(nul in request.get_full_path() for nul in ("%00", "\0")):
            return get_response(request)
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": NUL_IN_ADDRESS}, status=422)
        return HttpResponse(NUL_IN_ADDRESS, status=400, content_type="text/plain; charset=utf-8")

    return middleware
