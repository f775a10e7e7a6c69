"""`signbook backup`, `restore` and `doctor`, which must not migrate the database before they start."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from config.cli.startup import database_errors_explained, load_django
from core.errors import Refused
from core.terminal import GivenPath, json_option, print_json, print_table, say, spinner, warn
from core.text.wording import count

file_argument = click.argument("file", type=GivenPath())


@click.command()
@file_argument
@click.option("--with-keys", is_flag=True, help="Include the keys, which open every stored credential.")
def backup(file: Path, with_keys: bool) -> None:
    """Save all data to FILE. Signbook can go on serving meanwhile."""
    load_django()
    from dashboard.maintenance.backup import back_up

    with database_errors_explained(), spinner("Backing up") as step:
        manifest = back_up(file, with_keys=with_keys, progress=step)
    if not manifest.tables:
        warn("The database is empty. Check SIGNBOOK_HOME and SIGNBOOK_DATABASE_URL.")
    rows = count(sum(table.rows for table in manifest.tables.values()), "row")
    keys = "with the keys: guard it like a password" if with_keys else "without the keys"
    say(f"Saved {rows} to {file}, {keys}.")


@click.command()
@file_argument
@click.option("--overwrite", is_flag=True, help="Replace the data that the database holds now.")
def restore(file: Path, overwrite: bool) -> None:
    """Load the backup FILE into SQLite or PostgreSQL, whichever is configured."""
    load_django()
    from dashboard.maintenance.restore import restore_backup

    try:
        with database_errors_explained(), spinner("Restoring") as step:
            restored = restore_backup(file, overwrite=overwrite, progress=step)
    except OSError as error:
        raise Refused(f"{error.filename or file} cannot be used: {error.strerror}.") from error
    say(f"Restored {file}.")
    if restored.replaced_copy:
        say(f"The database that it replaced is kept in {restored.replaced_copy}")
    if restored.unreadable_credentials:
        warn(
            "These credentials were encrypted with a key that this installation lacks. Enter them again:"
            + "".join(f"\n  {credential}" for credential in restored.unreadable_credentials)
        )


@click.command()
@json_option
def doctor(as_json: bool) -> None:
    """Check git, the disk, the database, Redis, background work and credentials.

    The exit code is 1 if anything is failing.
    """
    load_django()
    from dashboard.maintenance.doctor import examine

    findings = list(examine())
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        print_table(["Check", "Status", "Finding"], ([f.check, f.status, f.message] for f in findings))
    if failing := [finding.check for finding in findings if finding.status == "failing"]:
        sys.exit(f"Error: failing: {', '.join(failing)}.")
