"""Holds every reply to GitHub's published schemas, so that the fake cannot merely agree with the client."""

import json
from datetime import datetime
from functools import cache
from types import NoneType
from typing import Annotated, Literal, get_args, get_origin

from githubkit_schemas.v2022_11_28 import models
from pydantic import BaseModel

BLANKS = {str: "", int: 0, float: 0.0, bool: False, list: [], datetime: "2020-01-01T00:00:00Z"}


def conforming(schema, values):
    """`values` as the named schema. Fails on a key that it lacks or a wrong type; fills in the other keys."""
    model = getattr(models, schema)
    reply = _complete(model, values)
    model.model_validate_json(json.dumps(reply), strict=True)
    return reply


def _complete(model, values):
    fields = _fields(model)
    unknown = values.keys() - fields.keys()
    assert not unknown, f"GitHub's {model.__name__} has no {unknown}"
    return _required(model) | {key: _nested(fields[key].annotation, value) for key, value in values.items()}


def _nested(annotation, value):
    if isinstance(value, list):
        return [_nested(annotation, item) for item in value]
    if isinstance(value, dict):
        return _complete(next(_models_in(annotation)), value)
    return value


def _models_in(annotation):
    if _is_model(annotation):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _is_model(annotation):
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


@cache
def _fields(model):
    return {field.alias or name: field for name, field in model.model_fields.items()}


@cache
def _required(model):
    return {key: _blank(field.annotation) for key, field in _fields(model).items() if field.is_required()}


def _blank(annotation):
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if _is_model(annotation):
        return _required(annotation)
    if origin is Literal:
        return arguments[0]
    if origin in BLANKS:
        return BLANKS[origin]
    return None if origin is not Annotated and NoneType in arguments else _blank(arguments[0])
