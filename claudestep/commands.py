from datetime import datetime

import click

from claudestep.queries import named, projects_in, with_progress
from claudestep.statistics import Statistics, statistics
from core.repos.commands import chosen_repositories, repo_filter
from core.terminal import json_option, print_json, print_table, say
from core.text.wording import count, dollars

DAY = click.DateTime(["%Y-%m-%d"])
NO_PROJECTS = (
    "No projects yet. They are read from claude-chain/NAME/spec.md and the claudestep-metadata branch."
)


@click.command()
@repo_filter
@click.option("--project", metavar="NAME", help="Only this project.")
@click.option("--since", type=DAY, help="Only pull requests and spend from this day on.")
@click.option("--until", type=DAY, help="Only pull requests and spend up to and including this day.")
@json_option
def stats(
    name: str | None, project: str | None, since: datetime | None, until: datetime | None, as_json: bool
) -> None:
    """Show the progress and cost of ClaudeStep and ClaudeChain projects."""
    projects = named(projects_in(chosen_repositories(name)), project)
    totals = statistics(projects, since.date() if since else None, until.date() if until else None)
    if as_json:
        print_json(totals.model_dump())
    elif not projects.exists():
        say(NO_PROJECTS)
    else:
        _print_totals(totals)
        rows = with_progress(projects).values_list(
            "repository__name", "name", "completed", "task_count", "open_count", "cost_usd"
        )
        say("")
        print_table(
            ["Repository", "Project", "Done", "Tasks", "Open", "Cost, all time"],
            ([*cells, dollars(cost)] for *cells, cost in rows),
        )


def _print_totals(totals: Statistics) -> None:
    tasks, pulls = totals.tasks, totals.pull_requests
    unknown = (
        f" ({count(pulls.without_cost, 'pull request')} with no known cost)" if pulls.without_cost else ""
    )
    say(f"Cost:          {dollars(totals.cost_usd)}{unknown}")
    say(f"Tokens:        {totals.tokens_input:,} in, {totals.tokens_output:,} out")
    say(f"Tasks:         {tasks.completed} of {tasks.total} completed, {tasks.in_progress} in progress")
    say(f"Pull requests: {pulls.merged:,} merged, {pulls.open:,} open, {pulls.closed:,} closed")
    if totals.by_model:
        say("")
        print_table(["Model", "Cost"], ([share.name, dollars(share.cost_usd)] for share in totals.by_model))
