"""Gives each session its person and team.

A session is given them when it first arrives, and keeps them: past spend stays with the team that somebody
has left. Only a gap is filled later. A session with no team takes its person's next one, and an admin can
name the person of a session that is nobody's, or that went to a mistyped name.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from core.accounts.actors import Actor, require_admin
from core.accounts.members.services import find_or_add_member
from core.accounts.models import Team, User
from learnings.agents.models import Charge, Session
from learnings.agents.signals import charges_changed

FIELDS = ["person", "team", "from_ci"]


@dataclass(frozen=True)
class Owner:
    """Whose the sessions of one upload are."""

    person: User | None
    is_ci: bool = False
    is_named: bool = False
    """An admin has named the person."""

    @classmethod
    def of(cls, by: Actor, named: str = "") -> "Owner":
        if named:
            require_admin(by)
            return cls(find_or_add_member(named, by=by), is_named=True)
        return cls(by.member, is_ci=by.member is None and by.token is not None)

    @cached_property
    def team(self) -> Team | None:
        return self.person.team if self.person else None

    @cached_property
    def _mistyped(self) -> set[int]:
        """The members that an import made up: they were deactivated without ever having had a way in."""
        unused = User.objects.filter(is_active=False, last_login=None)
        return {member.pk for member in unused if not member.has_usable_password()}

    def claim(self, session: Session) -> None:
        is_mistyped = self.is_named and session.person_id in self._mistyped
        is_nobodys = is_mistyped or (session.person_id is None and not session.from_ci)
        if is_nobodys and (session.pk is None or self.is_named):
            session.person, session.team = self.person, self.team
            session.from_ci = self.person is None and (self.is_ci or bool(session.run_id))


def fill_in_teams(**_: Any) -> None:
    """Puts the sessions that have no team into their person's."""
    for team in Team.objects.order_by("pk"):
        sessions = Session.objects.filter(team=None, person__in=User.objects.filter(groups=team.pk))
        _add_up_again(sessions)
        sessions.update(team=team)


def follow_team_name(team: Team, **_: Any) -> None:
    _add_up_again(team.sessions.all())


def _add_up_again(sessions: QuerySet[Session]) -> None:
    charges = Charge.objects.filter(session__in=sessions.order_by())
    for repository in set(charges.values_list("repository", flat=True).distinct()):
        days = set(charges.filter(repository=repository).values_list("day", flat=True).distinct())
        charges_changed.send(Charge, repository_id=repository, days=days)
