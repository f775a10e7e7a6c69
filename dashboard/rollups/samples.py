"""Exact medians and percentiles of merged pull requests, without reading a row for each."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain
from typing import Literal

from core.inserting import insert
from core.money import PLACES
from dashboard.rollups.expenses import Row
from dashboard.rollups.models import MergeSample
from dashboard.rollups.periods import Period
from dashboard.rollups.sums import FINISHES, Selection

Measure = Literal["costs", "seconds", "attempts"]
FACT_COLUMNS: dict[Measure, str] = {"costs": "cost_usd", "seconds": "seconds", "attempts": "attempts"}


class Sample:
    def __init__(self, values: Iterable[int] = ()) -> None:
        self.values = sorted(values)

    @classmethod
    def joined(cls, samples: Iterable["Sample"]) -> "Sample":
        return cls(chain.from_iterable(sample.values for sample in samples))

    def __len__(self) -> int:
        return len(self.values)

    @property
    def median(self) -> Decimal | None:
        middle = len(self) // 2
        return Decimal(self.values[middle] + self.values[~middle]) / 2 if self else None

    @property
    def percentile_90(self) -> Decimal | None:
        """The smallest value that nine in ten do not exceed."""
        return Decimal(self.values[math.ceil(len(self) * 9 / 10) - 1]) if self else None


def in_dollars(billionths: Decimal | int | None) -> Decimal | None:
    return None if billionths is None else Decimal(billionths) / 10**PLACES


def samples_by_model(selection: Selection, measure: Measure) -> dict[str, Sample]:
    values: dict[str, list[int]] = defaultdict(list)
    if selection.where.keys() <= {"model"}:
        stored = MergeSample.objects.filter(selection.period.sums(), selection.condition)
        for model, some in stored.values_list("model", measure):
            values[model] += some
    else:
        column = FACT_COLUMNS[measure]
        merges = FINISHES.facts(selection).filter(merged=True).exclude(**{column: None})
        for model, value in merges.values_list("model", column):
            values[model].append(_whole(value))
    return {model: Sample(some) for model, some in values.items()}


def replace_week(repository_id: int, week: Period, finishes: Sequence[Row]) -> None:
    MergeSample.objects.filter(days__in=[1, 7], day__in=week.days, repository=repository_id).delete()
    groups = defaultdict(list)
    for finish in finishes:
        if finish["merged"]:
            groups[1, finish["day"], finish["model"]].append(finish)
            groups[7, week.since, finish["model"]].append(finish)
    rows = [
        {"repository_id": repository_id, "days": days, "day": day, "model": model} | _lists(merges)
        for (days, day, model), merges in groups.items()
    ]
    insert(MergeSample, rows)


def _lists(merges: list[Row]) -> Row:
    return {
        measure: sorted(_whole(merge[column]) for merge in merges if merge[column] is not None)
        for measure, column in FACT_COLUMNS.items()
    }


def _whole(value: Decimal | int) -> int:
    return int(value.scaleb(PLACES)) if isinstance(value, Decimal) else value
