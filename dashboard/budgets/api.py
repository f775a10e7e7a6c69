"""Sets and removes budgets. They are listed by the report `budgets`."""

from decimal import Decimal

from django.http import HttpRequest
from ninja import Query, Router, Schema, Status

from core.accounts.actors import actor_of
from dashboard.budgets.services import remove_budget, set_budget

router = Router()


class Subject(Schema):
    """With none of these, it is the budget for everything."""

    repo: str = ""
    project: str = ""
    team: str = ""
    person: str = ""
    agent: str = ""


class BudgetIn(Subject):
    monthly_usd: Decimal


@router.post("/budgets", response=BudgetIn)
def put_budget(request: HttpRequest, body: BudgetIn) -> BudgetIn:
    """Sets a budget, in place of any that its subject has."""
    set_budget(body.monthly_usd, **body.model_dump(exclude={"monthly_usd"}), by=actor_of(request))
    return body


@router.delete("/budgets", response={204: None})
def delete_budget(request: HttpRequest, subject: Query[Subject]) -> Status[None]:
    remove_budget(**subject.model_dump(), by=actor_of(request))
    return Status(204, None)
