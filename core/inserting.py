"""Writes many rows quickly. bulk_create prepares each value in Python, half the time of a big sync."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

# What a database driver takes as it is.
PLAIN_FIELDS = (
    models.IntegerField,
    models.FloatField,
    models.BooleanField,
    models.CharField,
    models.TextField,
)


def columns_of(model: type[models.Model]) -> "list[models.Field[Any, Any]]":
    return [field for field in model._meta.concrete_fields if not field.primary_key]


def insert(model: type[models.Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Rows are keyed by column. One that is left out gets its default."""
    defaults = [(field.attname, field.get_default()) for field in columns_of(model)]
    insert_values(model, ([row.get(name, default) for name, default in defaults] for row in rows))


def insert_values(model: type[models.Model], rows: Iterable[Sequence[Any]]) -> None:
    """Each row has a value for each of `columns_of(model)`."""
    fields, quote = columns_of(model), connection.ops.quote_name
    columns = [
        _prepared(field, values) for field, values in zip(fields, zip(*rows, strict=True), strict=False)
    ]
    names, marks = ", ".join(quote(field.attname) for field in fields), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({marks})",
            list(zip(*columns, strict=True)),
        )


def _prepared(field: "models.Field[Any, Any]", values: Sequence[Any]) -> Sequence[Any]:
    if isinstance(field, PLAIN_FIELDS) or field.is_relation:
        return values
    database = connections[DEFAULT_DB_ALIAS]  # `connection` is a proxy, too slow to use for each value.
    return [None if value is None else field.get_db_prep_save(value, database) for value in values]
