"""Exact medians and percentiles of merged pull requests, without reading a row for each."""

import math
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Final, Literal

from django.db.models import BigIntegerField, ExpressionWrapper, F

from core.inserting import insert
from core.money import PLACES
from dashboard.rollups.facts import Row
from dashboard.rollups.models import MergeSample
from dashboard.rollups.periods import SPANS, Period
from dashboard.rollups.sums import FINISHES, Selection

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


Measure = Literal["costs", "seconds", "attempts"]
FACT_COLUMNS: dict[Measure, str] = {"costs": "cost_usd", "seconds": "seconds", "attempts": "attempts"}
PACKED: Final = "q"


def in_dollars(billionths: Decimal | int | None) -> Decimal | None:
    return None if billionths is None else Decimal(billionths) / 10**PLACES


def samples_by_model(selection: Selection, *measures: Measure) -> dict[Measure, dict[str, Sample]]:
    if selection.where.keys() <= {"model"}:
        stored = MergeSample.objects.filter(selection.period.sums(), selection.condition)
        by_model = _by_model(stored.values_list("model", *measures))
        return {
            measure: {model: Sample(_runs(rows, place)) for model, rows in by_model}
            for place, measure in enumerate(measures, 1)
        }
    # As plain integers: a Decimal for each cost would take longer than the query.
    columns = (ExpressionWrapper(F(FACT_COLUMNS[measure]), BigIntegerField()) for measure in measures)
    by_model = _by_model(FINISHES.facts(selection).filter(merged=True).values_list("model", *columns))
    return {
        measure: {
            model: Sample.of(row[place] for row in rows if row[place] is not None) for model, rows in by_model
        }
        for place, measure in enumerate(measures, 1)
    }


def replace_week(repository_id: int, week: Period, finishes: Sequence[Row]) -> None:
    its_own = MergeSample.objects.filter(repository=repository_id)
    its_own.filter(days=1, day__in=week.days).delete()
    by_day: dict[tuple[date, str], list[Row]] = defaultdict(list)
    for finish in finishes:
        if finish["merged"]:
            by_day[finish["day"], finish["model"]].append(finish)
    days = [
        {"repository_id": repository_id, "days": 1, "day": day, "model": model}
        | {
            measure: _packed(_whole(one[column]) for one in merges if one[column] is not None)
            for measure, column in FACT_COLUMNS.items()
        }
        for (day, model), merges in by_day.items()
    ]
    insert(MergeSample, days)
    for shorter, span in pairwise(SPANS):
        _replace_span(repository_id, Period.span_of(week.since, span), shorter)


def _replace_span(repository_id: int, span: Period, shorter: int) -> None:
    its_own = MergeSample.objects.filter(repository=repository_id)
    its_own.filter(days=len(span), day=span.since).delete()
    parts = its_own.filter(days=shorter, day__in=span.days[::shorter])
    spans = [
        {"repository_id": repository_id, "days": len(span), "day": span.since, "model": model}
        | {
            measure: _packed(chain.from_iterable(_runs(rows, place)))
            for place, measure in enumerate(FACT_COLUMNS, 1)
        }
        for model, rows in _by_model(parts.values_list("model", *FACT_COLUMNS))
    ]
    insert(MergeSample, spans)


def _by_model(rows: Iterable[tuple[Any, ...]]) -> list[tuple[str, list[tuple[Any, ...]]]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[0]].append(row)
    return list(groups.items())


def _packed(values: Iterable[int]) -> bytes:
    return array(PACKED, sorted(values)).tobytes()


def _runs(rows: Iterable[tuple[Any, ...]], place: int) -> list[Sequence[int]]:
    return [memoryview(row[place]).cast(PACKED) for row in rows]


def _whole(value: Decimal | int) -> int:
    return int(value.scaleb(PLACES)) if isinstance(value, Decimal) else value
