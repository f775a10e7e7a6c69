"""Writes many rows quickly. bulk_create prepares each value in Python, half the time of a big sync."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, cast

from django.db import DEFAULT_DB_ALIAS, connection, connections, models

from core.batching import batched

ROWS_PER_STATEMENT = 25
# What a database driver takes as it is.
PLAIN_FIELDS = (
    models.IntegerField,
    models.FloatField,
    models.BooleanField,
    models.CharField,
    models.TextField,
)


@cache
def columns_of(model: type[models.Model]) -> "tuple[models.Field[Any, Any], ...]":
    return tuple(field for field in model._meta.concrete_fields if not field.primary_key)


def insert(model: type[models.Model], rows: Sequence[Mapping[str, Any]]) -> None:
    """Rows are keyed by column. One that is left out gets its default."""
    defaults = [(field.attname, field.get_default()) for field in columns_of(model)]
    insert_values(model, ([row.get(name, default) for name, default in defaults] for row in rows))


def insert_objects(model: type[models.Model], rows: Iterable[models.Model]) -> None:
    """Unlike with bulk_create, the objects do not learn their keys."""
    insert_values(model, map(attrgetter(*(field.attname for field in columns_of(model))), rows))


def insert_values(model: type[models.Model], rows: Iterable[Sequence[Any]]) -> None:
    """Each row has a value for each of `columns_of(model)`."""
    fields = columns_of(model)
    if prepared := list(_prepared_rows(fields, rows)):
        insert_raw(model, [field.attname for field in fields], prepared)


def insert_raw(
    model: type[models.Model],
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    key: Sequence[str] = (),
) -> None:
    """Values reach the driver as they are. A row replaces the stored one with the same `key` columns."""
    into, quote = _into(model, columns), connection.ops.quote_name
    changes = ", ".join(f"{quote(name)} = excluded.{quote(name)}" for name in columns if name not in key)
    on_conflict = f"ON CONFLICT ({', '.join(map(quote, key))}) DO UPDATE SET {changes}" if key else ""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql" and not key:
            with connection.wrap_database_errors, cursor.copy(f"COPY {into} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            return
        for size, batches in groupby(batched(rows, ROWS_PER_STATEMENT), len):
            statement = f"INSERT INTO {into} VALUES {_marks(len(columns), size)} {on_conflict}"
            cursor.executemany(statement, [list(chain.from_iterable(batch)) for batch in batches])


def create(rows: Sequence[models.Model]) -> None:
    """Saves new rows of one model, which learn their keys. It does not fill `auto_now` fields."""
    if not rows:
        return
    meta, quote = rows[0]._meta, connection.ops.quote_name
    fields = columns_of(type(rows[0]))
    names = [field.attname for field in fields]
    with connection.cursor() as cursor:
        for batch in batched(rows, ROWS_PER_STATEMENT):
            cursor.execute(
                f"INSERT INTO {_into(type(rows[0]), names)} VALUES {_marks(len(names), len(batch))} "
                f"RETURNING {quote(meta.pk.attname)}",
                list(chain.from_iterable(_prepared_rows(fields, map(attrgetter(*names), batch)))),
            )
            for row, (pk,) in zip(batch, cursor.fetchall(), strict=True):
                row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def update(rows: Collection[models.Model], names: Sequence[str]) -> None:
    """Saves these fields of one model's rows. bulk_update builds a CASE for each, which is far slower."""
    if rows:
        model = type(next(iter(rows)))
        values = attrgetter(*(field.attname for field in _fields(model, names)), "pk")
        update_values(model, names, list(map(values, rows)))


def update_values(model: type[models.Model], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row has a value for each of `names`, and then its primary key."""
    if not rows:
        return
    fields, quote = [*_fields(model, names), model._meta.pk], connection.ops.quote_name
    *changes, key = (f"{quote(field.attname)} = %s" for field in fields)
    with connection.cursor() as cursor:
        statement = f"UPDATE {quote(model._meta.db_table)} SET {', '.join(changes)} WHERE {key}"
        cursor.executemany(statement, list(_prepared_rows(fields, rows)))


def _into(model: type[models.Model], columns: Sequence[str]) -> str:
    quote = connection.ops.quote_name
    return f"{quote(model._meta.db_table)} ({', '.join(map(quote, columns))})"


def _marks(columns: int, rows: int) -> str:
    return ", ".join([f"({', '.join(['%s'] * columns)})"] * rows)


def _fields(model: type[models.Model], names: Sequence[str]) -> "list[models.Field[Any, Any]]":
    return [cast("models.Field[Any, Any]", model._meta.get_field(name)) for name in names]


def _prepared_rows(
    fields: "Sequence[models.Field[Any, Any]]", rows: Iterable[Sequence[Any]]
) -> Iterator[tuple[Any, ...]]:
    return zip(*map(_prepared, fields, zip(*rows, strict=True)), strict=True)


def _prepared(field: "models.Field[Any, Any]", values: Sequence[Any]) -> Sequence[Any]:
    if isinstance(field, PLAIN_FIELDS) or field.is_relation or all(value is None for value in values):
        return values
    database = connections[DEFAULT_DB_ALIAS]  # `connection` is a proxy, too slow to use for each value.
    if isinstance(field, models.DateTimeField):
        return list(map(database.ops.adapt_datetimefield_value, values))
    return [None if value is None else field.get_db_prep_save(value, database) for value in values]
