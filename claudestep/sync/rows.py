"""Rows changed in memory, then written in bulk: only the new, the changed and the removed."""

from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import Any, Generic, TypeVar

from django.db import models
from django.db.models.base import ModelState

from core.inserting import columns_of, insert_values, update

M = TypeVar("M", bound=models.Model)


class Rows(Generic[M]):
    """Nobody else may add to `stored` meanwhile, which holding the repository's job key ensures."""

    def __init__(self, stored: models.QuerySet[M], *, known_empty: bool = False) -> None:
        self._stored, self._model = stored, stored.model
        self._fields = columns_of(stored.model)
        self._defaults = {field.attname: field.get_default() for field in self._fields}
        self._values = itemgetter(*self._defaults)
        self._old, self._new = [] if known_empty else list(stored), list[M]()
        self._as_stored = {row.pk: self._values(vars(row)) for row in self._old}

    def __iter__(self) -> Iterator[M]:
        return chain(self._old, self._new)

    def add(self, **columns: Any) -> M:
        """Columns that are left out share one default, which must not be changed in place."""
        # Made as unpickling makes it: Model.__init__ would take a tenth of a first sync.
        row = self._model.__new__(self._model)
        vars(row).update(self._defaults, id=None, _state=ModelState(), **columns)
        self._new.append(row)
        return row

    def remove(self, row: M) -> None:
        (self._old if row.pk else self._new).remove(row)

    def touched(self) -> list[M]:
        """Before `save`: new and changed rows, and the stored form of changed and removed ones."""
        changed = self._changed()
        stale = [*self._removed(), *(row.pk for row in changed)]
        return [*(self._model(pk, *self._as_stored[pk]) for pk in stale), *changed, *self._new]

    def save(self, *, set_keys: bool = False) -> None:
        """With `set_keys`, new rows learn their primary keys. They must belong to `stored` for that."""
        if removed := self._removed():
            self._model._default_manager.filter(pk__in=removed).delete()
        update(self._changed(), [field.name for field in self._fields])
        if self._new:
            insert_values(self._model, map(self._values, map(vars, self._new)))
        if self._new and set_keys:
            newest_keys = self._stored.order_by("-pk").values_list("pk", flat=True)[: len(self._new)]
            for row, key in zip(reversed(self._new), newest_keys, strict=True):
                vars(row)["id"] = key

    def _changed(self) -> list[M]:
        return [row for row in self._old if self._values(vars(row)) != self._as_stored[row.pk]]

    def _removed(self) -> set[int]:
        return self._as_stored.keys() - {row.pk for row in self._old}
