"""Exact medians and percentiles of merged pull requests, without reading a row for each."""

import math
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from heapq import nlargest
from itertools import chain, pairwise, repeat
from typing import Any, Final, Literal

from django.db.models import BigIntegerField, ExpressionWrapper, F

from core.inserting import insert
from core.money import PLACES
from dashboard.rollups.facts import Row
from dashboard.rollups.models import MergeSample
from dashboard.rollups.periods import SPANS, Period
from dashboard.rollups.sums import FINISHES, Selection

Measure = Literal["costs", "seconds", "attempts"]
FACT_COLUMNS: dict[Measure, str] = {"costs": "cost_usd", "seconds": "seconds", "attempts": "attempts"}
PACKED: Final = "q"


class Sample:
    """Whole numbers, held as many sorted runs. Sorting a year of them together would take too long."""

    def __init__(self, runs: Iterable[Sequence[int]] = ()) -> None:
        self.runs = [run for run in runs if run]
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
        if not self:
            return None
        low = self.ranked((self.size - 1) // 2)
        if self.at_most(low) > self.size // 2:
            return Decimal(low)
        high = min(run[bisect_right(run, low)] for run in self.runs if run[-1] > low)
        return Decimal(low + high) / 2

    @property
    def percentile_90(self) -> Decimal | None:
        """The smallest value that nine in ten do not exceed."""
        return Decimal(self.ranked(math.ceil(self.size * 9 / 10) - 1)) if self else None

    def at_most(self, value: int) -> int:
        """Returns how many values do not exceed this one."""
        return sum(map(bisect_right, self.runs, repeat(value)))

    def ranked(self, place: int) -> int:
        """Returns the value that would have this index if all were sorted."""
        possible = range(min(run[0] for run in self.runs), max(run[-1] for run in self.runs) + 1)
        return possible[bisect_right(possible, place, key=self.at_most)]

    def largest(self, most: int) -> list[int]:
        return nlargest(most, chain.from_iterable(run[-most:] for run in self.runs))


def in_dollars(billionths: Decimal | int | None) -> Decimal | None:
    return None if billionths is None else Decimal(billionths) / 10**PLACES


def samples_by_model(selection: Selection, *measures: Measure) -> dict[Measure, dict[str, Sample]]:
    """Stored samples are kept by repository and model. Any other filter reads the pull requests' own rows."""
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


def replace_period(repository_id: int, period: Period, finishes: Sequence[Row]) -> None:
    its_own = MergeSample.objects.filter(repository=repository_id)
    its_own.filter(days=1, day__in=period.days).delete()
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
    for shorter, longer in pairwise(SPANS):
        for span in period.spans(longer):
            _replace_span(repository_id, span, shorter)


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
