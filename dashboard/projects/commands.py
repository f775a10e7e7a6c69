from datetime import datetime

import click

from claudestep.queries import named, projects_in, with_progress
from claudestep.templatetags.claudestep import cost
from core.repos.commands import chosen_repositories, repo_filter
from core.terminal import json_option, print_json, print_table, say, spinner
from core.text.wording import at_least, count, dollars
from dashboard.projects.queries import Statistics, projects_with_cost, statistics
from dashboard.rollups.services import refresh_now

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
    repositories = chosen_repositories(name)
    projects = named(projects_in(repositories), project)
    with spinner("Adding up") as progress:
        refresh_now(repositories, progress)
    totals = statistics(projects, since.date() if since else None, until.date() if until else None)
    if as_json:
        print_json(totals.model_dump())
    elif not projects.exists():
        say(NO_PROJECTS)
    else:
        _print_totals(totals)
        rows = projects_with_cost(with_progress(projects))
        say("")
        print_table(
            ["Repository", "Project", "Done", "Tasks", "Open", "Cost, all time"],
            ([one.repository, one, one.completed, one.task_count, one.open_count, cost(one)] for one in rows),
        )


def _print_totals(totals: Statistics) -> None:
    tasks, pulls = totals.tasks, totals.pull_requests
    gaps = {"no known cost": pulls.without_cost, "a partly known cost": pulls.partly_known}
    unknown = ", ".join(f"{count(size, 'pull request')} with {gap}" for gap, size in gaps.items() if size)
    say(f"Cost:          {at_least(totals.cost_usd, totals.lower_bounds > 0)}{unknown and f' ({unknown})'}")
    say(f"Tokens:        {totals.tokens_input:,} in, {totals.tokens_output:,} out")
    say(f"Tasks:         {tasks.completed} of {tasks.total} completed, {tasks.in_progress} in progress")
    say(f"Pull requests: {pulls.merged:,} merged, {pulls.open:,} open, {pulls.closed:,} closed")
    if totals.by_model:
        say("")
        print_table(["Model", "Cost"], ([share.name, dollars(share.cost_usd)] for share in totals.by_model))
