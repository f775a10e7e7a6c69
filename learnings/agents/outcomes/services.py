"""Keeps an Outcome for each applied sign that has a pattern. Pages only read these rows."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from core.jobs.kinds import Progress, job_kind
from core.jobs.queueing import enqueue_unless_busy
from core.repos.models import Repository
from learnings.agents.models import Outcome
from learnings.agents.outcomes.timeline import Point, Timeline, count_by_period
from learnings.agents.outcomes.verdicts import OutcomeState, Verdict, drop_survives, judge
from learnings.recorder.models import Pattern
from learnings.signs.models import Sign, Status

JOB_KEY = "outcomes"
MEASURED_EVERY = timedelta(hours=1)
SOON = timedelta(minutes=1)
STILL_RUNNING = timedelta(hours=1)
"""A session younger than this may yet meet the failure, and would count as clean too early."""
FEWEST_WITHOUT_SIGN = 10


def measurable() -> QuerySet[Sign]:
    links = Sign.patterns.through.objects.values("sign")
    return Sign.objects.filter(status=Status.APPLIED, pk__in=links)


def measure(sign: Sign) -> Outcome:
    outcome = Outcome.objects.filter(sign=sign).first() or Outcome(sign=sign)
    _pin_patterns(outcome, set(sign.patterns.values_list("pk", flat=True)))
    applied_at = outcome.applied_at = sign.applied_at or sign.created_at
    written_at = min(sign.created_at, applied_at)
    timeline = Timeline(sign, _as_merged(outcome.patterns))
    earlier = timeline.until(written_at)
    # Without the day on which it was applied, any earlier session may have had the sign.
    before = [point.affected for point in earlier] if sign.applied_at else []
    later = timeline.since(applied_at, judge(before, []).needed)
    since = [point for point in later if point.had_sign is not False]
    verdict = judge(before, [point.affected for point in since])

    unplaced_since = timeline.unplaced.filter(created_at__gte=applied_at)
    out_of_reach = timeline.out_of_reach.filter(started_at__gte=applied_at)
    if len(since) == verdict.needed:  # What happens after the sample changes nothing.
        out_of_reach = out_of_reach.filter(started_at__lte=later[-1].started_at)
        unplaced_since = unplaced_since.filter(created_at__lte=later[-1].started_at + STILL_RUNNING)
    outcome.unplaced_before = timeline.unplaced.filter(created_at__lt=applied_at).count()
    outcome.unplaced_since = unplaced_since.count()
    outcome.state = _state(verdict, later)
    if _is_undermined(outcome, verdict):
        outcome.state = OutcomeState.NOT_MEASURABLE
    outcome.before, outcome.before_affected = len(verdict.before), sum(verdict.before)
    outcome.since, outcome.since_affected = len(verdict.since), sum(verdict.since)
    outcome.needed, outcome.left_out = verdict.needed, len(later) - len(since) + out_of_reach.count()
    around = earlier + timeline.between(written_at, applied_at) + later
    outcome.days_per_bar, outcome.bars = count_by_period(around, applied_at)
    outcome.measured_at = timezone.now()
    outcome.due_at = outcome.measured_at + MEASURED_EVERY
    outcome.save()
    return outcome


def measure_all(repositories: QuerySet[Repository]) -> None:
    for sign in measurable().filter(repository__in=repositories).select_related("repository"):
        measure(sign)


def measure_soon(repository: Repository) -> None:
    """For when sessions have arrived. A minute's wait gathers many uploads into one measurement."""
    soon = timezone.now() + SOON
    Outcome.objects.filter(sign__repository=repository, due_at__gt=soon).update(due_at=soon)


@job_kind("measure outcomes")
def measure_due(progress: Progress) -> None:
    for sign in _due().select_related("repository"):
        measure(sign)


def schedule_measuring() -> None:
    if _due().exists():
        enqueue_unless_busy(measure_due, key=JOB_KEY, rest=MEASURED_EVERY)


def _due() -> QuerySet[Sign]:
    now = timezone.now()
    set_by_a_wrong_clock = Q(outcome__due_at__gt=now + 2 * MEASURED_EVERY)
    return measurable().filter(Q(outcome=None) | Q(outcome__due_at__lte=now) | set_by_a_wrong_clock)


def _pin_patterns(outcome: Outcome, linked: set[int]) -> None:
    """Keeps the patterns first linked, until none of them is. Picking them later could prove anything."""
    if not linked & _as_merged(outcome.patterns):
        outcome.patterns = sorted(linked)


def _as_merged(patterns: Collection[int]) -> set[int]:
    return set(Pattern.objects.filter(pk__in=patterns).values_list(Coalesce("merged_into", "pk"), flat=True))


def _is_undermined(outcome: Outcome, verdict: Verdict) -> bool:
    """Whether the failures of unknown session could account for the outcome's state."""
    if outcome.state == OutcomeState.NO_BASELINE:
        return outcome.unplaced_before + outcome.unplaced_since > sum(verdict.before) + sum(verdict.since)
    return outcome.state == OutcomeState.LESS_OFTEN and not drop_survives(verdict, outcome.unplaced_since)


def _state(verdict: Verdict, later: list[Point]) -> OutcomeState:
    known = [point.had_sign for point in later if point.had_sign is not None]
    if len(known) >= FEWEST_WITHOUT_SIGN and not any(known):
        return OutcomeState.NEVER_LOADED
    is_judged = verdict.state in (OutcomeState.LESS_OFTEN, OutcomeState.NO_CHANGE)
    if is_judged and later[-1].started_at > timezone.now() - STILL_RUNNING:
        return OutcomeState.COLLECTING
    return verdict.state
