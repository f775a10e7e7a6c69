"""The zip that a ClaudeChain run uploads, with what the run cost."""

import io
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

from claudestep.formats.entries import (
    Dollars,
    Entry,
    EntryReader,
    Moment,
    Name,
    Number,
    OperationEntry,
    RunId,
)
from core.text.json_files import JsonFile, UnreadableJson
from core.text.problems import Problem

NAME_PREFIX = "task-metadata-"
MAX_BYTES = 1024 * 1024
"""For the zip and for the file in it. Real ones are under a kilobyte."""
PLACEHOLDER_MODEL = "claude-sonnet-4"


class ArtifactEntry(Entry):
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
class Artifact:
    pr_number: int
    run_id: int
    operations: list[OperationEntry]
    """Empty where the run recorded no cost."""


def read_artifact(archive: bytes) -> tuple[Artifact | None, list[Problem]]:
    try:
        reader = EntryReader(JsonFile(_unzip(archive)))
    except UnreadableJson as error:
        return None, [error.problem]
    entry = reader.entry(ArtifactEntry, reader.file.value, ())
    if entry is None:
        return None, reader.problems
    return Artifact(entry.pr_number, entry.workflow_run_id, _operations(reader, entry)), reader.problems


def _unzip(archive: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as members:
            name = next((name for name in members.namelist() if name.endswith(".json")), None)
            if name is None:
                raise UnreadableJson(None, "The artifact holds no JSON file.")
            with members.open(name) as member:
                data = member.read(MAX_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UnreadableJson(None, "The artifact is not a zip file that can be opened.") from error
    if len(data) > MAX_BYTES:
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
