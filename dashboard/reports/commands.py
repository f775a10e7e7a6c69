import sys
from collections.abc import Callable
from typing import Any

import click

from core.accounts.actors import COMMAND_LINE
from core.repos.commands import chosen_repositories, repo_filter
from core.terminal import json_option, print_json, print_table, say, spinner
from core.text.wording import count
from dashboard.contents import contents_for
from dashboard.reports import exports
from dashboard.reports.base import Report, Table, Unit
from dashboard.reports.breakdowns import BREAKDOWNS
from dashboard.reports.catalogue import REPORTS, open_report
from dashboard.reports.dimensions import ON_REPORTS
from dashboard.reports.filters import DEFAULT_DAYS, Filters
from dashboard.rollups.facts import Row
from dashboard.rollups.services import refresh_now, request_rebuild

ROWS_SHOWN = 15


def date_options(command: Callable[..., None]) -> Callable[..., None]:
    options = [
        click.option(
            "--days",
            metavar="N",
            help=f"The length of the period. By default {DEFAULT_DAYS}, and 7 for the overview.",
        ),
        click.option("--since", metavar="YYYY-MM-DD", help="Its first day."),
        click.option("--until", metavar="YYYY-MM-DD", help="Its last day. By default, today."),
        click.option("--month", metavar="YYYY-MM|last", help="A calendar month, in place of those three."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def dimension_options(command: Callable[..., None]) -> Callable[..., None]:
    for dimension in reversed(ON_REPORTS):
        text = f"Only this {dimension.name}, in {', '.join(dimension.reports)}."
        command = click.option(f"--{dimension.filter}", metavar=dimension.metavar, help=text)(command)
    return command


@click.command()
@click.argument("name", type=click.Choice(list(REPORTS)))
@click.argument("table", required=False)
@date_options
@dimension_options
@click.option("--csv", "as_csv", is_flag=True, help="Print the table as CSV.")
@json_option
def report(name: str, table: str | None, as_csv: bool, as_json: bool, **options: Any) -> None:
    """Show a report, or all of one of its tables.

    A report gives each table's name in brackets. For example: signbook report spend by_team --month last
    """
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
        chosen = opened.table(table)
        _print_rows(chosen, chosen.rows[:])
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
    rows = [
        [one.title, one.text, one.note, one.change, one.without_cost or "", one.lower_bounds or ""]
        for one in opened.shown_figures()
    ]
    headings = enumerate(["", "", "", "Change", "No known cost", "Lower bounds"])
    print_table([heading if any(row[column] for row in rows) else "" for column, heading in headings], rows)
    if opened.gap:
        say(f"{opened.gap} See: signbook report coverage")
    contents = contents_for(COMMAND_LINE)
    folded = {f"by_{name}" for name, (first, *_) in BREAKDOWNS.items() if first.needs not in contents}
    for key in opened.summaries():
        if key not in folded:
            _print_summary(opened.tables[key], key)


def _print_summary(table: Table, key: str) -> None:
    """Prints a table's first rows. Of a series in time, it prints the latest that are not empty."""
    size = len(table.rows)
    if table.columns[0].unit is Unit.DAY:
        amounts = [column.key for column in table.columns if column.unit.is_number]
        rows = [row for row in table.rows if any(row[name] for name in amounts)][-ROWS_SHOWN:]
    else:
        rows = table.rows[:ROWS_SHOWN]
    if rows:
        say(f"\n{table.title} ({key})")
        _print_rows(table, rows)
        if len(rows) < size:
            say(f"That is {len(rows)} of {size:,} rows. To see all, add {key} to the command.")


def _print_rows(table: Table, rows: list[Row]) -> None:
    columns = table.shown_columns(rows)
    cells = ([column.text_of(row) for column in columns] for row in rows)
    print_table([column.title for column in columns], cells, empty=table.empty)
