"""Writes many rows quickly. bulk_create prepares each value in Python, which would dominate a rebuild."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db import connection, models

from core.money import DollarsField

NEED_PREPARING = (DollarsField, models.DateField, models.JSONField)


def insert(model: type[models.Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Rows are keyed by column. One that is left out gets its default."""
    fields = [field for field in model._meta.concrete_fields if not field.primary_key]
    names = ", ".join(connection.ops.quote_name(field.attname) for field in fields)
    marks = ", ".join(["%s"] * len(fields))
    values = list(zip(*(_column(field, rows) for field in fields), strict=True))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {model._meta.db_table} ({names}) VALUES ({marks})", values)


def _column(field: "models.Field[Any, Any]", rows: Sequence[Mapping[str, Any]]) -> list[Any]:
    name, default = field.attname, field.get_default()
    values = [row.get(name, default) for row in rows]
    if isinstance(field, NEED_PREPARING):
        return [field.get_db_prep_save(value, connection) for value in values]
    return values
