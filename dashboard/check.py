"""`signbook check`: reads one file of any known format, without Django or a database."""

import sys
from collections.abc import Callable
from pathlib import Path

import click

from claudestep.formats.metadata import check_metadata
from core.terminal import GivenPath, json_option, print_json, say
from core.text import limits
from core.text.problems import Checked, Problem, describe
from core.text.wording import count
from learnings.recorder.formats.read import check_records
from learnings.signs.backlog.read import check_backlog

# Each returns None for content that is not in its format. The first to answer wins.
FORMATS: list[Callable[[bytes], Checked | None]] = [
    check_metadata,
    check_records,
    check_backlog,
]


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=GivenPath())
@click.option("--strict", is_flag=True, help="Fail on a warning too.")
@json_option
def check(files: tuple[Path, ...], strict: bool, as_json: bool) -> None:
    """Read a backlog, ClaudeStep metadata or learning record file, and report its problems by line.

    The exit code is 1 if anything in it could not be read.
    """
    if as_json and len(files) > 1:
        raise click.UsageError("--json takes one file.")
    results = {file: check_file(file) for file in files}
    for file, result in results.items():
        if as_json:
            problems = [{"line": p.line, "message": p.message, "unread": p.unread} for p in result.problems]
            print_json({"format": result.format, "items": list(result.items), "problems": problems})
        else:
            for problem in result.problems:
                say(describe(str(file), problem.line, problem.message))
            say(f"{file}: {result.summary}, {count(len(result.problems), 'problem')}.")
    faults = [(file, p) for file, result in results.items() for p in result.problems if p.unread or strict]
    if faults:
        file, first = faults[0]
        if as_json:
            click.echo(f"Error: {describe(str(file), first.line, first.message)}", err=True)
        sys.exit(1)


def check_file(file: Path) -> Checked:
    try:
        with file.open("rb") as stream:
            data = stream.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        return _unread(f"The file cannot be opened: {error.strerror}.")
    if len(data) > limits.MAX_FILE_BYTES:
        return _unread(limits.too_large(max(len(data), file.stat().st_size)))
    if not data.strip():  # An empty backlog is valid, but the file may have been meant as anything.
        return Checked("backlog", count(0, "sign"), [], [Problem(None, "The file is empty.")])
    answers = (read(data) for read in FORMATS)
    return next(filter(None, answers), None) or _unread(
        "This is not a backlog, ClaudeStep metadata or learning records."
    )


def _unread(message: str) -> Checked:
    return Checked(None, "nothing read", [], [Problem(None, message, unread=True)])
