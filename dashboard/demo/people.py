"""The demo's members, with their teams and machines. One has gone quiet, and one has never reported."""

import random
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from django.contrib.auth.models import Group
from django.utils import timezone

from core.accounts.actors import Actor
from core.accounts.authentication import create_token
from core.accounts.models import Team, Token, User
from core.repos.models import Repository
from dashboard.demo.repositories import BILLING, PLATFORM, STOREFRONT
from learnings.agents.client.server import VERSION
from learnings.agents.models import LastReport, moment
from learnings.agents.protocol import SessionReport, Upload
from learnings.agents.sessions.uploads import store_upload

WORKFLOWS = "GitHub Actions"
TEAMS = {STOREFRONT: "Shop", BILLING: "Payments", PLATFORM: "Infrastructure"}


class Machine(NamedTuple):
    person: str
    name: str
    works_on: str
    quiet_for_days: int = 0


MACHINES = [
    Machine("amara.obi", "amara-macbook", STOREFRONT),
    Machine("amara.obi", "devbox-3", STOREFRONT),
    Machine("jonas.berg", "jonas-thinkpad", STOREFRONT),
    Machine("lucia.ferro", "lucia-macbook", STOREFRONT, quiet_for_days=23),
    Machine("mei.tanaka", "mei-macbook", BILLING),
    Machine("rohan.das", "rohan-desktop", BILLING),
    Machine("sam.okafor", "sam-framework", PLATFORM),
    Machine("vera.novak", "vera-macbook", PLATFORM),
]
NOT_SIGNED_IN = {"tom.weber": BILLING}


def activity(repositories: Mapping[str, Repository]) -> None:
    for person, works_on in ({one.person: one.works_on for one in MACHINES} | NOT_SIGNED_IN).items():
        group, _ = Group.objects.get_or_create(name=TEAMS[works_on])
        Team.objects.get_or_create(group=group)
        member = User.objects.filter(username=person).first() or User.objects.create_user(person)
        member.groups.add(group)


def upload(repository: Repository, reports: Iterable[SessionReport]) -> None:
    """Sends each session from CI or from somebody's machine, as if at the time that it ended."""
    by_sender = defaultdict(list)
    for report in reports:
        by_sender[_machine_of(report, repository), report.agent].append(report)
    for (machine, agent), own in by_sender.items():
        token = _token_of(machine)
        store_upload(repository, Upload(own), by=Actor.of_token(token))
        last = moment(max(report.ended_at or 0 for report in own))
        LastReport.objects.filter(token=token, agent=agent).update(at=last)


def _machine_of(report: SessionReport, repository: Repository) -> Machine | None:
    age = timezone.now() - moment(report.started_at or 0)
    able = [one for one in MACHINES if one.works_on == repository.name and age.days >= one.quiet_for_days]
    return None if report.headless else random.Random(report.key).choice(able or MACHINES[:1])


def _token_of(machine: Machine | None) -> Token:
    """Nobody learns its secret."""
    name, member = (machine.name, User.objects.get(username=machine.person)) if machine else (WORKFLOWS, None)
    known = Token.objects.filter(name=name, member=member).first()
    return known or create_token(name=name, member=member, client_version=VERSION)[0]
