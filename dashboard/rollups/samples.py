"""Every cost, wait and number of attempts of merged pull requests, without reading a row for each."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from decimal import Decimal
from itertools import chain, pairwise
from typing import Any, Final, Literal

from django.db.models import BigIntegerField, ExpressionWrapper, F

from core.inserting import insert
from core.money import PLACES
from dashboard.rollups.expenses import Row
from dashboard.rollups.models import MergeSample
from dashboard.rollups.periods import SPANS, Period
from dashboard.rollups.ranks import Sample
from dashboard.rollups.sums import FINISHES, Selection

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
