import sys
from collections.abc import Callable
from typing import Any

import click

from core.accounts.actors import COMMAND_LINE
from core.repos.commands import chosen_repositories, repo_filter
from core.terminal import json_option, print_json, print_table, say, spinner
from core.text.wording import count
from dashboard.reports import exports
from dashboard.reports.base import Report, Table
from dashboard.reports.catalogue import REPORTS, open_report
from dashboard.reports.dimensions import ON_REPORTS
from dashboard.reports.filters import DEFAULT_DAYS, Filters
from dashboard.rollups.services import refresh_now, request_rebuild

ROWS_SHOWN = 15


def dimension_options(command: Callable[..., None]) -> Callable[..., None]:
    for dimension in reversed(ON_REPORTS):
        command = click.option(f"--{dimension.filter}", metavar=dimension.metavar)(command)
    return command


@click.command()
@click.argument("name", type=click.Choice(list(REPORTS)))
@click.argument("table", required=False)
@click.option("--days", metavar="N", help=f"The length of the period. By default, {DEFAULT_DAYS}.")
@click.option("--since", metavar="YYYY-MM-DD", help="Its first day.")
@click.option("--until", metavar="YYYY-MM-DD", help="Its last day. By default, today.")
@dimension_options
@click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")
@json_option
def report(name: str, table: str | None, as_csv: bool, as_json: bool, **options: Any) -> None:
    """Show a report, or all of one of its tables."""
    if as_csv and (as_json or not table):
        raise click.UsageError(
            "--csv needs a table and no --json, as in: signbook report spend by_model --csv"
        )
    filters = Filters.read(options)
    with spinner("Adding up") as progress:
        refresh_now(chosen_repositories(filters.repo), progress)
    opened = open_report(name, COMMAND_LINE, filters)
    if table and (as_csv or as_json):
        sys.stdout.writelines((exports.as_csv if as_csv else exports.as_json)(opened.table(table)))
    elif table:
        _print_table(opened.table(table), None)
    elif as_json:
        print_json(exports.as_document(opened))
    else:
        _print_report(opened)


@click.command()
@repo_filter
def rebuild_rollups(name: str | None) -> None:
    """Work out the sums behind the reports again."""
    repositories = chosen_repositories(name)
    request_rebuild(repositories, by=COMMAND_LINE)
    with spinner("Rebuilding") as progress:
        refresh_now(repositories, progress)
    say(f"Rebuilt the rollups of {count(repositories.count(), 'repository', 'repositories')}.")


def _print_report(opened: Report) -> None:
    say(f"{opened.title}, {opened.period.since} to {opened.period.until}")
    print_table(
        ["", "", "", "Change", "No known cost"],
        ([one.title, one.text, one.note, one.change, one.without_cost or ""] for one in opened.figures()),
    )
    for key in opened.summaries():
        table = opened.tables[key]
        if size := len(table.rows):
            more = f": {ROWS_SHOWN} of {size:,} rows" if size > ROWS_SHOWN else ""
            say(f"\n{table.title} ({key}){more}")
            _print_table(table, ROWS_SHOWN)


def _print_table(table: Table, most: int | None) -> None:
    rows = table.rows[:most]
    columns = table.shown_columns(rows)
    cells = ([column.text_of(row) for column in columns] for row in rows)
    print_table([column.title for column in columns], cells, empty=table.empty)
