"""`signbook records` and `signbook patterns`."""

from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, TypeVar

import click
from django.forms import model_to_dict
from pydantic import ValidationError

from core.accounts.actors import COMMAND_LINE
from core.errors import Refused
from core.repos.commands import chosen_repositories, repo_filter, repo_option
from core.repos.models import Repository
from core.terminal import json_option, print_json, print_table, say, warn
from core.text.decoding import NotText, text_of
from core.text.wording import count, loss
from learnings.recorder import queries, schemas
from learnings.recorder.cascades.diagnosis import diagnose
from learnings.recorder.formats.exchange import Export, merge_exports, read_export
from learnings.recorder.formats.schema import (
    CATEGORIES,
    FAILURE_TYPES,
    Classification,
    ReportedClassification,
    ReportedFailure,
    ReportedResolution,
    Section,
)
from learnings.recorder.formats.write import json_file
from learnings.recorder.forms import SettingsForm
from learnings.recorder.models import CascadeAction, HookAction, Pattern, Record
from learnings.recorder.patterns import curation, ranking, sharing
from learnings.recorder.patterns.search import PatternSearch
from learnings.recorder.records import recording
from learnings.recorder.records.storage import NewFailure
from learnings.recorder.settings import configure

Built = TypeVar("Built", bound=Section)

CLEARABLE = {
    "name": "pattern",
    "category": "category",
    "preventable": "preventable",
    "rule": "prevention_rule",
}

DAY = click.DateTime(["%Y-%m-%d"])

protocol_option = click.option(
    "--protocol-errors/--no-protocol-errors",
    "protocol_error",
    default=None,
    help="Only the tools' own errors, or only the others. By default, both.",
)
category_option = click.option("--category", type=click.Choice(CATEGORIES))


def classification_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "--clear",
        type=click.Choice(list(CLEARABLE)),
        multiple=True,
        callback=lambda _context, _option, names: [CLEARABLE[name] for name in names],
        help="Empty this field. Repeatable.",
    )(command)
    command = click.option("--rule", "prevention_rule", help="How to prevent it.")(command)
    command = click.option("--preventable/--not-preventable", default=None)(command)
    return category_option(command)


def build(section: type[Built], values: dict[str, Any]) -> Built:
    try:
        return section.model_validate({key: value for key, value in values.items() if value is not None})
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise Refused(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from invalid


@click.group()
def records() -> None:
    """Record, resolve and classify failures."""


@records.command("list")
@repo_filter
@click.option("--epic", default="", help="Only this epic.")
@protocol_option
@json_option
def list_records(name: str | None, epic: str, protocol_error: bool | None, as_json: bool) -> None:
    """List records, oldest first."""
    found = queries.records_in(chosen_repositories(name), epic=epic, protocol_error=protocol_error)
    if as_json:
        print_json([schemas.listed_record(record) for record in found.iterator()])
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
        Repository.objects.named(name), NewFailure(failure, key=key), by=COMMAND_LINE
    )
    reply = schemas.recorded_reply(recorded, COMMAND_LINE)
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
        _record(name, record_id), build(ReportedResolution, stated), by=COMMAND_LINE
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
        _record(name, record_id), build(ReportedClassification, stated), clear=clear, by=COMMAND_LINE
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
    report = schemas.epic_reply(Repository.objects.named(name), epic_id)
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
        print_json([schemas.cascade_reply(cascade, everything) for cascade in still_open])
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


def _record(name: str, record_id: str) -> Record:
    return recording.find_record(Repository.objects.named(name), record_id)


def _text_of(log: BinaryIO) -> str:
    try:
        return text_of(log.read())
    except NotText as error:
        raise Refused(f"{log.name}: {error}") from error


def _report(record: Record, as_json: bool, message: str) -> None:
    if as_json:
        print_json(schemas.record_reply(record))
    else:
        say(message)


pattern_argument = click.argument("key", metavar="ID", type=int)
exports_argument = click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.File("rb"))
output_option = click.option(
    "-o", "--output", type=click.File("wb", atomic=True), default="-", help="By default, standard output."
)


@click.group()
def patterns() -> None:
    """Rank, curate and share patterns of failure."""


@patterns.command("list")
@repo_option
@click.option(
    "--scope", type=click.Choice(["project", "cross-project"]), default="project", show_default=True
)
@category_option
@click.option("--limit", type=click.IntRange(1, 100_000), default=10, show_default=True)
@click.option(
    "--order", type=click.Choice(list(ranking.SORT_KEYS)), help="Rank by this, and not by occurrences."
)
@click.option("--since", type=DAY, metavar="DAY", help="Count only the failures of this day and later.")
@click.option("--until", type=DAY, metavar="DAY", help="Count only the failures of this day and earlier.")
@protocol_option
@json_option
def list_patterns(name: str, scope: str, limit: int, as_json: bool, **filters: Any) -> None:
    """List the commonest patterns. A category in brackets is a suggestion."""
    repository, everything = Repository.objects.named(name), Repository.objects.all()
    asked = PatternSearch(**{key: value for key, value in filters.items() if value is not None})
    if scope == "project":
        rows = ranking.project_patterns(repository, asked, limit=limit)
    else:
        rows = ranking.cross_project_patterns(repository, everything, asked, limit=limit)
    if as_json:
        print_json({"patterns": rows})
    else:
        headings = [
            "Id",
            "Pattern",
            "Occurrences",
            "Sessions",
            "Cost (est.)",
            "Category",
            "Last seen",
            "Repositories",
        ]
        print_table(
            headings, map(_cells, rows), empty="No patterns yet. They appear as failures are recorded."
        )


@patterns.command()
@pattern_argument
@click.option("--name", "pattern", help="A new name.")
@classification_options
def edit(key: int, clear: list[str], **stated: Any) -> None:
    """Rename or describe a pattern."""
    pattern = _pattern(key)
    changes = dict.fromkeys(clear) | build(Classification, stated).model_dump(exclude_unset=True)
    curation.describe(pattern, Classification.model_validate(changes), by=COMMAND_LINE)
    say(f"Saved “{pattern}”.")


@patterns.command()
@pattern_argument
@click.option("--undo", is_flag=True, help="Unmute it.")
def mute(key: int, undo: bool) -> None:
    """Keep a pattern out of rankings, advice and cascades."""
    pattern = _pattern(key)
    curation.set_muted(pattern, not undo, by=COMMAND_LINE)
    say(f"{'Unmuted' if undo else 'Muted'} “{pattern}”.")


@patterns.command()
@pattern_argument
@click.argument("others", metavar="OTHER_ID...", type=int, nargs=-1, required=True)
def join(key: int, others: Sequence[int]) -> None:
    """Merge other patterns of a repository into the first."""
    pattern = _pattern(key)
    for sentence in curation.merge(pattern, [_pattern(other) for other in others], by=COMMAND_LINE):
        warn(sentence)
    say(f"“{pattern}” now has {count(pattern.occurrences, 'record')}.")


@patterns.command()
@pattern_argument
@click.argument("records", metavar="RECORD_ID...", nargs=-1, required=True)
@click.option("--name", required=True, help="The new pattern's name.")
def split(key: int, records: Sequence[str], name: str) -> None:
    """Move records to a new pattern, and print its id."""
    say(str(curation.split(_pattern(key), name, records=records, by=COMMAND_LINE).pk))


@patterns.command()
@repo_option
@output_option
def export(name: str, output: BinaryIO) -> None:
    """Write a repository's patterns, and those that it imported, as portable JSON."""
    output.write(json_file(sharing.export_patterns(Repository.objects.named(name)).model_dump(mode="json")))


@patterns.command("import")
@repo_option
@exports_argument
def import_patterns(name: str, files: Sequence[BinaryIO]) -> None:
    """Add exported patterns to a repository's cross-project view."""
    taken = sharing.import_patterns(Repository.objects.named(name), _read(files), by=COMMAND_LINE)
    say(sharing.in_words(taken))


@patterns.command()
@exports_argument
@output_option
def merge(files: Sequence[BinaryIO], output: BinaryIO) -> None:
    """Combine exports into one."""
    merged = merge_exports(_read(files))
    output.write(json_file(merged.model_dump(mode="json")))


def _pattern(key: int) -> Pattern:
    return queries.find_pattern(Repository.objects.all(), key)


def _read(files: Sequence[BinaryIO]) -> list[Export]:
    return [read_export(file, file.name) for file in files]


def _cells(row: ranking.Row) -> list[object]:
    category = f"({row['category']})" if row["category_suggested"] else row["category"] or ""
    repositories = ", ".join(row["repositories"])
    return [
        row["id"] or "",
        row["pattern"],
        row["occurrences"],
        row["sessions"],
        loss(row["cost_usd"], row["seconds"]),
        category,
        row["last_seen"][:10],
        repositories,
    ]
