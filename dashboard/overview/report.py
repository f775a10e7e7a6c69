"""The overview as a report, so that the page, the API, the command and the digest have the same figures."""

from bisect import bisect_right
from collections import Counter
from dataclasses import asdict, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.db.models import Count
from django.urls import reverse

from core.accounts.actors import SIGNBOOK
from core.pages.charts import Chart, Series
from core.repos.models import RepositoryQuerySet
from core.text.wording import count
from dashboard.contents import contents_for
from dashboard.overview import periods
from dashboard.overview.worth_doing import Item, sessions_link, worth_doing
from dashboard.reports.base import MOST_DAYS, Column, Figure, Report, Table, Unit, short_day
from dashboard.reports.filters import OVERVIEW
from dashboard.reports.pages.spend import SpendReport
from dashboard.rollups.facts import Row
from dashboard.rollups.hits import dearest_patterns, sessions_by_pattern
from dashboard.rollups.periods import Period
from dashboard.rollups.sums import SPEND
from learnings.agents.explain.sessions import why
from learnings.agents.guards.counts import open_suggestions
from learnings.agents.models import Session
from learnings.recorder.models import Pattern
from learnings.recorder.patterns.search import with_counts, within
from learnings.signs.guards.models import Guard, Hit, HitKind
from learnings.signs.models import Sign, Status

MOST_PATTERNS = 5
MOST_SESSIONS = 3


def _columns(title: str, *others: Column) -> list[Column]:
    name = Column("name", title, link=lambda row: row["url"])
    return [name, Column("repository", "Repository"), *others, Column("url", "url", on_page=False)]


class OverviewReport(Report):
    name, title = OVERVIEW, "Overview"
    needs = ()  # It has an entry in the sidebar, and no tab.

    @classmethod
    def usual_dates(cls, repositories: RepositoryQuerySet) -> dict[str, Any]:
        return periods.usual_dates(repositories)

    def figures(self) -> list[Figure]:
        return [self.spend.total_figure(), self._waiting(), self._guards()]

    def charts(self) -> dict[str, Chart]:
        """A week or a month stands among those around it. A longer period is cut up."""
        if len(self.period) > MOST_DAYS:
            return self.spend.charts()
        steps = periods.around(self.period)
        starts, costs = [step.since for step in steps], [Decimal(0)] * len(steps)
        whole = self.selection.during(Period(steps[0].since, steps[-1].until))
        for row in SPEND.by(whole, ["day"], "cost_usd", daily=True):
            costs[bisect_right(starts, row["day"]) - 1] += row["cost_usd"] or 0
        kind = "by month" if self.period.is_month else f"per {count(len(self.period), 'day')}"
        series = [
            Series(
                name,
                [
                    cost if (step == self.period) == is_shown else None
                    for step, cost in zip(steps, costs, strict=True)
                ],
                tone,
            )
            for name, is_shown, tone in (("This period", True, "good"), ("Others", False, "muted"))
        ]
        labels = [f"{day:%b %Y}" if self.period.is_month else short_day(day) for day in starts]
        links = [self.link_to(step) for step in steps]
        return {"over_time": Chart(f"Spend {kind}", labels, series, unit="$", links=links)}

    def summaries(self) -> dict[str, Table]:
        worth = [
            Column("title", "What", link=lambda row: row["url"]),
            Column("repository", "Repository"),
            Column("amount_usd", "Amount", Unit.DOLLARS),
            Column("evidence", "Evidence"),
            *(Column(key, key, on_page=False) for key in ("kind", "amount_is", "action", "url")),
        ]
        patterns = _columns(
            "Pattern",
            Column("failures", "Failures", Unit.COUNT),
            Column("seconds", "Time", Unit.SECONDS),
            Column("cost_usd", "Cost", Unit.DOLLARS),
        )
        sessions = _columns(
            "Session",
            Column("cost_usd", "Cost", Unit.DOLLARS),
            Column("why", "Why"),
            Column("lower_bound", "lower_bound", on_page=False),
        )
        return {
            "worth_doing": Table("Worth doing", worth, lambda: list(map(asdict, self.worth_doing))),
            "patterns": Table("Mistakes that cost most", patterns, self._patterns),
            "sessions": Table("The dearest sessions", sessions, self._dearest_sessions),
        }

    def beside_tables(self) -> dict[str, Any]:
        return {"worth_doing": list(map(asdict, self.worth_doing))}

    def link_to(self, period: Period) -> str:
        return self.scope.link(self.name, **periods.as_filters(period))

    @cached_property
    def contents(self) -> set[str]:
        return contents_for(self.scope.by or SIGNBOOK)

    @cached_property
    def spend(self) -> SpendReport:
        return SpendReport(self.scope)

    @cached_property
    def worth_doing(self) -> list[Item]:
        return worth_doing(self.scope, self.contents)

    @property
    def patterns_link(self) -> str:
        days = {"since": self.period.since, "until": self.period.until}
        return reverse("recorder:patterns", query=days | self.scope.repo_query | {"order": "cost"})

    @property
    def sessions_link(self) -> str:
        return sessions_link(self.scope)

    def _waiting(self) -> Figure:
        signs = Sign.objects.filter(repository__in=self.scope.names)
        applied = signs.filter(status=Status.APPLIED).count() if "applied signs" in self.contents else 0
        queue, note = (
            reverse("review", query=self.scope.repo_query),
            f"{applied:,} applied" if applied else "",
        )
        return Figure("waiting", "Signs waiting", signs.waiting().count(), Unit.COUNT, queue, note)

    def _guards(self) -> Figure:
        figure = Figure(
            "guards", "Guards at work", 0, Unit.COUNT, reverse("agents:guards", query=self.scope.repo_query)
        )
        if "guards" not in self.contents:
            return figure
        of_signs = {"sign__repository__in": self.scope.names}
        hits = Hit.objects.filter(**of_signs, at__range=self.period.moments)
        sizes = Counter(dict(hits.values_list("kind").annotate(Count("pk"))))
        in_force = len(Guard.objects.filter(**of_signs).in_force())
        if not (in_force or sizes):
            suggested = open_suggestions(self.scope.names).count()
            return replace(figure, note=f"{suggested:,} suggested" if suggested else "")
        stops, reminders = count(sizes[HitKind.STOPPED], "stop"), count(sizes[HitKind.REMINDED], "reminder")
        return replace(figure, value=in_force, note=f"{stops} and {reminders}")

    def _patterns(self) -> list[Row]:
        """The dearest in the period. If no session tells what they cost, those that hit most sessions."""
        if "failures" not in self.contents or self.scope.filters.person:  # They would read as this person's.
            return []
        rows: list[Row] = [
            {
                "pattern": one.pattern,
                "cost_usd": one.cost_usd,
                "seconds": one.seconds or None,
                "failures": one.failures,
            }
            for one in dearest_patterns(self.selection, MOST_PATTERNS)
        ]
        if not rows:
            commonest = [
                pk
                for pk, _ in sessions_by_pattern(self.selection).filter(pattern__muted=False)[:MOST_PATTERNS]
            ]
            counted = with_counts(
                Pattern.objects.filter(pk__in=commonest), within(self.period.since, self.period.until)
            )
            rows = [
                {"pattern": pattern, "cost_usd": None, "seconds": None, "failures": pattern.failures}
                for pattern in counted.order_by("-failures", "pk")
            ]
        return [row | self._named(row["pattern"]) for row in rows]

    def _dearest_sessions(self) -> list[Row]:
        if "sessions" not in self.contents or self.scope.filters.person:
            return []
        sessions = Session.objects.filter(
            repository__in=self.scope.names, started_at__range=self.period.moments, cost_usd__gt=0
        )
        # Keys first, so that the database sorts an index rather than whole rows.
        keys = sessions.order_by("-cost_usd", "pk").values("pk")[:MOST_SESSIONS]
        dearest = Session.objects.filter(pk__in=keys).order_by("-cost_usd", "pk")
        return [
            self._named(one) | {"cost_usd": one.cost_usd, "lower_bound": one.lower_bound, "why": why(one)}
            for one in dearest
        ]

    def _named(self, row: Pattern | Session) -> Row:
        return {
            "name": str(row),
            "repository": self.scope.names[row.repository_id],
            "url": row.get_absolute_url(),
        }
