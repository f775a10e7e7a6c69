"""Reads filters from a page's address or a command's options."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from ninja import Schema
from pydantic import ValidationError

from core.errors import Refused


class FilterSchema(Schema):
    HINTS: ClassVar[Mapping[str, str]] = {}
    """By filter, what to say about a bad value in place of pydantic's message."""

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        """Ignores empty values and other names."""
        given = {name: values[name] for name in cls.model_fields if values.get(name) not in (None, "")}
        try:
            return cls(**given)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            cause = cls.HINTS.get(name, first["msg"])
            raise Refused(f"The filter {name} cannot be used: {cause}.") from error
