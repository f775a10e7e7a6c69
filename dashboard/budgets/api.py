"""Sets and removes budgets. They are listed by the report `budgets`."""

from decimal import Decimal

from django.http import HttpRequest
from ninja import Router, Schema, Status

from core.accounts.actors import actor_of
from dashboard.budgets.services import remove_budget, set_budget

router = Router()


class BudgetIn(Schema):
    """With neither a repository nor a project, it is the budget for everything."""

    monthly_usd: Decimal
    repo: str = ""
    project: str = ""


@router.post("/budgets", response=BudgetIn)
def put_budget(request: HttpRequest, body: BudgetIn) -> BudgetIn:
    """Sets a budget, in place of any that its subject has."""
    set_budget(body.monthly_usd, repo=body.repo, project=body.project, by=actor_of(request))
    return body


@router.delete("/budgets", response={204: None})
def delete_budget(request: HttpRequest, repo: str = "", project: str = "") -> Status[None]:
    remove_budget(repo=repo, project=project, by=actor_of(request))
    return Status(204, None)
