import click

from core.accounts.actors import COMMAND_LINE
from core.terminal import say
from core.text.wording import dollars
from dashboard.budgets.services import remove_budget, set_budget

repo_option = click.option("--repo", metavar="NAME", default="", help="For this repository.")
project_option = click.option("--project", metavar="NAME", default="", help="For this project.")


@click.group()
def budget() -> None:
    """Set and remove monthly budgets. `signbook report budgets` shows how they stand."""


@budget.command("set")
@click.argument("amount", metavar="DOLLARS")
@repo_option
@project_option
def set_amount(amount: str, repo: str, project: str) -> None:
    """Set the budget of a repository, a project or everything."""
    saved = set_budget(amount, repo=repo, project=project, by=COMMAND_LINE)
    say(f"The budget for {saved} is {dollars(saved.monthly_usd)} a month.")


@budget.command()
@repo_option
@project_option
def remove(repo: str, project: str) -> None:
    """Remove the budget of a repository, a project or everything."""
    remove_budget(repo=repo, project=project, by=COMMAND_LINE)
    say(f"Removed the budget for {project or repo or 'everything'}.")
