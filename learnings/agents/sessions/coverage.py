"""Who reports sessions, and who does not. A total is only as whole as this."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from core.accounts.models import Token, User
from learnings.agents.models import LastReport
from learnings.agents.protocol import Upload
from learnings.agents.sessions.people import NOBODY

QUIET_AFTER = timedelta(days=14)


@dataclass(frozen=True)
class Gap:
    """How many of the people who should report have not done so lately. It names none of them."""

    missing: int
    expected: int

    def __bool__(self) -> bool:
        """Somebody who uses Signbook alone knows what they have imported."""
        return self.missing > 0 and self.expected > 1

    def __str__(self) -> str:
        have = "has" if self.missing == 1 else "have"
        return (
            f"{self.missing:,} of {self.expected:,} people {have} reported no session "
            f"in the last {QUIET_AFTER.days} days, so totals may be low."
        )


def note_report(upload: Upload, person: User | None, token: Token | None) -> None:
    if person is None and token is None:
        return
    for agent in {session.agent.value for session in upload.sessions}:
        sender = {"person": person, "token": token, "agent": agent}
        if not LastReport.objects.filter(**sender).update(at=timezone.now()):
            LastReport.objects.create(**sender)


def quiet_since() -> datetime:
    return timezone.now() - QUIET_AFTER


def expected_people(team: str | None = None) -> QuerySet[User]:
    """Those in one team, or everybody."""
    people = User.objects.filter(is_active=True, runs_agents=True)
    if team == NOBODY:
        return people.exclude(groups__team__isnull=False)
    return people.filter(groups__name=team, groups__team__isnull=False) if team else people


def gap(*, team: str | None = None, person: str | None = None) -> Gap:
    """The gap in the totals that these filters select."""
    people = User.objects.none() if person else expected_people(team)
    lately = Exists(LastReport.objects.filter(person=OuterRef("pk"), at__gte=quiet_since()))
    return Gap(**people.aggregate(missing=Count("pk", filter=~Q(lately)), expected=Count("pk")))
