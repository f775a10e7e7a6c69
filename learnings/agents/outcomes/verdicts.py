"""Compares the sessions before a sign with those since. Each session is True if it had the failure.

A plain comparison credits useless signs, for three reasons that the rules here answer: a sign is written
just after a bad run, failures come in streaks, and whoever keeps looking will some day see a dip.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from math import comb

LEFT_OUT_BEFORE = 10
MOST_IN_BASELINE, FEWEST_IN_BASELINE, FEWEST_AFFECTED = 100, 20, 3
SAMPLE, SAMPLE_IF_RARE, RARE = 50, 100, Fraction(1, 5)
BLOCK = 10
SIGNIFICANCE = Fraction(1, 20)


class OutcomeState(StrEnum):
    COLLECTING = "collecting"
    NO_BASELINE = "no baseline"
    LESS_OFTEN = "seen less often"
    NO_CHANGE = "no clear change"
    NEVER_LOADED = "never loaded"
    NOT_MEASURABLE = "not measurable"


@dataclass(frozen=True)
class Verdict:
    state: OutcomeState
    before: Sequence[bool]
    since: Sequence[bool]
    needed: int
    """How many sessions since the sign it takes to judge."""


def judge(until_written: Sequence[bool], since_applied: Sequence[bool]) -> Verdict:
    """Both are in order of time. Sessions past the sample never change the verdict: it is given once."""
    before = until_written[:-LEFT_OUT_BEFORE][-MOST_IN_BASELINE:]
    if len(before) < FEWEST_IN_BASELINE or sum(before) < FEWEST_AFFECTED:
        return Verdict(OutcomeState.NO_BASELINE, before, since_applied[:SAMPLE_IF_RARE], SAMPLE_IF_RARE)
    needed = SAMPLE_IF_RARE if Fraction(sum(before), len(before)) < RARE else SAMPLE
    since = since_applied[:needed]
    if len(since) < needed:
        return Verdict(OutcomeState.COLLECTING, before, since, needed)
    state = (
        OutcomeState.LESS_OFTEN if chance_of_drop(before, since) <= SIGNIFICANCE else OutcomeState.NO_CHANGE
    )
    return Verdict(state, before, since, needed)


def drop_survives(verdict: Verdict, unplaced: int) -> bool:
    """Whether the drop would stand even if each failure of unknown session had hit a clean one."""
    clean = [position for position, affected in enumerate(verdict.since) if not affected]
    hits = min(unplaced, len(clean))
    hit = {clean[n * len(clean) // hits] for n in range(hits)}  # Spread evenly, so as to make no streak.
    worst = [affected or position in hit for position, affected in enumerate(verdict.since)]
    return chance_of_drop(verdict.before, worst) <= SIGNIFICANCE


def chance_of_drop(before: Sequence[bool], since: Sequence[bool]) -> Fraction:
    """The chance of so large a drop by luck alone. Counts are scaled down where failures come in streaks."""
    factor = streakiness(before, since)
    counts = (sum(before), len(before) - sum(before), sum(since), len(since) - sum(since))
    return fisher_exact(*(round(count / factor) for count in counts))


def streakiness(*periods: Sequence[bool]) -> float:
    """How much more the blocks of ten sessions vary than chance would have it: 1 or above."""
    spread, freedom = 0.0, 0
    for period in periods:
        rate = sum(period) / len(period)
        if 0 < rate < 1:
            hits = [sum(period[start : start + BLOCK]) for start in range(0, len(period) - BLOCK + 1, BLOCK)]
            spread += sum((hit - BLOCK * rate) ** 2 for hit in hits) / (BLOCK * rate * (1 - rate))
            freedom += len(hits) - 1
    return max(1.0, spread / freedom) if freedom else 1.0


def fisher_exact(hit_before: int, clean_before: int, hit_since: int, clean_since: int) -> Fraction:
    """One-sided: the chance that this few of all the affected sessions fall into the later period."""
    hit, clean, since = hit_before + hit_since, clean_before + clean_since, hit_since + clean_since
    ways = sum(comb(hit, few) * comb(clean, since - few) for few in range(hit_since + 1))
    return Fraction(ways, comb(hit + clean, since))
