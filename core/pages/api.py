"""What all API routes share: reading and writing JSON, and paging."""

import json
from decimal import Decimal
from typing import Any

from django.http import HttpRequest
from ninja import Field
from ninja.pagination import LimitOffsetPagination
from ninja.parser import Parser
from ninja.renderers import JSONRenderer
from ninja.responses import NinjaJSONEncoder

from core.text import limits
from core.text.decoding import storable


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


class AmountsAsNumbers(NinjaJSONEncoder):
    def default(self, o: Any) -> Any:
        return float(o) if isinstance(o, Decimal) else super().default(o)


class JsonRenderer(JSONRenderer):
    encoder_class = AmountsAsNumbers


class Pagination(LimitOffsetPagination):
    """How every list in the API is paged."""

    class Input(LimitOffsetPagination.Input):
        # Unbounded, it would overflow the database's integers.
        offset: int = Field(0, ge=0, le=10**9)
