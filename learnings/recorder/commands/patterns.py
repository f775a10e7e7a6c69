from collections.abc import Sequence
from typing import Any, BinaryIO

import click

from core.accounts.actors import COMMAND_LINE
from core.repos.commands import repo_option
from core.repos.models import Repository
from core.terminal import json_option, print_json, print_table, say, warn
from core.text.wording import count
from learnings.recorder import curation, queries, ranking, sharing
from learnings.recorder.commands.options import build, category_option, classification_options
from learnings.recorder.formats.exchange import Export, merge_exports, read_export
from learnings.recorder.formats.schema import Classification
from learnings.recorder.formats.write import json_file
from learnings.recorder.models import Pattern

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
@json_option
def list_patterns(name: str, scope: str, category: str | None, limit: int, as_json: bool) -> None:
    """List the commonest patterns. A category in brackets is a suggestion."""
    repository, everything = Repository.objects.named(name), Repository.objects.all()
    if scope == "project":
        rows = ranking.project_patterns(repository, category=category or "", limit=limit)
    else:
        rows = ranking.cross_project_patterns(repository, everything, category=category or "", limit=limit)
    if as_json:
        print_json({"patterns": rows})
    else:
        headings = ["Id", "Pattern", "Occurrences", "Category", "Last seen", "Repositories"]
        print_table(
            headings, map(_cells, rows), empty="No patterns yet. They appear as failures are recorded."
        )


@patterns.command()
@pattern_argument
@click.option("--name", "pattern", help="A new name.")
@classification_options
def edit(key: int, clear: list[str], **stated: Any) -> None:
    """Rename or describe a pattern."""
    pattern = _find(key)
    changes = dict.fromkeys(clear) | build(Classification, stated).model_dump(exclude_unset=True)
    curation.describe(pattern, Classification.model_validate(changes), by=COMMAND_LINE)
    say(f"Saved “{pattern}”.")


@patterns.command()
@pattern_argument
@click.option("--undo", is_flag=True, help="Unmute it.")
def mute(key: int, undo: bool) -> None:
    """Keep a pattern out of rankings, advice and cascades."""
    pattern = _find(key)
    curation.set_muted(pattern, not undo, by=COMMAND_LINE)
    say(f"{'Unmuted' if undo else 'Muted'} “{pattern}”.")


@patterns.command()
@pattern_argument
@click.argument("others", metavar="OTHER_ID...", type=int, nargs=-1, required=True)
def join(key: int, others: Sequence[int]) -> None:
    """Merge other patterns of a repository into the first."""
    pattern = _find(key)
    for sentence in curation.merge(pattern, [_find(other) for other in others], by=COMMAND_LINE):
        warn(sentence)
    say(f"“{pattern}” now has {count(pattern.occurrences, 'record')}.")


@patterns.command()
@pattern_argument
@click.argument("records", metavar="RECORD_ID...", nargs=-1, required=True)
@click.option("--name", required=True, help="The new pattern's name.")
def split(key: int, records: Sequence[str], name: str) -> None:
    """Move records to a new pattern, and print its id."""
    say(str(curation.split(_find(key), name, records=records, by=COMMAND_LINE).pk))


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


def _find(key: int) -> Pattern:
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
        category,
        row["last_seen"][:10],
        repositories,
    ]
