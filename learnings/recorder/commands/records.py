from typing import Any, BinaryIO

import click
from django.forms import model_to_dict

from core.accounts.actors import COMMAND_LINE
from core.errors import Refused
from core.repos.commands import chosen_repositories, repo_filter, repo_option
from core.repos.models import Repository
from core.terminal import json_option, print_json, print_table, say, warn
from core.text.decoding import NotText, decode
from learnings.recorder import curation, queries, recording, replies
from learnings.recorder.commands.options import build, classification_options
from learnings.recorder.configuring import configure
from learnings.recorder.diagnosis import diagnose
from learnings.recorder.formats.schema import (
    FAILURE_TYPES,
    ReportedClassification,
    ReportedFailure,
    ReportedResolution,
)
from learnings.recorder.forms import SettingsForm
from learnings.recorder.models import CascadeAction, HookAction, Record
from learnings.recorder.storing import Report


@click.group()
def records() -> None:
    """Record, resolve and classify failures."""


@records.command("list")
@repo_filter
@click.option("--epic", default="", help="Only this epic.")
@json_option
def list_records(name: str | None, epic: str, as_json: bool) -> None:
    """List records, oldest first."""
    found = queries.records_in(chosen_repositories(name), epic=epic)
    if as_json:
        print_json([replies.listed_record(record) for record in found.iterator()])
        return
    print_table(
        ["Record", "Repository", "Type", "Story", "Resolved", "Error"],
        (
            [r.record_id, r.repository, r.failure["type"], r.story, "yes" if r.fixed_at else "no", r.line]
            for r in found
        ),
        empty="No records yet. Add one with: signbook records add",
    )


@records.command()
@repo_option
@click.option("--type", "kind", type=click.Choice(FAILURE_TYPES), required=True)
@click.option("--error", help="The error's text.")
@click.option("--log", type=click.File("rb"), help="Read the error from a file; - for standard input.")
@click.option("--stack-trace")
@click.option("--file", help="Where it failed.")
@click.option("--line", type=int)
@click.option("--phase")
@click.option("--epic", "epic_id")
@click.option("--story", "story_id")
@click.option("--chunk", "chunk_id")
@click.option("--session", "session_id")
@click.option("--retries", type=int)
@click.option("--key", default="", help="Sending the same failure again with this key stores nothing.")
@json_option
def add(
    name: str, kind: str, log: BinaryIO | None, retries: int | None, key: str, as_json: bool, **context: Any
) -> None:
    """Record a failure and print its id. A cascade is reported on standard error."""
    if (log is None) == (context["error"] is None):
        raise click.UsageError("Give either --error or --log.")
    context["error"] = _text_of(log) if log else context["error"]
    failure = build(ReportedFailure, {"type": kind, "context": context, "retry_count": retries})
    recorded = recording.record_failure(
        Repository.objects.named(name), Report(failure, key=key), by=COMMAND_LINE
    )
    reply = replies.recorded_reply(recorded, Repository.objects.all())
    if as_json:
        print_json(reply)
        return
    say(recorded.record.record_id)
    if (cascade := reply["cascade"])["cascade_detected"]:
        warn(f"Cascade ({cascade['action']}). {cascade['diagnosis']['summary']}\n{cascade['recommendation']}")


@records.command()
@repo_option
@click.argument("record_id")
@click.option("--action", required=True, help="What was done.")
@click.option("--success/--failed", default=True, help="Whether it worked; by default it did.")
@click.option("--changed", "files_changed", multiple=True, metavar="PATH", help="A changed file. Repeatable.")
@json_option
def resolve(name: str, record_id: str, as_json: bool, **stated: Any) -> None:
    """Record what was done about a failure."""
    record = recording.record_resolution(
        _find(name, record_id), build(ReportedResolution, stated), by=COMMAND_LINE
    )
    _report(record, as_json, f"{record} is {'resolved' if record.fixed_at else 'still unresolved'}.")


@records.command()
@repo_option
@click.argument("record_id")
@click.option("--pattern", help="Records that name one pattern belong together.")
@classification_options
@json_option
def classify(name: str, record_id: str, as_json: bool, clear: list[str], **stated: Any) -> None:
    """State a failure's category, pattern and prevention rule."""
    clear += [field for field, value in stated.items() if value == ""]
    record = recording.classify(
        _find(name, record_id), build(ReportedClassification, stated), clear=clear, by=COMMAND_LINE
    )
    if record.overruled:
        warn(
            f"Its pattern has another {' and '.join(record.overruled)}, and that is what counts. "
            f"Change it with: signbook patterns edit {record.pattern_id}"
        )
    _report(record, as_json, f"{record} belongs to “{record.pattern}”.")


@records.command()
@repo_option
@click.argument("epic_id", metavar="EPIC")
@json_option
def aggregate(name: str, epic_id: str, as_json: bool) -> None:
    """Sum up an epic's failures."""
    report = replies.epic_reply(Repository.objects.named(name), epic_id)
    if as_json:
        print_json(report)
        return
    say(f"Epic {epic_id}: {report['resolved']} resolved and {report['unresolved']} unresolved.")
    if report["total_failures"]:
        print_table(["Category", "Failures"], report["by_category"].items())
        say("")
        print_table(
            ["Pattern", "Failures"], ([row["pattern"], row["occurrences"]] for row in report["top_patterns"])
        )
    for recommendation in report["recommendations"]:
        say(f"- {recommendation}")


@records.command()
@repo_filter
@click.option("--dismiss", type=int, metavar="ID", help="Clear this cascade first.")
@json_option
def cascades(name: str | None, dismiss: int | None, as_json: bool) -> None:
    """List the open cascades, with their diagnoses."""
    chosen, everything = chosen_repositories(name), Repository.objects.all()
    if dismiss is not None:
        curation.dismiss(queries.find_cascade(chosen, dismiss), by=COMMAND_LINE)
    still_open = queries.cascades_in(chosen).filter(cleared_at=None)
    if as_json:
        print_json([replies.cascade_reply(cascade, everything) for cascade in still_open])
        return
    diagnosed = ((cascade, diagnose(cascade, everything)) for cascade in still_open)
    print_table(
        ["Id", "Repository", "What repeats", "Recommendation"],
        (
            [cascade.pk, cascade.repository, found.summary, found.recommendation]
            for cascade, found in diagnosed
        ),
        empty="No cascade is open.",
    )


@records.command()
@repo_option
@click.option("--threshold", type=int, help="Similar failures that make a cascade.")
@click.option("--window-stories", type=int, help="An epic's last stories that count.")
@click.option("--window-minutes", type=int, help="The minutes that count with no epic and no session.")
@click.option("--action", type=click.Choice(CascadeAction.values))
@click.option("--hook-action", type=click.Choice(HookAction.values), help="What the Claude Code hook does.")
@click.option("--publish/--no-publish", default=None, help="Write records and patterns to the repository.")
@json_option
def settings(name: str, as_json: bool, **changes: Any) -> None:
    """Show or change a repository's cascade rule and publishing."""
    recorder = configure(Repository.objects.named(name), changes, by=COMMAND_LINE)
    values = model_to_dict(recorder, SettingsForm.Meta.fields)
    if as_json:
        print_json(values)
    else:
        print_table(["Setting", "Value"], values.items())


def _find(name: str, record_id: str) -> Record:
    return recording.find_record(Repository.objects.named(name), record_id)


def _text_of(log: BinaryIO) -> str:
    try:
        return decode(log.read()).text
    except NotText as error:
        raise Refused(f"{log.name}: {error}") from error


def _report(record: Record, as_json: bool, message: str) -> None:
    if as_json:
        print_json(replies.record_reply(record))
    else:
        say(message)
