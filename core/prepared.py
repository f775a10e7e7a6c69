"""Queries that are compiled once. The ORM takes several times longer to build one than to run it.

Only for what a profile shows to be hot. Values reach the driver unconverted: keep to text and numbers.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.models import Expression, Model, QuerySet

M = TypeVar("M", bound=Model)


class Slot(Expression):
    """Stands for the argument at this position."""

    def __init__(self, position: int) -> None:
        super().__init__()
        self.position = position

    def as_sql(self, *_: Any) -> tuple[str, list[Any]]:
        return "%s", [self]


class Prepared(Generic[M]):
    """Decorates a function that returns a queryset, whose SQL must not depend on the arguments' values."""

    def __init__(self, build: Callable[..., QuerySet[M, Any]]) -> None:
        self.queryset = build

    def objects(self, *values: str | int) -> list[M]:
        """For a queryset of whole rows of one model."""
        model, rows = self._compiled[0], [list(row) for row in self.rows(*values)]
        database = connections[DEFAULT_DB_ALIAS]  # `connection` is a proxy, too slow to use for each value.
        for place, column, convert in self._converters:
            for row in rows:
                row[place] = convert(row[place], column, database)
        names = [field.attname for field in model._meta.concrete_fields]
        return [model.from_db(DEFAULT_DB_ALIAS, names, row) for row in rows]

    def rows(self, *values: str | int) -> list[tuple[Any, ...]]:
        with connection.cursor() as cursor:
            cursor.execute(self._compiled[1], self._parameters(values))
            return list(cursor.fetchall())

    @cached_property
    def _compiled(self) -> tuple[type[M], str, tuple[Any, ...]]:
        queryset = self.queryset(*map(Slot, range(self.queryset.__code__.co_argcount)))
        return queryset.model, *queryset.query.sql_with_params()

    @cached_property
    def _converters(self) -> list[tuple[int, Expression, Callable[..., Any]]]:
        columns = (field.cached_col for field in self._compiled[0]._meta.concrete_fields)
        return [
            (place, column, convert)
            for place, column in enumerate(columns)
            for convert in connection.ops.get_db_converters(column) + column.get_db_converters(connection)
        ]

    def _parameters(self, values: tuple[str | int, ...]) -> list[Any]:
        return [values[one.position] if isinstance(one, Slot) else one for one in self._compiled[2]]
