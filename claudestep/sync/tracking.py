"""Lets a sync change many rows in memory, and then write only those that are new, changed or removed."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain
from operator import attrgetter
from typing import Any, Generic, TypeVar

from django.db import models

from core.inserting import columns_of, insert_values, update

M = TypeVar("M", bound=models.Model)


class TrackedRows(Generic[M]):
    def __init__(self, stored: models.QuerySet[M], *, known_empty: bool = False) -> None:
        """`known_empty` saves the query, as for a project that was only just created."""
        self._stored = stored
        self._columns = [field.attname for field in columns_of(stored.model)]
        self._values_of = attrgetter(*self._columns)
        self._loaded = [] if known_empty else list(stored)
        self._new: list[M] = []
        self._originals = {row.pk: copy(row) for row in self._loaded}

    def __iter__(self) -> Iterator[M]:
        return chain(self._loaded, self._new)

    def add(self, **values: Any) -> M:
        """Returns a new row with these columns. A foreign key is given by its column, as `project_id`."""
        row = self._stored.model(**values)
        self._new.append(row)
        return row

    def remove(self, row: M) -> None:
        (self._loaded if row.pk else self._new).remove(row)

    def touched(self) -> list[M]:
        """New and changed rows, and the originals of changed and removed ones. Call it before `save`."""
        changed = self._changed()
        stale = [*self._removed(), *(row.pk for row in changed)]
        return [*(self._originals[pk] for pk in stale), *changed, *self._new]

    def save(self, *, unique_by: Sequence[str] = ()) -> None:
        """Call it once. With `unique_by`, new rows get their primary keys, looked up by those columns."""
        if removed := self._removed():
            self._stored.filter(pk__in=removed).delete()
        update(self._changed(), self._columns)
        insert_values(self._stored.model, map(self._values_of, self._new))
        if self._new and unique_by:
            key_of = attrgetter(*unique_by)
            saved = self._stored.order_by().values_list("pk", *unique_by, named=True)
            keys = {key_of(row): row.pk for row in saved}
            for row in self._new:
                row.pk = keys[key_of(row)]

    def _changed(self) -> list[M]:
        return [
            row for row in self._loaded if self._values_of(row) != self._values_of(self._originals[row.pk])
        ]

    def _removed(self) -> set[int]:
        return self._originals.keys() - {row.pk for row in self._loaded}
