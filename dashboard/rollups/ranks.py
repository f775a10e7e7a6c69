"""Exact medians and percentiles of many sorted lists, without sorting them all together."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import chain

LANDMARKS = 1500
FIRST_MARGIN = 40


class Sample:
    def __init__(self, runs: Iterable[Sequence[int]] = ()) -> None:
        """Each run is sorted."""
        self.runs = list(runs)
        self.size = sum(map(len, self.runs))

    @classmethod
    def of(cls, values: Iterable[int]) -> "Sample":
        return cls([sorted(values)])

    @classmethod
    def joined(cls, samples: Iterable["Sample"]) -> "Sample":
        return cls(chain.from_iterable(sample.runs for sample in samples))

    def __len__(self) -> int:
        return self.size

    @property
    def total(self) -> int:
        return sum(map(sum, self.runs))

    @property
    def median(self) -> Decimal | None:
        middle = self.ranked((self.size - 1) // 2, self.size // 2 + 1)
        return Decimal(sum(middle)) / len(middle) if middle else None

    @property
    def percentile_90(self) -> Decimal | None:
        """The smallest value that nine in ten do not exceed."""
        stop = math.ceil(self.size * 9 / 10)
        return Decimal(self.ranked(stop - 1, stop)[0]) if self else None

    def at_least(self, value: int) -> int:
        """How many are that large."""
        return self.size - sum(bisect_left(run, value) for run in self.runs)

    def ranked(self, start: int, stop: int) -> list[int]:
        """The values at these places, from the smallest. Only those between two landmarks are sorted."""
        start, stop, marks, margin = max(start, 0), min(stop, self.size), self._landmarks, FIRST_MARGIN
        while start < stop:
            first, last = start * len(marks) // self.size - margin, stop * len(marks) // self.size + margin
            low, high = (
                marks[first] if first > 0 else -math.inf,
                marks[last] if last < len(marks) else math.inf,
            )
            below, near = 0, list[int]()
            for run in self.runs:
                below += (skipped := bisect_left(run, low))
                near += run[skipped : bisect_right(run, high, skipped)]
            if below <= start and stop <= below + len(near):
                return sorted(near)[start - below : stop - below]
            margin *= 4
        return []

    @cached_property
    def _landmarks(self) -> list[int]:
        """Values taken at even steps, which suggest where each rank lies."""
        step, place, marks = self.size // LANDMARKS + 1, 0, list[int]()
        for run in self.runs:
            marks += run[place::step]
            place = (place - len(run)) % step
        return sorted(marks)
