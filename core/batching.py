"""Cuts long sequences into batches."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

KEYS_PER_QUERY = 5000
"""Well under the number of parameters that SQLite takes in a statement."""


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Python 3.11 has no `itertools.batched`."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
