"""The `signbook import` command, and all that it prints."""

import json
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, repeat
from pathlib import Path

import click
import msgspec
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from core.errors import Refused
from core.terminal import GivenPath, json_option, print_json, say, warn
from core.text.limits import MEGABYTE
from core.text.wording import count
from learnings.agents.client.importer.destinations import configured_destination
from learnings.agents.client.importer.importer import Importer, Options, Summary
from learnings.agents.protocol import NAME_CHARS, Drafted, FailureReport, Upload
from learnings.signs.confidence import LEVELS, MEDIUM

MOST_WARNINGS = 30


def _pull_request_of_workflow() -> int | None:
    found = re.match(r"refs/pull/(\d+)/", os.environ.get("GITHUB_REF", ""))
    return int(found[1]) if found else None


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=GivenPath(readable=False))
@click.option(
    "--repo", metavar="NAME", help="The repository. By default, each session's is found by its folder."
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
@click.option("--again", is_flag=True, help="Read whole files, even where they were imported before.")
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
    again: bool,
    as_json: bool,
) -> None:
    """Import Claude Code transcripts from files and folders, such as ~/.claude/projects.

    Only usage, redacted failures and their fixes are kept. With SIGNBOOK_URL and SIGNBOOK_TOKEN they go to
    that server.
    """
    destination = configured_destination(start_django)
    options = Options(repo, run_id[:NAME_CHARS], branch[:NAME_CHARS], pr, again)
    if dry_run or preview:
        is_read = not as_json and (preview or sys.stdout.isatty())
        with printed_preview() if is_read else _printed_uploads() as show:
            summary = Importer(destination, options, instead_of_sending=show).run(paths)
        _report_problems(summary)
        other = "--dry-run --json prints every byte" if is_read else "--preview prints it for reading"
        click.echo(f"Dry run: nothing was sent or stored. {_files(summary)} {other}.", err=True)
        return
    with _progress_bar() as on_progress:
        summary = Importer(destination, options).run(
            paths, on_progress, meanwhile=lambda: destination.check(repo, reviewer=auto_approve)
        )
    _report_problems(summary)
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


def _report_problems(summary: Summary) -> None:
    for warning in summary.warnings[:MOST_WARNINGS]:
        warn(warning)
    if len(summary.warnings) > MOST_WARNINGS:
        warn(f"There are {len(summary.warnings) - MOST_WARNINGS:,} more warnings; --json lists them all.")
    for folder, sessions in sorted(summary.left_over.items()):
        example = f" ({min(sessions)})" if len(sessions) == 1 else ""
        warn(f"Left over: {count(len(sessions), 'session')}{example} from {folder or 'an unknown folder'}.")
    if summary.left_over:
        warn("Those folders are gone, or match no connected repository. Connect it, or name one with --repo.")
    if not summary.files_read and not summary.files_unchanged:
        raise Refused("No transcript was found. Claude Code keeps its own in ~/.claude/projects.")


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
        parts.append(f"{drafted.too_weak:,} below --confidence-min")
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
        "warnings": summary.warnings,
    }


@dataclass
class RepositoryPreview:
    """What would be sent to one repository."""

    sessions: set[str] = field(default_factory=set)
    messages: int = 0
    checksums: int = 0
    models: set[str] = field(default_factory=set)
    branches: set[str] = field(default_factory=set)
    failures: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each one's lines, by its tool call."""

    def add(self, upload: Upload) -> None:
        for session in upload.sessions:
            self.sessions.add(session.key)
            self.messages += len(session.messages)
            self.checksums += len(session.successes)
            self.models.update(message.model for message in session.messages)
            self.branches.update([session.branch], (message.branch for message in session.messages))
            self.failures |= {failure.key: tuple(_lines(failure)) for failure in session.failures}

    def show(self, repository: str) -> None:
        say(f"{repository}: {count(len(self.sessions), 'session')}")
        say(f"  Usage:     the ids, times and token counts of {count(self.messages, 'message')}")
        say(f"  Models:    {', '.join(sorted(self.models)) or 'none'}")
        say(f"  Branches:  {', '.join(sorted(filter(None, self.branches))) or 'none'}")
        say(f"  Worked:    {count(self.checksums, 'checksum')} of programs, subcommands and option names")
        say(f"  Failures:  {len(self.failures):,}")
        for (first, *rest), times in Counter(self.failures.values()).most_common():
            say("")
            say(f"  {first}" + (f"  ({times:,} times)" if times > 1 else ""))
            for line in rest:
                say(f"      {line}")
        say("")


@contextmanager
def printed_preview() -> Iterator[Callable[[str, Upload], None]]:
    """Collects the uploads that it is given, and prints their preview at the end."""
    previews: defaultdict[str, RepositoryPreview] = defaultdict(RepositoryPreview)
    yield lambda repository, upload: previews[repository].add(upload)
    for repository, preview in sorted(previews.items()):
        preview.show(repository)


def _lines(failure: FailureReport) -> Iterator[str]:
    yield f"{failure.tool or 'Unknown tool'}: {failure.command}".removesuffix(": ")
    if failure.folder:
        yield f"in {failure.folder}"
    yield from failure.error.splitlines()
    yield from (f"rule {found.rule}: {found.message}".removesuffix(": ") for found in failure.findings)
    if fix := failure.fix:
        yield from (f"-> then: {step}" for step in fix.between)
        yield f"-> worked: {'the same call' if fix.command == failure.command else fix.command}"
