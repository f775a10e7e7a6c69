"""Rows changed in memory, then written in bulk: only the new, the changed and the removed."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Generic, TypeVar

from django.db import models

from core.inserting import columns_of, insert_values

M = TypeVar("M", bound=models.Model)


class Rows(Generic[M]):
    """Nobody else may add to `stored` meanwhile, which holding the repository's job key ensures."""

    def __init__(self, stored: models.QuerySet[M]) -> None:
        self._stored, self._manager = stored, stored.model._default_manager
        self._fields = columns_of(stored.model)
        self._values = attrgetter(*(field.attname for field in self._fields))
        self._rows = list(stored)
        self._as_stored = {row.pk: self._values(row) for row in self._rows}

    def __iter__(self) -> Iterator[M]:
        return iter(self._rows)

    def add(self, row: M) -> M:
        self._rows.append(row)
        return row

    def remove(self, row: M) -> None:
        self._rows.remove(row)

    def touched(self) -> list[M]:
        """Before `save`: new and changed rows, and the stored form of changed and removed ones."""
        now = {row.pk: self._values(row) for row in self._rows if row.pk}
        stale = {pk: values for pk, values in self._as_stored.items() if now.get(pk) != values}
        copies = [self._manager.model(pk, *values) for pk, values in stale.items()]
        return copies + [row for row in self._rows if not row.pk or row.pk in stale]

    def save(self, *, set_keys: bool = False) -> None:
        """With `set_keys`, new rows learn their primary keys. They must belong to `stored` for that."""
        if removed := self._as_stored.keys() - {row.pk for row in self._rows}:
            self._manager.filter(pk__in=removed).delete()
        changed = [row for row in self._rows if row.pk and self._values(row) != self._as_stored[row.pk]]
        # An upsert is one plain statement, where bulk_update builds a CASE for every column.
        names = [field.name for field in self._fields]
        self._manager.bulk_create(changed, update_conflicts=True, unique_fields=["id"], update_fields=names)
        if new := [row for row in self._rows if not row.pk]:
            insert_values(self._stored.model, map(self._values, new))
        if new and set_keys:
            newest_keys = self._stored.order_by("-pk").values_list("pk", flat=True)[: len(new)]
            for row, key in zip(reversed(new), newest_keys, strict=True):
                row.pk = key
