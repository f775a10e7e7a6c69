"""Makes model instances quickly. A model's constructor looks at each field in turn, a sixth of a big sync."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from django.db.models import Model
from django.db.models.base import ModelState

M = TypeVar("M", bound=Model)


def unsaved(model: type[M], **columns: Any) -> M:
    """The same as `model(**columns)`, but it checks no names and sends no signals."""
    constant, computed = _defaults(model)
    row = model.__new__(model)
    row.__dict__ = {"_state": ModelState(), **constant, **columns}
    for name, default in computed.items():
        if name not in columns:
            setattr(row, name, default())
    return row


@cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], dict[str, Callable[[], Any]]]:
    """The defaults that all rows can share, and the functions that give each row its own."""
    fields = model._meta.concrete_fields
    computed = {
        field.attname: field.get_default
        for field in fields
        if field.has_default() and callable(field.default)
    }
    return {field.attname: field.get_default() for field in fields if field.attname not in computed}, computed
