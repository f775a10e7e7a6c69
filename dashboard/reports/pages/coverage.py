"""The Coverage report: who reports sessions, from which machines, and who does not."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property, partial

from django.db.models import Q
from django.utils import timezone

from core.accounts.models import Token, User
from dashboard.reports.base import Column, Figure, Report, Table, Unit
from dashboard.rollups.facts import Row
from dashboard.rollups.periods import Period
from learnings.agents.models import LastReport
from learnings.agents.sessions.coverage import QUIET_AFTER, expected_people, quiet_since
from learnings.agents.sessions.people import CI, NOBODY, OTHERS, by_name, shown_name

STATES = {"reporting": "Reporting", "quiet": "Quiet", "never": "Never reported"}
NOTES = {
    "reporting": f"in the last {QUIET_AFTER.days} days",
    "quiet": f"nothing for {QUIET_AFTER.days} days",
    "never": "",
}
STANDING = [
    Column("state", "State", Unit.BADGE),
    Column("last_report", "Last report", Unit.MOMENT),
    Column("agents", "Agents"),
]


class CoverageReport(Report):
    name, title = "coverage", "Coverage"
    has_dates = False

    @property
    def period(self) -> Period:
        return Period(timezone.localdate(quiet_since()), timezone.localdate())

    def figures(self) -> list[Figure]:
        counts, link = _counts(self._people), partial(self.scope.link, self.name)
        figures = [
            Figure("people", "People", counts["people"], Unit.COUNT, link("people"), "who should report")
        ]
        for key, title in STATES.items():
            size, is_gap = counts[key], key != "reporting"
            figures.append(
                Figure(key, title, size, Unit.COUNT, link(key), NOTES[key], alarming=is_gap and size > 0)
            )
        return figures

    def summaries(self) -> dict[str, Table]:
        by_team = [
            Column("name", "Team", link=lambda row: self.scope.link(self.name, team=row["name"])),
            *(Column(key, title, Unit.COUNT) for key, title in ({"people": "People"} | STATES).items()),
        ]
        machines = [
            Column("name", "Person"),
            Column("machine", "Machine"),
            *STANDING,
            Column("version", "Signbook"),
        ]
        return {
            "by_team": Table("By team", by_team, self._teams, "Nobody is expected to report."),
            "people": self._people_table("People", *STATES),
            "machines": Table(
                "Machines", machines, lambda: self._shown(self._machines()), "No machine is signed in."
            ),
        }

    def details(self) -> dict[str, Table]:
        return {key: self._people_table(title, key) for key, title in STATES.items()}

    def _people_table(self, title: str, *states: str) -> Table:
        def rows() -> list[Row]:
            return [row for row in self._shown(self._people) if row["state"] in states]

        columns = [
            Column("name", "Person"),
            Column("team", "Team"),
            *STANDING,
            Column("machines", "Machines", Unit.COUNT),
        ]
        sees_all = self.scope.by and self.scope.by.sees_everything
        return Table(title, columns, rows, "Nobody." if sees_all else "Only admins see other people by name.")

    @cached_property
    def _members(self) -> dict[int, str]:
        return dict(expected_people(self.scope.filters.team).values_list("pk", "username"))

    @cached_property
    def _reports(self) -> list[LastReport]:
        return list(LastReport.objects.all())

    @cached_property
    def _tokens(self) -> list[Token]:
        """The people's machines, and for admins the tokens of CI that have reported."""
        wanted = Q(member__in=expected_people(self.scope.filters.team))
        if self.scope.by and self.scope.by.sees_everything and self.scope.filters.team in ("", CI):
            wanted |= Q(pk__in=LastReport.objects.filter(person=None).values("token"))
        return [token for token in Token.objects.filter(wanted, revoked_at=None) if token.is_usable]

    @cached_property
    def _people(self) -> list[Row]:
        teams = dict(User.objects.filter(groups__team__isnull=False).values_list("pk", "groups__name"))
        reports, machines = defaultdict(list), Counter(token.member_id for token in self._tokens)
        for report in self._reports:
            reports[report.person_id].append(report)
        return [
            {"name": name, "team": teams.get(pk, NOBODY), "machines": machines[pk]} | _standing(reports[pk])
            for pk, name in self._members.items()
        ]

    def _machines(self) -> list[Row]:
        reports = defaultdict(list)
        for report in self._reports:
            reports[report.person_id, report.token_id].append(report)
        return [
            {
                "name": self._members.get(token.member_id or 0, CI),
                "machine": token.name,
                "version": token.client_version or ("before 0.2.0" if token.last_used_at else None),
            }
            | _standing(reports[token.member_id, token.pk])
            for token in sorted(self._tokens, key=lambda token: token.name)
        ]

    def _teams(self) -> list[Row]:
        teams = defaultdict(list)
        for person in self._people:
            teams[person["team"]].append(person)
        return [{"name": name} | _counts(teams[name]) for name in sorted(teams, key=by_name)]

    def _shown(self, rows: list[Row]) -> list[Row]:
        seen = (row for row in rows if shown_name(row["name"], self.scope.by) != OTHERS)
        return sorted(seen, key=lambda row: by_name(row["name"]))


def _standing(reports: Sequence[LastReport]) -> Row:
    last = max((report.at for report in reports), default=None)
    agents = ", ".join(sorted({report.agent for report in reports}))
    return {"state": _state(last), "last_report": last, "agents": agents or None}


def _state(last: datetime | None) -> str:
    if last is None:
        return "never"
    return "reporting" if last >= quiet_since() else "quiet"


def _counts(people: list[Row]) -> Row:
    return {"people": len(people)} | {key: sum(one["state"] == key for one in people) for key in STATES}
