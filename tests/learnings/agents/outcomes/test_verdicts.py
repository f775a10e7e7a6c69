import random
from fractions import Fraction

import pytest

from learnings.agents.outcomes.verdicts import OutcomeState, fisher_exact, judge, streakiness

RUNS = 1000


def every(nth, length):
    return [not number % nth for number in range(length)]


def sessions(chance, rate, streak):
    """Without end. With probability `streak` a session goes as the one before it did."""
    affected = chance.random() < rate
    while True:
        if chance.random() >= streak:
            affected = chance.random() < rate
        yield affected


def share_claimed(rate, *, rate_since=None, streak=0.0):
    """As in life, the sign is written right after a bad run: two failures in five sessions."""
    chance, claims = random.Random(f"{rate} {rate_since} {streak}"), 0
    for _ in range(RUNS):
        stream = sessions(chance, rate, streak)
        before = [next(stream) for _ in range(110)]
        while not (before[-1] and sum(before[-5:]) >= 2):
            before.append(next(stream))
        if rate_since is not None:
            stream = sessions(chance, rate_since, streak)
        claims += judge(before, [next(stream) for _ in range(100)]).state == OutcomeState.LESS_OFTEN
    return claims / RUNS


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5])
@pytest.mark.parametrize("streak", [0, 0.5, 0.8], ids=["steady", "streaky", "very-streaky"])
def test_a_useless_sign_is_seldom_credited(rate, streak):
    assert share_claimed(rate, streak=streak) <= 0.07


def test_a_drop_from_30_to_6_percent_is_found():
    assert share_claimed(0.3, rate_since=0.06) >= 0.9


def test_fishers_test_gives_the_tea_tasting_figures():
    assert (fisher_exact(4, 0, 0, 4), fisher_exact(3, 1, 1, 3)) == (Fraction(1, 70), Fraction(17, 70))


def test_one_long_streak_says_less_than_as_many_scattered_failures():
    streak, scattered, since = [True] * 20 + [False] * 90, every(5, 110), [False] * 50
    assert (streakiness(scattered[:100], since), round(streakiness(streak[:100], since), 1)) == (1, 11.1)
    assert (judge(scattered, since).state, judge(streak, since).state) == (
        OutcomeState.LESS_OFTEN,
        OutcomeState.NO_CHANGE,
    )


@pytest.mark.parametrize(
    ("before", "since", "state"),
    [
        (every(2, 29), 50, OutcomeState.NO_BASELINE),
        (every(2, 30), 50, OutcomeState.LESS_OFTEN),
        (every(50, 100) + [True] * 10, 100, OutcomeState.NO_BASELINE),
        (every(2, 110), 49, OutcomeState.COLLECTING),
        (every(6, 110), 99, OutcomeState.COLLECTING),
        (every(6, 110), 100, OutcomeState.LESS_OFTEN),
    ],
)
def test_it_waits_for_enough_sessions(before, since, state):
    assert judge(before, [False] * since).state == state


def test_it_judges_once():
    verdict = judge(every(3, 500), every(3, 50) + [False] * 500)
    assert (verdict.state, len(verdict.before), len(verdict.since)) == (OutcomeState.NO_CHANGE, 100, 50)
