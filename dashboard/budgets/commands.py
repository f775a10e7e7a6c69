from collections.abc import Callable

import click

from core.accounts.actors import COMMAND_LINE
from core.terminal import say
from core.text.wording import dollars
from dashboard.budgets.models import ACROSS_REPOSITORIES
from dashboard.budgets.services import remove_budget, set_budget

HELP = {
    "repo": "For this repository.",
    "project": "For this ClaudeStep or ClaudeChain project.",
    "team": "For this team, in all repositories.",
    "person": "For this member. Only they and admins see it.",
    "agent": "For claude or codex.",
}


def subject_options(command: Callable[..., None]) -> Callable[..., None]:
    for name in reversed(("repo", "project", *ACROSS_REPOSITORIES)):
        command = click.option(f"--{name}", metavar="NAME", default="", help=HELP[name])(command)
    return command


@click.group()
def budget() -> None:
    """Set and remove monthly budgets. `signbook report budgets` shows how they stand."""


@budget.command("set")
@click.argument("amount", metavar="DOLLARS")
@subject_options
def set_amount(amount: str, **names: str) -> None:
    """Set the budget of a repository, project, team, person or agent, or of everything."""
    saved = set_budget(amount, **names, by=COMMAND_LINE)
    say(f"The budget for {saved} is {dollars(saved.monthly_usd)} a month.")


@budget.command()
@subject_options
def remove(**names: str) -> None:
    """Remove the budget of a repository, project, team, person or agent, or of everything."""
    subject = remove_budget(**names, by=COMMAND_LINE)
    say(f"Removed the budget for {subject}.")
