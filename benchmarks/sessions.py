"""Seeded people, with a year of their sessions and pull requests, written straight into the database."""

import random
from collections.abc import Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.contrib.auth.models import Group
from django.utils import timezone

from core.accounts.models import Team, User
from core.inserting import insert
from core.repos.github.models import ListedPullRequest
from core.repos.models import Repository
from learnings.agents.cost.causes import CAUSE_COLUMNS
from learnings.agents.models import Charge, CostSource, LastReport, Session
from learnings.agents.protocol import Agent

PEOPLE, TEAMS, SESSIONS_PER_BRANCH = 200, 20, 4
MODELS = ["opus", "sonnet", "haiku"]

Person = tuple[User, Team]


def some_moment(dice: random.Random) -> datetime:
    return timezone.now() - timedelta(days=dice.uniform(1, 365))


def create_people() -> list[Person]:
    teams = [Team.objects.create(group=Group.objects.create(name=f"team-{n}")) for n in range(TEAMS)]
    people = [(User.objects.create(username=f"person-{n}"), teams[n % TEAMS]) for n in range(PEOPLE)]
    for member, team in people:
        member.groups.add(team.group)
        LastReport.objects.create(person=member, agent=Agent.CLAUDE)
    return people


def create_sessions(
    repository: Repository, people: Sequence[Person], total: int, dice: random.Random
) -> None:
    """A few sessions work on each branch, with two models each. Most branches have a pull request."""
    sessions, pulls = [], []
    for number in range(total // SESSIONS_PER_BRANCH):
        (member, team), began = dice.choice(people), some_moment(dice)
        branch = "main" if dice.random() < 0.15 else f"change-{number}"
        alike = {"repository_id": repository.pk, "branch": branch}
        for turn in range(SESSIONS_PER_BRANCH):
            at = began + timedelta(hours=turn * 3)
            sessions.append(
                alike
                | {"key": f"{number}-{turn}", "started_at": at, "ended_at": at + timedelta(hours=1)}
                | {"person_id": member.pk, "team_id": team.pk}
                | {"calls": dice.randrange(70), "mean_context": dice.randrange(150_000)}
                | _totals(Decimal(dice.randrange(1, 10**5)) / 10**4)
            )
        if branch != "main" and dice.random() < 0.9:
            state = "closed" if dice.random() < 0.15 else "merged"
            pulls.append(
                alike
                | {"number": 10**6 + number, "title": f"Change {number}", "state": state}
                | {"created_at": began, "ended_at": began + timedelta(hours=20)}
            )
    insert(Session, sessions)
    insert(ListedPullRequest, pulls)
    charges = [
        {"session_id": pk, "repository_id": repository.pk, "day": timezone.localdate(at), "branch": branch}
        | {"model": model, "source": CostSource.ESTIMATED}
        | _totals((cost or Decimal(0)) / 2)
        for pk, at, branch, cost in repository.sessions.values_list("pk", "started_at", "branch", "cost_usd")
        for model in dice.sample(MODELS, 2)
    ]
    insert(Charge, charges)


def _totals(cost: Decimal) -> dict[str, Any]:
    causes = dict.fromkeys(CAUSE_COLUMNS.values(), cost / 8)
    return causes | {"cost_usd": cost, "tokens_input": round(cost * 10**5)}
