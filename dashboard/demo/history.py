"""Half a year of review decisions, and budgets. It comes last, and leaves the rollups up to date."""

import random
from collections.abc import Mapping
from datetime import datetime, timedelta
from decimal import ROUND_UP, Decimal

from django.utils import timezone

from core.accounts.actors import SIGNBOOK
from core.repos.models import Repository
from core.repos.publish.services import publish_now
from dashboard.budgets.services import set_budget
from dashboard.demo.people import TEAMS
from dashboard.demo.repositories import BILLING, PLATFORM, STOREFRONT
from dashboard.demo.signs import REVIEWER
from dashboard.reports.filters import Filters, Scope
from dashboard.reports.pages.budgets import BudgetsReport
from dashboard.rollups.services import refresh_now
from learnings.recorder.models import Pattern
from learnings.signs.models import Sign
from learnings.signs.patterns import sign_from_pattern
from learnings.signs.review import decisions
from learnings.signs.review.adding import add_sign

DAYS = 175
# Confidence, title, problem, solution, and why it was rejected if it was.
PAST_SIGNS = {
    STOREFRONT: [
        (
            "high",
            "Import from @/, not by relative path",
            "Moved files broke `../..` imports.",
            "Use the `@/` alias.",
            "",
        ),
        (
            "low",
            "Delete node_modules when a build fails",
            "A build failed.",
            "Install again.",
            "Slow, and rarely the cause",
        ),
        (
            "medium",
            "Add copy to en.json first",
            "Pages showed raw message keys.",
            "Add the key, then use it.",
            "",
        ),
        (
            "medium",
            "Update snapshots when they differ",
            "Snapshots failed.",
            "Pass `-u`.",
            "Would hide regressions",
        ),
        (
            "low",
            "Give images a width and a height",
            "The layout shift check failed.",
            "Set both on `<Image>`.",
            "",
        ),
        (
            "high",
            "Read feature flags on the server",
            "Flags flickered on load.",
            "Use `getFlags()` in loaders.",
            "",
        ),
    ],
    BILLING: [
        ("high", "Store times in UTC", "Naive datetimes broke comparisons.", "Use `timezone.now()`.", ""),
        (
            "medium",
            "Lock the invoice before numbering",
            "Two invoices got one number.",
            "Use `select_for_update`.",
            "",
        ),
        (
            "low",
            "Skip the slow tests",
            "The suite took long.",
            "Pass `-m 'not slow'`.",
            "CI runs them anyway",
        ),
        (
            "high",
            "Build test data with the factories",
            "Hand-made rows lacked a tax rate.",
            "Use `tests/factories`.",
            "",
        ),
        (
            "medium",
            "Send an idempotency key with refunds",
            "A retry refunded twice.",
            "Pass the refund's id.",
            "",
        ),
        (
            "high",
            "Pin SQLAlchemy below 2",
            "An upgrade broke queries.",
            "Keep 1.4.",
            "We have moved to 2 since",
        ),
    ],
    PLATFORM: [
        ("medium", "Format Terraform before committing", "CI rejected the layout.", "Run `just fmt`.", ""),
        (
            "low",
            "Force-unlock the state",
            "The state was locked.",
            "Unlock it.",
            "Somebody else may be applying",
        ),
        (
            "high",
            "Pass the context to every call",
            "Deploys ignored Ctrl-C.",
            "Never use `context.TODO()`.",
            "",
        ),
        (
            "medium",
            "Raise the test timeout",
            "A test timed out.",
            "Pass `-timeout 20m`.",
            "The test was hanging",
        ),
    ],
}
# Each subject's budget, as a multiple of where its month is heading.
BUDGETS = {
    ("", ""): "1.3",
    (STOREFRONT, ""): "0.9",
    (BILLING, ""): "1.5",
    (PLATFORM, "structured-logging"): "1.2",
}


def activity(repositories: Mapping[str, Repository]) -> None:
    chance, now = random.Random(7), timezone.now()
    for name, repository in repositories.items():
        for waiting in repository.signs.waiting():
            first_seen = now - timedelta(days=min(chance.lognormvariate(1.5, 1.4), 60))
            Sign.objects.filter(pk=waiting.pk).update(created_at=first_seen)
        decided = _past_decisions(repository, chance) | _signs_for_what_stopped(repository)
        publish_now(repositories[name], by=REVIEWER)
        for sign, moment in decided.items():
            _backdate(sign, moment)
    refresh_now(Repository.objects.all())
    for (repo, project), multiple in BUDGETS.items():
        _set_budget(Decimal(multiple), repo=repo, project=project)
    _set_budget(Decimal("1.4"), team=TEAMS[STOREFRONT])


def _past_decisions(repository: Repository, chance: random.Random) -> dict[Sign, datetime]:
    decided, past = {}, PAST_SIGNS[repository.name]
    for place, (confidence, title, problem, solution, objection) in enumerate(past):
        sign = add_sign(
            repository, by=SIGNBOOK, title=title, problem=problem, solution=solution, confidence=confidence
        )
        if objection:
            decisions.reject(sign, by=REVIEWER, reason=objection)
        else:
            decisions.approve(sign, by=REVIEWER)
        decided[sign] = timezone.now() - timedelta(
            days=DAYS * (1 - (place + chance.random()) / len(past)) + 1
        )
    return decided


def _signs_for_what_stopped(repository: Repository) -> dict[Sign, datetime]:
    """A failure that has not come for weeks stopped because of a sign."""
    stopped = Pattern.objects.filter(
        repository=repository,
        signs=None,
        occurrences__gte=5,
        last_seen__lt=timezone.now() - timedelta(days=18),
    )
    decided = {}
    for pattern in stopped.exclude(last_fixed=None):
        sign = sign_from_pattern(pattern, by=REVIEWER)
        decisions.approve(sign, by=REVIEWER)
        decided[sign] = pattern.last_seen
    return decided


def _backdate(sign: Sign, decided: datetime) -> None:
    row = Sign.objects.filter(pk=sign.pk)
    row.update(created_at=decided - timedelta(days=2), decided_at=decided)
    row.exclude(applied_at=None).update(applied_at=decided + timedelta(hours=1))
    sign.decisions.update(at=decided)


def _set_budget(multiple: Decimal, **subject: str) -> None:
    report = BudgetsReport(Scope(Repository.objects.all(), Filters(**subject)))
    heading_for = next(figure.value for figure in report.figures() if figure.key == "projected_usd") or 10
    set_budget((heading_for * multiple).quantize(Decimal(1), ROUND_UP), **subject, by=SIGNBOOK)
