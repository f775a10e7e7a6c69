"""What a run reports about its cost: the zip that it uploads, and the comment on its pull request."""

import io
import re
import zipfile
import zlib
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from claudestep.formats.entries import (
    Dollars,
    EntryReader,
    JsonEntry,
    Moment,
    Name,
    Number,
    OperationEntry,
    RunId,
)
from core.text.json_files import JsonFile, UnreadableJson
from core.text.problems import Problem

ARTIFACT_PREFIX = "task-metadata-"
MAX_ARTIFACT_BYTES = 1024 * 1024
"""For the zip and for the file in it. Real ones are under a kilobyte."""
PLACEHOLDER_MODEL = "claude-sonnet-4"


class ArtifactEntry(JsonEntry):
    noun = "artifact"

    pr_number: Number
    workflow_run_id: RunId = 0
    created_at: Moment | None = None
    model: Name = ""
    total_cost_usd: Dollars | None = None
    ai_tasks: list[Any] = []


class ArtifactOperationEntry(OperationEntry):
    expected = frozenset({"type", "cost_usd"})


@dataclass(frozen=True)
class CostArtifact:
    pr_number: int
    run_id: int
    operations: list[OperationEntry]
    """Empty where the run recorded no cost."""


def read_artifact(archive: bytes) -> tuple[CostArtifact | None, list[Problem]]:
    try:
        reader = EntryReader(JsonFile(_unzip(archive)))
    except UnreadableJson as error:
        return None, [error.problem]
    entry = reader.entry(ArtifactEntry, reader.file.value, ())
    if entry is None:
        return None, reader.problems
    return CostArtifact(entry.pr_number, entry.workflow_run_id, _operations(reader, entry)), reader.problems


def _unzip(archive: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as members:
            name = next((name for name in members.namelist() if name.endswith(".json")), None)
            if name is None:
                raise UnreadableJson(None, "The artifact holds no JSON file.")
            with members.open(name) as member:
                data = member.read(MAX_ARTIFACT_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UnreadableJson(None, "The artifact is not a zip file that can be opened.") from error
    if len(data) > MAX_ARTIFACT_BYTES:
        raise UnreadableJson(None, "The file in the artifact is over 1 MB, and was not read.")
    return data


def _operations(reader: EntryReader, entry: ArtifactEntry) -> list[OperationEntry]:
    listed = reader.entries(ArtifactOperationEntry, entry.ai_tasks, ("ai_tasks",))
    operations: list[OperationEntry] = [operation for _, operation in listed]
    # A total of 0 is what ClaudeChain writes when it was never told the cost.
    if not operations and entry.total_cost_usd:
        operations = [OperationEntry(type="PRCreation", model=entry.model, cost_usd=entry.total_cost_usd)]
    for operation in operations:
        operation.created_at = operation.created_at or entry.created_at
        if (operation.type, operation.model, operation.tokens_input) == ("PRSummary", PLACEHOLDER_MODEL, 0):
            operation.model = ""  # ClaudeChain writes this name whichever model did the work.
    return operations if any(operation.cost_usd for operation in operations) else []


HEADING = re.compile(r"^#{1,4} [^\w\n]{0,8}Cost Breakdown[ \t\r]*$", re.MULTILINE | re.IGNORECASE)
RUN_LINK = re.compile(r"/actions/runs/([0-9]{1,18})\b")
AMOUNT = re.compile(r"\$([0-9]{1,3},?[0-9]{3}|[0-9]{1,3})(\.[0-9]{1,9})?")
COUNT = re.compile(r"[0-9]{1,3}(?:,?[0-9]{3}){0,3}")

WHOLE_RUN = "WholeRun"
TYPES = {
    "task completion": "PRCreation",
    "main refactoring task": "PRCreation",
    "summary generation": "PRSummary",
    "pr summary generation": "PRSummary",
    "review": "CodeReview",
}
TOKEN_FIELDS = {
    "input": "tokens_input",
    "output": "tokens_output",
    "cache read": "tokens_cache_read",
    "cache write": "tokens_cache_write",
}
"""In the order of the per-model table's columns."""

Row = list[str]


class UnreadableCost(ValueError):
    pass


@dataclass(frozen=True)
class CostComment:
    run_id: int
    operations: list[OperationEntry]
    """They add up to the comment's total exactly. Empty where the run recorded no cost."""


def has_cost(body: str) -> bool:
    return HEADING.search(body) is not None


def read_cost_comment(body: str) -> CostComment:
    """A comment lists cost by step and by model, separately. With several models, that list is used."""
    section = HEADING.split(body)[-1]  # The summary above the last heading is free text from a model.
    rows = [_cells(line) for line in section.splitlines() if line.lstrip().startswith("|")]
    steps, total = _steps(rows)
    models = _models(rows)
    operations = models if len(models) > 1 else _by_step(steps, models[0] if models else _tokens(rows))
    _settle_rounding(operations, total)
    runs = RUN_LINK.findall(section)
    measured = total or any(operation.tokens_input or operation.tokens_output for operation in operations)
    return CostComment(int(runs[-1]) if runs else 0, operations if measured else [])


def _cells(line: str) -> Row:
    return [cell.strip(" \t*`") for cell in line.strip().strip("|").split("|")]


def _amount(cell: str) -> Decimal | None:
    return Decimal(cell[1:].replace(",", "")) if AMOUNT.fullmatch(cell) else None


def _count(cell: str) -> int:
    return int(cell.replace(",", "")) if COUNT.fullmatch(cell) else 0


def _steps(rows: list[Row]) -> tuple[list[tuple[str, Decimal]], Decimal]:
    steps: list[tuple[str, Decimal]] = []
    for row in rows:
        if len(row) == 2 and (amount := _amount(row[1])) is not None:
            if row[0].lower() == "total":
                return steps, amount
            steps.append((TYPES.get(row[0].lower(), row[0][:100]), amount))
    raise UnreadableCost("Its cost breakdown has no `Total` row with an amount in dollars.")


def _models(rows: list[Row]) -> list[OperationEntry]:
    return [
        OperationEntry.model_validate(
            {"type": WHOLE_RUN, "model": row[0][:100], "cost_usd": amount}
            | dict(zip(TOKEN_FIELDS.values(), map(_count, row[1:5]), strict=True))
        )
        for row in rows
        if len(row) == 6 and row[0].lower() != "total" and (amount := _amount(row[5])) is not None
    ]


def _tokens(rows: list[Row]) -> OperationEntry:
    counts = {row[0].lower(): _count(row[1]) for row in rows if len(row) == 2}
    fields = {field: counts.get(label, 0) for label, field in TOKEN_FIELDS.items()}
    return OperationEntry.model_validate({"type": WHOLE_RUN, **fields})


def _by_step(steps: list[tuple[str, Decimal]], whole: OperationEntry) -> list[OperationEntry]:
    """Tokens are known only for the whole run, so its first step carries them."""
    operations = [OperationEntry(type=kind, model=whole.model, cost_usd=amount) for kind, amount in steps]
    if not operations:
        return [whole]
    for field in TOKEN_FIELDS.values():
        setattr(operations[0], field, getattr(whole, field))
    return operations


def _settle_rounding(operations: list[OperationEntry], total: Decimal) -> None:
    """Each row was rounded on its own. The largest rows absorb the difference from the total."""
    gap = total - sum(operation.cost_usd or 0 for operation in operations)
    for operation in sorted(operations, key=lambda operation: operation.cost_usd or 0, reverse=True):
        cost = operation.cost_usd or Decimal(0)
        operation.cost_usd = max(cost + gap, Decimal(0))
        gap -= operation.cost_usd - cost
