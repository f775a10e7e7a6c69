import random
from datetime import date, timedelta

import pytest

from core.repos.models import Repository
from dashboard.rollups.models import MergeSample
from dashboard.rollups.periods import SPANS, Period, periods_covering


@pytest.mark.parametrize("longest", SPANS)
def test_sums_cover_each_day_of_a_period_once(db, longest):
    repository, year, dice = Repository.objects.create(name="app"), date(2026, 1, 1), random.Random(1)
    spans = {Period.span_of(year + timedelta(days=n), span) for n in range(400) for span in SPANS}
    MergeSample.objects.bulk_create(
        MergeSample(repository=repository, day=span.since, days=len(span)) for span in spans
    )
    for length in [-1, 0, 6, 7, 27, 28, *dice.choices(range(330), k=40)]:
        since = year + timedelta(days=dice.randrange(60))
        period = Period(since, since + timedelta(days=length))
        picked = MergeSample.objects.filter(period.sums(longest=longest)).values_list("day", "days")
        assert sorted(day + timedelta(days=n) for day, days in picked for n in range(days)) == period.days
        assert all(days <= longest for _, days in picked)
        assert len(picked) <= len(period) // longest + 24


def test_weeks_are_joined_only_within_one_span():
    first = Period.span_of(date(2026, 3, 1), 28).since
    mondays = [first + timedelta(weeks=n) for n in (0, 2, 4, 9)]
    periods = [((one.since - first).days, len(one)) for one in periods_covering(mondays)]
    assert periods == [(63, 7), (28, 7), (0, 21)]
