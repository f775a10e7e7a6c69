"""Alerts about budgets, cascades, failing syncs and waiting signs."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db.models import Min
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.timesince import timesince

from core.accounts.actors import SIGNBOOK
from core.alerts.models import AlertMessage, Channel
from core.alerts.watching import Event
from core.repos.models import Repository
from core.text.wording import at_least, count, dollars
from dashboard.budgets.usage import THRESHOLDS, BudgetUsage, budget_usages
from dashboard.rollups.periods import DAY, Period, monday_of
from learnings.agents.guards.counts import guard_cascades
from learnings.recorder.models import Cascade
from learnings.recorder.queries import cascades_in
from learnings.signs.guards.models import Hit
from learnings.signs.models import Sign

SIGNS_NAMED = 3


def budgets_reached(channel: Channel) -> Iterator[Event]:
    """The amount is part of the event's key, so a budget that is changed can alert again."""
    month = Period.month_of(timezone.localdate())
    repositories = list(channel.scope.values_list("pk", flat=True))
    by = SIGNBOOK if channel.all_repositories else None
    for usage in budget_usages(repositories, month, overall=channel.all_repositories, by=by):
        budget = usage.budget
        if usage.threshold:
            keys = [f"{budget.pk} {budget.monthly_usd} {month.since} {percent}" for percent in THRESHOLDS]
            place = THRESHOLDS.index(usage.threshold)
            message = partial(_budget_message, usage)
            yield Event(keys[place], message, outdates=keys[:place], outdated_by=keys[place + 1 :])


def open_cascades(channel: Channel) -> Iterator[Event]:
    for cascade in cascades_in(channel.scope).filter(cleared_at=None, opened_at__gte=timezone.now() - DAY):
        yield Event(str(cascade.pk), partial(_cascade_message, cascade))
    for hit in guard_cascades(channel.scope).filter(at__gte=timezone.now() - DAY):
        yield Event(f"guard {hit.pk}", partial(_guard_cascade_message, hit))


def failing_syncs(channel: Channel) -> Iterator[Event]:
    long_ago = timezone.now() - timedelta(minutes=settings.ALERT_SYNC_MINUTES)
    for repository in channel.scope.filter(failing_since__lte=long_ago):
        yield Event(f"{repository.pk} {repository.failing_since}", partial(_sync_message, repository))


def waiting_signs(channel: Channel) -> Iterator[Event]:
    """One reminder a week for each repository, however many signs wait there."""
    long_ago = timezone.now() - DAY * settings.ALERT_SIGN_DAYS
    overdue = Sign.objects.waiting().filter(created_at__lte=long_ago)
    for repository in channel.scope.filter(pk__in=overdue.values("repository")):
        yield Event(f"{repository.pk} {monday_of(timezone.localdate())}", partial(_signs_message, repository))


def _budget_message(usage: BudgetUsage) -> AlertMessage:
    budget = usage.budget
    reached = "is used up" if usage.share >= 1 else f"has reached {usage.threshold}%"
    if budget.person:
        private = "Only that person and admins can see whose it is, and its figures."
        return AlertMessage(
            f"A personal budget {reached}", [private], reverse("reports:report", args=["budgets"])
        )
    spent = at_least(usage.spent_usd, usage.lower_bounds > 0)
    lines = [
        f"{usage.month.since:%B} so far: {spent} of {dollars(budget.monthly_usd)}.",
        f"At this pace the month will end at {dollars(usage.projected_usd)}.",
    ]
    if usage.without_cost:
        lines.append(f"That leaves out {count(usage.without_cost, 'entry', 'entries')} with no known cost.")
    return AlertMessage(
        f"The budget for {budget} {reached}", lines, budget.report_url, str(budget.repository or "")
    )


def _cascade_message(cascade: Cascade) -> AlertMessage:
    lines = [
        f"The same failure came {count(cascade.records.count(), 'time')} {cascade.run_in_words}:",
        cascade.pattern.title,
    ]
    return AlertMessage(
        f"A cascade in {cascade.repository}", lines, cascade.get_absolute_url(), cascade.repository.name
    )


def _guard_cascade_message(hit: Hit) -> AlertMessage:
    sign = hit.sign
    lines = [f"In session {hit.session_key} an agent kept running into the guard of this sign:", str(sign)]
    return AlertMessage(
        f"A cascade in {sign.repository}", lines, sign.get_absolute_url(), sign.repository.name
    )


def _sync_message(repository: Repository) -> AlertMessage:
    since = timesince(repository.failing_since or timezone.now(), depth=1)
    lines = [
        f"It has been failing for {since}, so its figures and signs are out of date.",
        repository.sync_error,
    ]
    return AlertMessage(
        f"{repository} cannot be synced", lines, repository.get_absolute_url(), repository.name
    )


def _signs_message(repository: Repository) -> AlertMessage:
    waiting = Sign.objects.filter(repository=repository).waiting()
    oldest = waiting.aggregate(oldest=Min("created_at", default=timezone.now()))["oldest"]
    lines = [f"The oldest has waited {timesince(oldest, depth=1)}. The best evidenced:"]
    lines += [f"• {sign}" for sign in waiting.best_evidenced_first()[:SIGNS_NAMED]]
    path = f"{reverse('review')}?{urlencode({'repo': repository.name})}"
    return AlertMessage(
        f"{count(waiting.count(), 'sign')} to review in {repository}", lines, path, repository.name
    )
