import random
import statistics

import pytest

from dashboard.rollups.samples import Sample

SHAPES = {
    "spread": lambda dice, run: dice.randrange(10**12),
    "ties": lambda dice, run: dice.choice([1, 1, 1, 2, 3]),
    "apart": lambda dice, run: run * 1000 + dice.randrange(1000),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("runs", "longest"), [(1, 2), (3, 5), (400, 150), (5000, 4), (2, 20_000)])
def test_ranks_equal_those_of_one_sorted_list(shape, runs, longest):
    dice = random.Random(runs)
    lists = [sorted(SHAPES[shape](dice, run) for _ in range(dice.randint(1, longest))) for run in range(runs)]
    sample, values = Sample([*lists, []]), sorted(value for run in lists for value in run)
    assert sample.median == statistics.median(values)
    assert sample.percentile_90 == values[-(-len(values) * 9 // 10) - 1]
    assert sample.largest(10) == values[::-1][:10]
    assert sample.at_most(1) == sum(value <= 1 for value in values)
    for place in dice.choices(range(len(values)), k=5):
        assert sample.ranked(place) == values[place]


def test_ranks_are_exact_where_values_lie_in_distant_clusters():
    runs = [[n, 10**6 + n, 10**9 + n] for n in range(1499)]
    assert Sample(runs).median == 10**6 + 749


def test_no_values_have_no_median():
    assert Sample().median is None
    assert Sample([[]]).percentile_90 is None
    assert Sample().largest(10) == []
