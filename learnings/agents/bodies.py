"""Request bodies that msgspec checks in place of pydantic, as they can be large."""

from typing import Any, TypeVar

import msgspec

from core.errors import Refused

S = TypeVar("S", bound=msgspec.Struct)


def read_body(body: bytes, shape: type[S], what: str) -> S:
    """NUL is replaced, since PostgreSQL cannot store it."""
    if rb"\u0000" in body:
        # Escaped backslashes are respelled first, so that text which only quotes the escape stays.
        body = body.replace(rb"\\", rb"\u005c").replace(rb"\u0000", rb"\ufffd")
    try:
        return msgspec.json.decode(body, type=shape)
    except (ValueError, RecursionError) as error:
        raise Refused(f"The body is not {what}: {error}") from error


def described_body(shape: type[msgspec.Struct]) -> dict[str, Any]:
    """For a route's `openapi_extra`."""
    (schema,), definitions = msgspec.json.schema_components([shape], ref_template="{name}")

    def inline(part: Any) -> Any:
        if isinstance(part, list):
            return [inline(item) for item in part]
        if not isinstance(part, dict):
            return part
        return (
            inline(definitions[part["$ref"]]) if "$ref" in part else {k: inline(v) for k, v in part.items()}
        )

    return {"requestBody": {"required": True, "content": {"application/json": {"schema": inline(schema)}}}}
