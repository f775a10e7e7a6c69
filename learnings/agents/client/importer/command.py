"""The `signbook import` command."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from itertools import chain, repeat
from pathlib import Path

import click
import msgspec
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from core.errors import Refused
from core.terminal import GivenPath, json_option, note, print_json, say, warn
from core.text.limits import MEGABYTE
from core.text.wording import count
from learnings.agents.client.homes import usual_folders, where_to_look
from learnings.agents.client.importer.connecting import checkouts_of, choose, connect_each, folders_of
from learnings.agents.client.importer.destinations import Destination, LazyDatabase, configured_destination
from learnings.agents.client.importer.importer import Importer, Options, Summary
from learnings.agents.client.importer.preview import Preview
from learnings.agents.protocol import NAME_CHARS, Drafted, Upload
from learnings.signs.confidence import LEVELS, MEDIUM

MOST_WARNINGS = 30
MOST_FOLDERS = 10


def _pull_request_of_workflow() -> int | None:
    found = re.match(r"refs/pull/(\d+)/", os.environ.get("GITHUB_REF", ""))
    return int(found[1]) if found else None


@click.command("import")
@click.argument("paths", nargs=-1, type=GivenPath(readable=False))
@click.option(
    "--repo", metavar="NAME", help="The repository of PATHS. With no paths, import only its sessions."
)
@click.option(
    "--run-id", envvar="GITHUB_RUN_ID", default="", help="The workflow run. [default: GITHUB_RUN_ID]"
)
@click.option("--branch", envvar="GITHUB_HEAD_REF", default="", help="For sessions that name no branch.")
@click.option(
    "--pr",
    type=click.IntRange(1, 2**31 - 1),
    default=_pull_request_of_workflow,
    metavar="NUMBER",
    help="For sessions that name no pull request.",
)
@click.option(
    "--confidence-min",
    type=click.Choice(LEVELS),
    default=MEDIUM,
    show_default=True,
    help="Draft no weaker signs.",
)
@click.option("--auto-approve", is_flag=True, help="Approve the drafts of high confidence. Reviewers only.")
@click.option(
    "--dry-run",
    is_flag=True,
    help="Send and store nothing. Prints the preview on a terminal, and else the JSON.",
)
@click.option(
    "--preview", is_flag=True, help="A dry run that prints the text that would be sent, for reading."
)
@click.option(
    "--person",
    metavar="NAME",
    default="",
    help="Whose sessions these are, for a local database or an admin's token. A new name becomes a member.",
)
@click.option("--again", is_flag=True, help="Read whole files, even where they were imported before.")
@click.option("--titles", is_flag=True, help="Also send your sessions' titles, which come from your prompts.")
@click.option("--connect", is_flag=True, help="Connect the sessions' repositories, with writing off.")
@json_option
@click.pass_obj
def import_transcripts(
    start_django: Callable[[], None] | None,
    paths: tuple[Path, ...],
    repo: str | None,
    run_id: str,
    branch: str,
    pr: int | None,
    confidence_min: str,
    auto_approve: bool,
    dry_run: bool,
    preview: bool,
    person: str,
    again: bool,
    titles: bool,
    connect: bool,
    as_json: bool,
) -> None:
    """Import transcripts from files and folders, by default those that your agents keep.

    Only usage, redacted failures and their fixes are kept. After `signbook login`, or with SIGNBOOK_URL and
    SIGNBOOK_TOKEN, they go to that server. Each session's repository is found by its folder.
    """
    if titles and person:
        raise click.UsageError("--titles cannot go with --person: only that person can choose to send them.")
    destination = configured_destination(start_django)
    if connect and not isinstance(destination, LazyDatabase):
        raise Refused(f"--connect is for this machine's database. On {destination.name}, an admin connects.")
    options = Options(
        repo, run_id[:NAME_CHARS], branch[:NAME_CHARS], pr, again, titles, claims=bool(paths), person=person
    )
    may_ask = not (paths or as_json) and sys.stdin.isatty()
    paths = paths or tuple(usual_folders())
    if dry_run or preview:
        _dry_run(destination, options, paths, for_reading=not as_json and (preview or sys.stdout.isatty()))
        return

    def run() -> Summary:
        with _progress_bar() as on_progress:
            return Importer(destination, options).run(
                paths, on_progress, meanwhile=lambda: destination.check(repo, reviewer=auto_approve)
            )

    summary = run()
    if isinstance(destination, LazyDatabase) and (connect or may_ask):
        _connect_and_go_on(destination, summary, run, ask=not connect)
    _report_problems(summary, destination)
    drafts = {
        name: destination.draft(name, confidence_min, auto_approve=auto_approve)
        for name in sorted(summary.sessions)
    }
    if as_json:
        print_json(_as_json(summary, drafts))
        return
    say(_files(summary) + (" Nothing was imported." if summary.left_over and not drafts else ""))
    for name, drafted in drafts.items():
        say(f"{name}: {count(len(summary.sessions[name]), 'session')} imported. {_drafts(drafted)}")
    if person and any(summary.sessions.values()):
        say(f"They count for {person}, except any that were already another person's or CI's.")


def _dry_run(destination: Destination, options: Options, paths: Sequence[Path], *, for_reading: bool) -> None:
    preview = Preview()
    with nullcontext(preview.add) if for_reading else _printed_uploads() as show:
        summary = Importer(destination, options, instead_of_sending=show).run(paths)
    preview.show()
    _report_problems(summary, destination)
    other = "--dry-run --json prints every byte" if for_reading else "--preview prints it for reading"
    note(f"Dry run: nothing was sent or stored. {_files(summary)} {other}.")


def _connect_and_go_on(
    database: LazyDatabase, summary: Summary, run: Callable[[], Summary], *, ask: bool
) -> None:
    """Connects the repositories of left-over sessions, imports those too, and adds them to `summary`."""
    checkouts = checkouts_of(summary.left_over)
    # Whoever has connected some has declined the others before, and Enter must not undo that.
    default = "none" if database.repositories() else "all"
    if chosen := choose(checkouts, default=default) if ask and checkouts else list(checkouts):
        connect_each(chosen, database.connect)
        rest = run()
        summary.left_over = rest.left_over
        for name, sessions in rest.sessions.items():
            summary.sessions[name] |= sessions
    if declined := folders_of(checkouts.keys() - chosen, summary.left_over):
        sessions_declined = sum(len(summary.left_over.pop(folder)) for folder in declined)
        note(f"Left out {count(sessions_declined, 'session')} of the repositories that you did not choose.")


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    columns = "Importing", BarColumn(), DownloadColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("import", total=None)
        yield lambda done, total: progress.update(task, completed=done, total=total)


@contextmanager
def _printed_uploads() -> Iterator[Callable[[str, Upload], None]]:
    """One JSON array, written as it grows, with the body of each upload."""
    separators = chain([""], repeat(","))

    def show(repository: str, upload: Upload) -> None:
        body = msgspec.to_builtins({"repository": repository, "body": upload})
        click.echo(next(separators) + json.dumps(body, indent=2))

    click.echo("[")
    yield show
    click.echo("]")


def _report_problems(summary: Summary, destination: Destination) -> None:
    for warning in summary.warnings[:MOST_WARNINGS]:
        warn(warning)
    if len(summary.warnings) > MOST_WARNINGS:
        warn(f"There are {len(summary.warnings) - MOST_WARNINGS:,} more warnings; --json lists them all.")
    busiest = sorted(summary.left_over.items(), key=lambda item: (-len(item[1]), item[0]))
    for folder, sessions in busiest[:MOST_FOLDERS]:
        example = f" ({min(sessions)})" if len(sessions) == 1 else ""
        warn(f"Left over: {count(len(sessions), 'session')}{example} from {folder or 'an unknown folder'}.")
    if rest := len(busiest[MOST_FOLDERS:]):
        warn(f"Left over: sessions from {count(rest, 'more folder')}; --json lists them all.")
    if summary.left_over:
        is_offered = isinstance(destination, LazyDatabase) and checkouts_of(summary.left_over)
        how = "Add --connect to connect theirs" if is_offered else "An admin connects one with `repo add`"
        warn(f"Those folders are gone, or match no connected repository. {how}; or give a path and --repo.")
    if others := [f"{name} ({count(files, 'file')})" for name, files in summary.other_agents.most_common()]:
        warn(f"Skipped {', '.join(others)}. Only Claude Code's transcripts and Codex's rollouts are read.")
    if not summary.files_read and not summary.files_unchanged:
        raise Refused(f"No transcript was found. {where_to_look()}")


def _files(summary: Summary) -> str:
    unchanged = f"; {summary.files_unchanged:,} had nothing new" if summary.files_unchanged else ""
    return f"Read {count(summary.files_read, 'file')} ({summary.bytes_read / MEGABYTE:,.1f} MB){unchanged}."


def _drafts(drafted: Drafted) -> str:
    parts = [f"{count(drafted.created, 'sign')} drafted"]
    if drafted.updated:
        parts.append(f"{drafted.updated:,} updated")
    if drafted.approved:
        parts.append(f"{drafted.approved:,} approved")
    if drafted.withdrawn:
        parts.append(f"{drafted.withdrawn:,} withdrawn")
    if drafted.too_weak:
        parts.append(f"{drafted.too_weak:,} left out as too uncertain")
    return ", ".join(parts) + "."


def _as_json(summary: Summary, drafts: dict[str, Drafted]) -> dict[str, object]:
    return {
        "files_read": summary.files_read,
        "files_unchanged": summary.files_unchanged,
        "bytes_read": summary.bytes_read,
        "repositories": [
            {"name": name, "sessions": len(summary.sessions[name]), "drafts": msgspec.to_builtins(drafted)}
            for name, drafted in drafts.items()
        ],
        "left_over": [
            {"folder": folder, "sessions": sorted(keys)} for folder, keys in summary.left_over.items()
        ],
        "other_agents": [
            {"name": name, "files": files} for name, files in summary.other_agents.most_common()
        ],
        "warnings": summary.warnings,
    }
