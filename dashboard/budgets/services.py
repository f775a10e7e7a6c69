"""Sets and removes budgets, and moves one when its project is renamed."""

from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from claudestep.models import Project
from claudestep.queries import named
from core.accounts.actors import SIGNBOOK, Actor, require_admin
from core.accounts.audit import audit
from core.accounts.members.services import member_named
from core.accounts.models import Team
from core.errors import NotFound, Refused
from core.repos.models import Repository
from core.text.wording import dollars
from dashboard.budgets.models import Budget
from learnings.agents.protocol import Agent


@transaction.atomic
def set_budget(amount: str | Decimal, *, by: Actor, **names: str) -> Budget:
    """`names` gives its subject: a `repo` or `project`, a `team`, a `person`, an `agent`, or none."""
    require_admin(by)
    subject, defaults = _subject(**names), {"monthly_usd": _dollars(amount)}
    budget, _ = Budget.objects.update_or_create(**subject, defaults=defaults)
    audit(by, "budget set", budget, repository=budget.repository or "", note=dollars(budget.monthly_usd))
    return budget


@transaction.atomic
def remove_budget(*, by: Actor, **names: str) -> str:
    require_admin(by)
    subject = _subject(**names)
    budget = Budget.objects.filter(**subject).first()
    if budget is None:
        raise NotFound(f"There is no budget for {Budget(**subject)}.")
    audit(by, "budget removed", budget, repository=budget.repository or "")
    budget.delete()
    return str(budget)


def _subject(
    repo: str = "", project: str = "", team: str = "", person: str = "", agent: str = ""
) -> dict[str, Any]:
    if sum(map(bool, (repo or project, team, person, agent))) > 1:
        raise Refused("A budget is for one repository or project, team, person or agent. Name only one.")
    if agent and agent not in list(Agent):
        raise NotFound(f"There is no agent called {agent}. There are: {', '.join(Agent)}.")
    found = Team.objects.filter(group__name=team).first() if team else None
    if team and not found:
        raise NotFound(f"There is no team called {team}. An admin makes a group a team under Groups.")
    return _place(repo, project) | {
        "team": found,
        "person": member_named(person) if person else None,
        "agent": agent,
    }


def _place(repo: str, project: str) -> dict[str, Any]:
    repository = Repository.objects.named(repo) if repo else None
    if not project:
        return {"repository": repository, "project": None}
    found, *others = named(repository.projects.all() if repository else Project.objects.all(), project)
    if others:
        raise Refused(f"Several repositories have a project called {project}. Name the repository too.")
    return {"repository": found.repository, "project": found}


def _dollars(amount: str | Decimal) -> Decimal:
    try:
        cleaned: Decimal = Budget._meta.get_field("monthly_usd").clean(str(amount).strip().lstrip("$"), None)
    except ValidationError as error:
        raise Refused(
            f"A budget is an amount of dollars, such as 250 or 99.50. {error.messages[0]}"
        ) from error
    return cleaned


def move_budget(former: Project, project: Project, **_: Any) -> None:
    """Gives a renamed project its former budget, unless the new name has one already."""
    budget = Budget.objects.filter(project=former).first()
    if budget and not Budget.objects.filter(project=project).exists():
        budget.project = project
        budget.save(update_fields=["project"])
        audit(SIGNBOOK, "budget moved", budget, repository=project.repository, note=f"Renamed from {former}.")
