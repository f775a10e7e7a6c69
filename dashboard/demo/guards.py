"""A guard that blocks and one that reminds, with their hits. The drafts bring suggested guards themselves."""

import random
from collections.abc import Mapping

from core.accounts.actors import SIGNBOOK
from core.repos.models import Repository
from dashboard.demo.outcomes import MISSING_OPTION, SEEN_LESS_OFTEN
from dashboard.demo.signs import REVIEWER
from learnings.agents.guards.serving import HitReport, count_hit
from learnings.agents.models import Failure, Session
from learnings.signs.guards.models import Guard, HitKind, Mode
from learnings.signs.guards.services import set_guard
from learnings.signs.models import Sign

STOPS_IN_A_CASCADE = 3


def activity(repositories: Mapping[str, Repository]) -> None:
    _block(*_guard(repositories[SEEN_LESS_OFTEN.repository], SEEN_LESS_OFTEN.title, "prisma", Mode.BLOCK))
    story = MISSING_OPTION
    _remind(*_guard(repositories[story.repository], story.title, story.command, Mode.REMIND))


def _guard(repository: Repository, title: str, command: str, mode: Mode) -> tuple[Sign, list[Session]]:
    """Guards the sign from the day on which it was applied, and returns it with the sessions since."""
    sign = repository.signs.get(title=title)
    set_guard(sign, command, mode, by=REVIEWER)
    Guard.objects.filter(sign=sign).update(set_at=sign.applied_at)
    sign.decisions.update(at=sign.applied_at)
    return sign, list(repository.sessions.filter(started_at__gte=sign.applied_at))


def _block(sign: Sign, sessions: list[Session]) -> None:
    chance = random.Random(sign.title)
    stubborn, *others = chance.sample(sessions, len(sessions) // 3)
    for number in range(1, STOPS_IN_A_CASCADE + 1):
        _hit(sign, stubborn, HitKind.STOPPED, f"stop {number}", opens_cascade=number == STOPS_IN_A_CASCADE)
    for session in others:
        for number in range(chance.choice([1, 1, 2])):
            _hit(sign, session, HitKind.STOPPED, f"stop {number}")
    for session in (stubborn, others[0]):
        _hit(sign, session, HitKind.LIFTED, "")


def _remind(sign: Sign, sessions: list[Session]) -> None:
    failures = Failure.objects.filter(session__in=sessions, record__pattern__signs=sign)
    failed = dict(failures.values_list("session", "key"))
    for place, session in enumerate(sessions):
        if session.pk in failed or place % 3 == 0:
            _hit(sign, session, HitKind.REMINDED, failed.get(session.pk, "export"))


def _hit(sign: Sign, session: Session, kind: HitKind, call: str, *, opens_cascade: bool = False) -> None:
    at = int(session.started_at.timestamp()) + 60
    hit = HitReport(
        session=session.key, sign=sign.ref, kind=kind, call=call, at=at, opens_cascade=opens_cascade
    )
    count_hit(sign.repository, hit, by=SIGNBOOK)
