"""The weekly digest: last week's reports in a few lines."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.utils import timezone

from core.alerts.models import AlertMessage, Channel
from core.alerts.watching import Event
from core.text.wording import count, dollars
from dashboard.reports.base import Figure, Report, Unit, short_day
from dashboard.reports.filters import Filters, Scope
from dashboard.reports.pages.attention import AttentionReport
from dashboard.reports.pages.budgets import BudgetsReport
from dashboard.reports.pages.delivery import DeliveryReport
from dashboard.reports.pages.learning import LearningReport
from dashboard.reports.pages.spend import SpendReport
from dashboard.rollups.periods import WEEK, Period
from dashboard.rollups.services import is_added_up

MOST_NAMED = 3


def weekly_digest(channel: Channel) -> Iterator[Event]:
    """Due on Monday morning. A server that was off then sends it when it starts."""
    week = Period.week_of((timezone.localtime() - timedelta(hours=settings.DIGEST_HOUR)).date() - WEEK)
    if channel.scope.exists() and is_added_up(channel.scope, week.until):
        yield Event(str(week.since), partial(digest, channel, week))


def digest(channel: Channel, week: Period) -> AlertMessage:
    scope = Scope(channel.scope, Filters(since=week.since, until=week.until))
    lines = [
        *_spend(SpendReport(scope)),
        _figures(DeliveryReport(scope), "merged", "merge_rate", "median_seconds_to_merge"),
        _attention(AttentionReport(scope)),
        *_learning(LearningReport(scope)),
        *_budgets(BudgetsReport(Scope(channel.scope, Filters(), sees_all=channel.all_repositories))),
    ]
    title = f"Your agents' week, {short_day(week.since)} to {short_day(week.until)}"
    return AlertMessage(title, lines, scope.link(SpendReport.name))


def _spend(report: SpendReport) -> Iterator[str]:
    yield _figures(report, "cost_usd") or "No spend was reported."
    yield _figures(report, "operations_usd", "sessions_usd", "abandoned_usd", "median_merge_usd", brief=True)
    costliest = [row for row in report.table("by_repository").rows[:MOST_NAMED] if row["cost_usd"]]
    if len(costliest) > 1:
        yield (
            "Most went to "
            + ", ".join(f"{row['name']} ({dollars(row['cost_usd'])})" for row in costliest)
            + "."
        )


def _attention(report: AttentionReport) -> str:
    problems = [f"{figure.title.lower()} ({figure.text})" for figure in report.figures() if figure.value]
    return f"Needs attention: {', '.join(problems)}." if problems else "Nothing needs attention."


def _learning(report: LearningReport) -> Iterator[str]:
    yield _figures(report, "waiting", "longest_wait_seconds", "approval_rate")
    for row in report.table("patterns").rows[:MOST_NAMED]:
        yield f"Hit {count(row['sessions'], 'session')} in {row['repository']}: {row['name']}"


def _budgets(report: BudgetsReport) -> Iterator[str]:
    for row in report.table("budgets").rows:
        amount = dollars(row["monthly_usd"])
        used = amount if row["share"] is None else f"{Unit.SHARE.show(row['share'])} of {amount}"
        yield f"Budget for {row['name']} in {report.period.since:%B}: {used}, {row['state']}."


def _figures(report: Report, *keys: str, brief: bool = False) -> str:
    chosen = [
        one for one in report.figures() if one.key in keys and (one.value is not None or one.without_cost)
    ]
    return " ".join(f"{one.title}: {one.text}{'' if brief else _remarks(one)}." for one in chosen)


def _remarks(figure: Figure) -> str:
    unknown = f"{figure.without_cost:,} with no known cost" if figure.without_cost else ""
    remarks = "; ".join(filter(None, [figure.change, unknown]))
    return remarks and f" ({remarks})"
