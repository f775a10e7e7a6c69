"""The Learning report: how quickly failures become signs."""

from collections import Counter
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django.db.models import Case, Count, Exists, F, Min, OuterRef, Q, QuerySet, Subquery, When
from django.urls import reverse
from django.utils import timezone

from core.pages.charts import Chart, Series
from core.text.wording import count
from dashboard.reports.base import Column, Figure, LazyRows, Link, Report, Table, TimeAxis, Unit, ratio
from dashboard.rollups.facts import Row
from dashboard.rollups.hits import sessions_by_pattern
from dashboard.rollups.samples import Sample
from learnings.recorder.models import Pattern
from learnings.signs.models import Confidence, Decision, Sign, SignQuerySet, Status

AGES = {
    "day": ("Under a day", 0, 1),
    "week": ("1 to 7 days", 1, 7),
    "month": ("7 to 30 days", 7, 30),
    "quarter": ("30 to 90 days", 30, 90),
    "older": ("Longer", 90, 36500),
}
DECISIONS = {"approved": [Status.APPROVED, Status.APPLIED, Status.RETIRED], "rejected": [Status.REJECTED]}
MOST_PATTERNS = 100


class LearningReport(Report):
    name, title = "learning", "Learning"
    needs = ("signs", "failures")

    def figures(self) -> list[Figure]:
        waiting, decided = sum(row["signs"] for row in self._ages), self._approvals()
        delays = Sample.of(row["seconds"] for row in self._applied)
        queue, applied = self._link("waiting"), self._link("applied")
        return [
            Figure("waiting", "Signs waiting", waiting, Unit.COUNT, queue),
            Figure(
                "median_wait_seconds",
                "Queue age",
                self._waits((waiting - 1) // 2, waiting // 2).median,
                Unit.SECONDS,
                queue,
                "median",
            ),
            Figure("longest_wait_seconds", "Longest wait", self._waits(0, 0).median, Unit.SECONDS, queue),
            Figure(
                "approval_rate",
                "Approval rate",
                decided["approval_rate"],
                Unit.SHARE,
                self._link("decided"),
                f"of {count(decided['approved'] + decided['rejected'], 'decision')}",
            ),
            Figure(
                "median_seconds_to_sign",
                "Failure to applied sign",
                delays.median,
                Unit.SECONDS,
                applied,
                f"median of {count(len(delays), 'sign')}",
            ),
        ]

    def charts(self) -> dict[str, Chart]:
        axis, steps = TimeAxis(self.scope.period), self._over_time
        return {
            "queue_age": Chart(
                "Waiting signs by age",
                [row["name"] for row in self._ages],
                [Series("Signs", [row["signs"] for row in self._ages], "info")],
                links=[self._link("waiting", **row["filters"]) for row in self._ages],
                named=True,
            ),
            "over_time": Chart(
                f"Decisions by {axis.step}",
                axis.labels,
                [
                    Series("Approved", [row["approved"] for row in steps], "good"),
                    Series("Rejected", [row["rejected"] for row in steps], "warning"),
                ],
                links=[self._link("decided", **row["filters"]) for row in steps],
            ),
        }

    def summaries(self) -> dict[str, Table]:
        decisions = [
            Column(key, key.capitalize(), Unit.COUNT, self._drill("decided", decision=key))
            for key in DECISIONS
        ]
        return {
            "queue_age": Table(
                "Queue age",
                [Column("name", "Waiting for"), Column("signs", "Signs", Unit.COUNT, self._drill("waiting"))],
                lambda: self._ages,
            ),
            "over_time": Table(
                "Decisions",
                [Column("since", "From", Unit.DAY), Column("until", "To", Unit.DAY), *decisions],
                lambda: self._over_time,
            ),
            "by_confidence": Table(
                "Approval rate by confidence",
                [
                    Column("name", "Confidence"),
                    *decisions,
                    Column("approval_rate", "Approval rate", Unit.PROGRESS),
                ],
                lambda: [self._approvals(level) for level in Confidence.values],
                total=self._approvals,
            ),
            "patterns": Table(
                "Patterns that hit most sessions",
                [
                    Column("name", "Pattern", link=_pattern_link),
                    Column("repository", "Repository"),
                    Column("sessions", "Sessions", Unit.COUNT, _pattern_link),
                    Column("occurrences", "Failures, all time", Unit.COUNT, _pattern_link),
                    Column("sign", "Sign", Unit.BADGE),
                ],
                self._patterns,
                "No session met a pattern in this period. Import transcripts, or install the hook.",
            ),
            "applied": Table(
                "From failure to applied sign",
                [
                    Column("name", "Sign", link=_sign_link),
                    Column("repository", "Repository", on_page=False),
                    Column("day", "Applied", Unit.DAY),
                    Column("seconds", "Took", Unit.SECONDS),
                ],
                lambda: self._applied,
                "No sign that is linked to a pattern was applied in this period.",
            ),
        }

    def details(self) -> dict[str, Table]:
        filters = self.scope.filters
        waiting = self._signs.waiting().filter(_aged(filters.age) if filters.age else Q())
        decided = (
            self._decided.filter(status__in=DECISIONS[filters.decision])
            if filters.decision
            else self._decided
        )
        decided = decided.filter(confidence=filters.confidence) if filters.confidence else decided
        return {
            "waiting": self._signs_table(
                "Signs waiting", "Since", waiting.annotate(at=F("created_at")).order_by("at", "pk")
            ),
            "decided": self._signs_table("Signs decided", "Decided", decided.order_by("-at", "-pk")),
        }

    @property
    def _signs(self) -> SignQuerySet:
        return Sign.objects.filter(repository__in=self.scope.names).order_by()

    @property
    def _decided(self) -> QuerySet[Any]:
        """The signs that were decided in the period. A retired one is dated by its approval."""
        approvals = Decision.objects.filter(sign=OuterRef("pk"), action=Status.APPROVED).values("at")[:1]
        at = Case(When(status=Status.RETIRED, then=Subquery(approvals)), default=F("decided_at"))
        reviewed = self._signs.exclude(decided_by="").filter(merged_into=None)
        return reviewed.annotate(at=at).filter(at__range=self.scope.period.moments)

    @cached_property
    def _decisions(self) -> Counter[tuple[date, str, str]]:
        """The number of decisions by day, confidence and verdict."""
        zone, rejected = timezone.get_default_timezone(), Status.REJECTED.value
        return Counter(
            (at.astimezone(zone).date(), confidence, "rejected" if status == rejected else "approved")
            for at, confidence, status in self._decided.values_list("at", "confidence", "status")
        )

    @cached_property
    def _over_time(self) -> list[Row]:
        axis, sizes = TimeAxis(self.scope.period), self._decisions.items()
        sums = {
            key: axis.add_up((day, size) for (day, _, made), size in sizes if made == key)
            for key in DECISIONS
        }
        days = [{"since": step.since, "until": step.until} for step in axis.steps]
        return [
            {key: sums[key][place] for key in sums} | step | {"filters": step}
            for place, step in enumerate(days)
        ]

    @cached_property
    def _ages(self) -> list[Row]:
        sizes = self._signs.waiting().aggregate(**{age: Count("pk", filter=_aged(age)) for age in AGES})
        return [
            {"name": name, "signs": sizes[age], "filters": {"age": age}} for age, (name, *_) in AGES.items()
        ]

    @cached_property
    def _applied(self) -> list[Row]:
        signs = self._signs.filter(applied_at__range=self.scope.period.moments, patterns__isnull=False)
        linked = signs.annotate(first_failure=Min("patterns__first_seen")).filter(
            first_failure__lte=F("applied_at")
        )
        found = linked.order_by("-applied_at", "pk").values_list(
            "pk", "title", "repository", "applied_at", "first_failure"
        )
        zone = timezone.get_default_timezone()
        return [
            {
                "pk": pk,
                "name": title,
                "repository": self.scope.names[owner],
                "day": timezone.localdate(applied, zone),
                "seconds": round((applied - failed).total_seconds()),
            }
            for pk, title, owner, applied, failed in found
        ]

    def _waits(self, first: int, last: int) -> Sample:
        """Returns how long the signs at these places in the queue have waited. The oldest is at 0."""
        queue = self._signs.waiting().order_by("created_at").values_list("created_at", flat=True)
        return Sample.of(
            round((timezone.now() - since).total_seconds()) for since in queue[max(first, 0) : last + 1]
        )

    def _approvals(self, confidence: str = "") -> Row:
        row: Row = dict.fromkeys(DECISIONS, 0)
        for (_, level, decision), size in self._decisions.items():
            row[decision] += size if confidence in ("", level) else 0
        rate = ratio(row["approved"], sum(row.values()))
        return row | {"name": confidence, "approval_rate": rate, "filters": {"confidence": confidence}}

    def _patterns(self) -> list[Row]:
        sessions = dict(sessions_by_pattern(self.selection)[:MOST_PATTERNS])
        signs = Sign.objects.filter(patterns=OuterRef("pk"))
        patterns = (
            Pattern.objects.only("name", "masked", "repository", "occurrences")
            .annotate(
                applied=Exists(signs.filter(status=Status.APPLIED)),
                proposed=Exists(signs.filter(status__in=[Status.PENDING, Status.APPROVED])),
            )
            .in_bulk(sessions)
        )
        return [
            {
                "pk": pattern.pk,
                "name": pattern.title,
                "repository": self.scope.names[pattern.repository_id],
                "sessions": sessions[pattern.pk],
                "occurrences": pattern.occurrences,
                "sign": "applied" if pattern.applied else "proposed" if pattern.proposed else "none",
            }
            for pattern in filter(None, map(patterns.get, sessions))
        ]

    def _signs_table(self, title: str, dated: str, signs: QuerySet[Any]) -> Table:
        def complete(row: Row) -> Row:
            return row | {
                "repository": self.scope.names[row["repository"]],
                "day": timezone.localdate(row["at"]),
            }

        columns = [
            Column("title", "Sign", link=_sign_link),
            Column("repository", "Repository"),
            Column("confidence", "Confidence"),
            Column("status", "Status", Unit.BADGE),
            Column("day", dated, Unit.DAY),
        ]
        own = ("pk", "title", "repository", "confidence", "status", "at")
        return Table(title, columns, lambda: LazyRows(signs.values(*own), complete), "None.")

    def _link(self, table: str, **changes: Any) -> str:
        return self.scope.link(self.name, table, **changes)

    def _drill(self, table: str, **narrowing: str) -> Link:
        return lambda row: self._link(table, **row["filters"], **narrowing)


def _aged(age: str) -> Q:
    _, least, most = AGES[age]
    now = timezone.now()
    return Q(created_at__gt=now - timedelta(days=most), created_at__lte=now - timedelta(days=least))


def _sign_link(row: Row) -> str:
    return Sign(pk=row["pk"]).get_absolute_url()


def _pattern_link(row: Row) -> str:
    return reverse("recorder:pattern", args=[row["pk"]])
