"""Text that a database would refuse is dealt with here, before any view sees it."""

import json
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from ninja.parser import Parser

from core.text import limits
from core.text.decoding import storable

View = Callable[[HttpRequest], HttpResponse]


class TooDeep(ValueError):
    def __init__(self, *fields: str) -> None:
        message = limits.too_deep()
        super().__init__(message)
        self.as_validation_error = [{"type": "too_deep", "loc": ["body", *fields], "msg": message}]


class JsonParser(Parser):
    """Replaces NUL and half surrogate pairs rather than refuse them: agents send whatever a tool printed."""

    def parse_body(self, request: HttpRequest) -> Any:
        try:
            return _fit_to_store(json.loads(request.body), path=())
        except RecursionError as error:
            raise TooDeep() from error


def _fit_to_store(value: Any, path: tuple[str, ...]) -> Any:
    if not isinstance(value, dict | list):
        return storable(value) if isinstance(value, str) else value
    if len(path) >= limits.MAX_NESTING:
        raise TooDeep(path[0])
    if isinstance(value, dict):
        return {storable(key): _fit_to_store(item, (*path, key)) for key, item in value.items()}
    return [_fit_to_store(item, (*path, "[]")) for item in value]


def refuse_nul_in_address(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path:
            return _refusal(request, "The address", 404)
        for name, values in request.GET.lists():
            if "\0" in "".join([name, *values]):
                return _refusal(request, f"The filter {storable(name)}", 422)
        return get_response(request)

    return middleware


def _refusal(request: HttpRequest, place: str, status: int) -> HttpResponse:
    detail = f"{place} cannot be used: it holds a NUL character (%00)."
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": detail}, status=status)
    return HttpResponse(detail, status=status, content_type="text/plain; charset=utf-8")
