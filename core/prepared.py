"""Queries that are compiled once. The ORM takes several times longer to build one than to run it.

Only for what a profile shows to be hot. Values reach the driver unconverted: keep to text and numbers.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import product
from typing import Any, Generic, NamedTuple, TypeVar

from django.core.exceptions import EmptyResultSet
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


class Compiled(NamedTuple, Generic[M]):
    model: type[M]
    sql: str
    """Empty if no row could match."""
    parameters: Sequence[Any]
    converters: Mapping[int, tuple[Sequence[Callable[..., Any]], Expression]]


class Prepared(Generic[M]):
    """Decorates a function that returns a queryset, whose SQL must not depend on the arguments' values."""

    def __init__(self, build: Callable[..., QuerySet[M, Any]]) -> None:
        self.queryset = build

    def objects(self, *values: str | int) -> list[M]:
        """For a queryset of whole rows of one model."""
        model = self._compiled.model
        names = [field.attname for field in model._meta.concrete_fields]
        return [model.from_db(DEFAULT_DB_ALIAS, names, row) for row in self.converted_rows(*values)]

    def converted_rows(self, *values: str | int) -> list[list[Any]]:
        """With the values that the queryset would give, such as dates and decimals."""
        rows = [list(row) for row in self.rows(*values)]
        database = connections[DEFAULT_DB_ALIAS]  # `connection` is a proxy, too slow to use for each value.
        for place, (converters, column) in self._compiled.converters.items():
            for convert, row in product(converters, rows):
                row[place] = convert(row[place], column, database)
        return rows

    def rows(self, *values: str | int) -> list[tuple[Any, ...]]:
        compiled = self._compiled
        if not compiled.sql:
            return []
        parameters = [values[one.position] if isinstance(one, Slot) else one for one in compiled.parameters]
        with connection.cursor() as cursor:
            cursor.execute(compiled.sql, parameters)
            return list(cursor.fetchall())

    @cached_property
    def _compiled(self) -> Compiled[M]:
        queryset = self.queryset(*map(Slot, range(self.queryset.__code__.co_argcount)))
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        try:
            sql, parameters = compiler.as_sql()
        except EmptyResultSet:
            return Compiled(queryset.model, "", (), {})
        columns = [column for column, *_ in compiler.select]
        return Compiled(queryset.model, sql, parameters, compiler.get_converters(columns))
