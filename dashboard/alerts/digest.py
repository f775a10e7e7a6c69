"""The weekly digest: last week's reports in a few lines."""

from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.utils import timezone

from claudestep.models import Project
from core.accounts.actors import Actor, require_admin
from core.alerts.models import LONGEST_LINE, Alert, AlertMessage, Channel, Topic
from core.alerts.sending import send_now
from core.alerts.watching import Event
from core.text.wording import count, dollars, marked_low, shortened
from dashboard.overview import periods
from dashboard.overview.report import OverviewReport
from dashboard.reports.base import Figure, Report, Unit, days_in_words
from dashboard.reports.filters import OVERVIEW, Filters, Scope
from dashboard.reports.pages.attention import AttentionReport
from dashboard.reports.pages.budgets import BudgetsReport
from dashboard.reports.pages.changes import ChangesReport
from dashboard.reports.pages.delivery import DeliveryReport
from dashboard.reports.pages.learning import LearningReport
from dashboard.reports.pages.spend import SpendReport
from dashboard.rollups.periods import WEEK, Period
from dashboard.rollups.services import is_added_up
from dashboard.rollups.sums import SPEND
from learnings.agents.sessions.people import CI, NOBODY, is_stand_in

MOST_NAMED = 3
MOST_TEAMS = 8


def weekly_digest(channel: Channel) -> Iterator[Event]:
    """Due on Monday morning. A server that was off then sends it when it starts."""
    week = Period.week_of((timezone.localtime() - timedelta(hours=settings.DIGEST_HOUR)).date() - WEEK)
    if channel.scope.exists() and is_added_up(channel.scope, week.until):
        yield Event(str(week.since), partial(digest, channel, week))


def send_digest(channel: Channel, dates: Filters, *, by: Actor) -> Alert:
    """Sends it now. Monday's still comes."""
    require_admin(by)
    period = dates.or_dates(lambda: periods.usual_dates(channel.scope)).period
    return send_now(channel, Topic.DIGEST, digest(channel, period), action="digest sent", by=by)


def digest(channel: Channel, period: Period) -> AlertMessage:
    filters = Filters.read(periods.as_filters(period))
    scope = Scope(channel.scope, filters, sees_all=channel.all_repositories)
    lines = [
        *_spend(SpendReport(scope)),
        *_worth_doing(scope),
        *_merges(scope),
        _attention(AttentionReport(scope)),
        *_learning(LearningReport(scope)),
        *_budgets(BudgetsReport(Scope(channel.scope, Filters(), sees_all=channel.all_repositories))),
    ]
    whose = "Your agents' week" if len(period) == WEEK.days else "Your agents"
    return AlertMessage(f"{whose}, {days_in_words(period)}", lines, scope.link(OVERVIEW))


def _worth_doing(scope: Scope) -> Iterator[str]:
    for place, item in enumerate(OverviewReport(scope).worth_doing, 1):
        if place == 1:
            yield "Worth doing:"
        where = f" in {item.repository}" if item.repository else ""
        amount = "" if item.amount_usd is None else f": {dollars(item.amount_usd)} {item.amount_is}"
        link = settings.PUBLIC_URL and f" {settings.PUBLIC_URL}{item.url}"
        text = f"{place}. {item.title}{where}{amount}. {item.evidence}"
        yield shortened(text, LONGEST_LINE - len(link)) + link


def _spend(report: SpendReport) -> Iterator[str]:
    yield _figures(report, "cost_usd") or "No spend was reported."
    parts = ("operations_usd", "sessions_usd", "abandoned_usd")
    yield _figures(report, *(() if report.is_all_sessions else parts), "median_merge_usd", brief=True)
    costliest = [row for row in report.table("by_repository").rows[:MOST_NAMED] if row["cost_usd"]]
    if len(costliest) > 1:
        yield (
            "Most went to "
            + ", ".join(f"{row['name']} ({dollars(row['cost_usd'])})" for row in costliest)
            + "."
        )
    yield from _people(report)


def _people(report: SpendReport) -> Iterator[str]:
    """Anybody may read a channel, so people are only counted."""
    for what in ("team", "agent"):
        rows = [row for row in report.table(f"by_{what}").rows if row["cost_usd"]]
        if len(rows) > 1 and not all(is_stand_in(row["name"]) for row in rows):
            names = {CI: "CI", NOBODY: "no team"}
            parts = [f"{names.get(row['name'], row['name'])} ({dollars(row['cost_usd'])})" for row in rows]
            more = f" and {len(parts) - MOST_TEAMS:,} more" if len(parts) > MOST_TEAMS else ""
            yield f"By {what}: {', '.join(parts[:MOST_TEAMS])}{more}."
    senders = [row["person"] or NOBODY for row in SPEND.by(report.selection, ["person"], "entries")]
    if (people := sum(not is_stand_in(name) for name in senders)) > 1:
        yield f"{people:,} people ran agents."
    if report.gap:
        yield str(report.gap)


def _merges(scope: Scope) -> Iterator[str]:
    """Delivery counts only projects' pull requests, so its "Merged: 0" would mislead a team that has none."""
    yield _figures(ChangesReport(scope), "median_merge_usd", "merges")
    if Project.objects.filter(repository__in=scope.names).exists():
        yield _figures(DeliveryReport(scope), "merged", "merge_rate", "median_seconds_to_merge")


def _attention(report: AttentionReport) -> str:
    problems = [f"{figure.title.lower()} ({figure.text})" for figure in report.figures() if figure.value]
    return f"Needs attention: {', '.join(problems)}." if problems else ""


def _learning(report: LearningReport) -> Iterator[str]:
    yield _figures(report, "waiting", "longest_wait_seconds", "approval_rate")
    for row in report.table("patterns").rows[:MOST_NAMED]:
        yield f"Hit {count(row['sessions'], 'session')} in {row['repository']}: {row['name']}"


def _budgets(report: BudgetsReport) -> Iterator[str]:
    for row in report.table("budgets").rows:
        amount = dollars(row["monthly_usd"])
        share = marked_low(Unit.SHARE.show(row["share"]), row["lower_bound"])
        used = amount if row["share"] is None else f"{share} of {amount}"
        yield f"Budget for {row['name']} in {report.period.since:%B}: {used}, {row['state']}."


def _figures(report: Report, *keys: str, brief: bool = False) -> str:
    chosen = [
        one for one in report.figures() if one.key in keys and (one.value is not None or one.without_cost)
    ]
    return " ".join(f"{one.title}: {_value(one)}{'' if brief else _remarks(one)}." for one in chosen)


def _value(figure: Figure) -> str:
    return marked_low(figure.text, bool(figure.lower_bounds))


def _remarks(figure: Figure) -> str:
    unknown = f"{figure.without_cost:,} with no known cost" if figure.without_cost else ""
    remarks = "; ".join(filter(None, [figure.change, unknown]))
    return remarks and f" ({remarks})"
