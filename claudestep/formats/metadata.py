"""projects/NAME.json on the metadata branch, schema 2."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator

from claudestep.formats.entries import EntryReader, JsonEntry, Moment, Name, Number, OperationEntry, Text
from core.text.decoding import NotText, text_of
from core.text.json_files import JsonFile, Path, UnreadableJson
from core.text.problems import Checked, Problem
from core.text.redaction import redact
from core.text.wording import count

SCHEMA_MAJOR = "2"
STATES = ("open", "merged", "closed")

OperationKey = tuple[int, str, int]
"""Run, type, and which one of that run and type it is."""


def _known_state(state: str) -> str:
    if state.lower() not in STATES:
        raise ValueError("it should be open or merged or closed")
    return state.lower()


class ProjectEntry(JsonEntry):
    noun = "project"
    expected = frozenset({"schema_version", "project", "last_updated", "tasks", "pull_requests"})

    schema_version: Name = ""
    project: Name = ""
    last_updated: Moment | None = None
    tasks: list[Any] = []
    pull_requests: list[Any] = []


class TaskEntry(JsonEntry):
    noun = "task"
    expected = frozenset({"description"})

    index: Number
    description: Text = ""
    status: Name = ""
    """Informative only: a task's status is derived from its pull requests."""


class PullRequestEntry(JsonEntry):
    noun = "pull request"
    expected = frozenset({"task_index", "branch_name", "pr_state", "created_at"})

    pr_number: Number
    task_index: Number | None = None
    branch_name: Name = ""
    reviewer: Name = ""
    pr_state: Annotated[Name, AfterValidator(_known_state)] | None = None
    created_at: Moment | None = None
    merged_at: Moment | None = None
    closed_at: Moment | None = None
    title: Text = ""
    ai_operations: list[Any] = []


@dataclass(frozen=True)
class ListedPullRequest:
    entry: PullRequestEntry
    operations: dict[OperationKey, OperationEntry]
    is_complete: bool
    """False if damage may hide one of its operations."""


@dataclass(frozen=True)
class Metadata:
    project: ProjectEntry
    tasks: list[TaskEntry]
    pull_requests: list[ListedPullRequest]

    @property
    def summary(self) -> str:
        return f"{count(len(self.tasks), 'task')}, {count(len(self.pull_requests), 'pull request')}"


def read_metadata(data: bytes) -> tuple[Metadata | None, list[Problem]]:
    try:
        reader = EntryReader(JsonFile(data))
    except UnreadableJson as error:
        return None, [error.problem]
    project = _read_project(reader)
    if project is None:
        return None, reader.problems
    tasks = _read_tasks(reader, project)
    pull_requests = _read_pull_requests(reader, project)
    return Metadata(project, tasks, pull_requests), sorted(reader.problems, key=lambda found: found.line or 0)


def keyed(operations: list[OperationEntry]) -> dict[OperationKey, OperationEntry]:
    seen: defaultdict[tuple[int, str], int] = defaultdict(int)
    by_key = {}
    for operation in operations:
        kind = operation.workflow_run_id, operation.type
        by_key[(*kind, seen[kind])] = operation
        seen[kind] += 1
    return by_key


def _read_project(reader: EntryReader) -> ProjectEntry | None:
    raw = reader.file.value
    if not isinstance(raw, dict) or not {"schema_version", "pull_requests"} & raw.keys():
        reader.report((), "This is not ClaudeStep metadata: it has no `pull_requests`.", unread=True)
        return None
    version = str(raw.get("schema_version") or SCHEMA_MAJOR).strip()
    if version.removeprefix("v").split(".")[0] != SCHEMA_MAJOR:
        message = f"Schema version {redact(version)[:20]} is not supported: Signbook reads {SCHEMA_MAJOR}.x."
        reader.report(("schema_version",), f"{message} The file was not read.", unread=True)
        return None
    return reader.entry(ProjectEntry, raw, ())


def _read_tasks(reader: EntryReader, project: ProjectEntry) -> list[TaskEntry]:
    tasks: dict[int, TaskEntry] = {}
    for path, task in reader.entries(TaskEntry, project.tasks, ("tasks",)):
        if task.index in tasks:
            reader.report(path, f"Task {task.index} is listed twice. The last was used.")
        tasks[task.index] = task
    return sorted(tasks.values(), key=lambda task: task.index)


def _read_pull_requests(reader: EntryReader, project: ProjectEntry) -> list[ListedPullRequest]:
    listed: dict[int, ListedPullRequest] = {}
    # A repeated key hides its earlier value, which could be any pull request's operations.
    hides_a_value = any(problem.unread for problem in reader.file.problems)
    for path, entry in reader.entries(PullRequestEntry, project.pull_requests, ("pull_requests",)):
        operations = _read_operations(reader, entry, path)
        written = project.pull_requests[int(path[-1])].get("ai_operations")
        is_complete = not hides_a_value and (
            written is None or (isinstance(written, list) and len(written) == len(operations))
        )
        if earlier := listed.get(entry.pr_number):
            reader.report(path, f"Pull request {entry.pr_number} is listed twice. The two were read as one.")
            operations, is_complete = earlier.operations | operations, is_complete and earlier.is_complete
        listed[entry.pr_number] = ListedPullRequest(entry, operations, is_complete)
    return list(listed.values())


def _read_operations(
    reader: EntryReader, entry: PullRequestEntry, path: Path
) -> dict[OperationKey, OperationEntry]:
    read = reader.entries(OperationEntry, entry.ai_operations, (*path, "ai_operations"))
    return keyed([operation for _, operation in read])


# `signbook check` recognises the format by its text, so that it also names a file that no longer parses.
OPENING = re.compile(r"\s*(?:(?://|/\*|```|<{7}).*\s+){0,5}\{")
METADATA_KEYS = re.compile(r'"pull_requests"\s*:|"schema_version"\s*:[^{}\[\]]{0,200}"project"\s*:')


def check_metadata(data: bytes) -> Checked | None:
    """For `signbook check`. None if this is not a metadata file."""
    try:
        text = text_of(data)
    except NotText:
        return None
    if not (OPENING.match(text) and METADATA_KEYS.search(text)):
        return None
    metadata, problems = read_metadata(data)
    if metadata is None:
        return Checked("metadata", "nothing read", [], problems)
    return Checked(
        "metadata", metadata.summary, [_item(listed) for listed in metadata.pull_requests], problems
    )


def _item(listed: ListedPullRequest) -> dict[str, Any]:
    operations = listed.operations.values()
    costs = [operation.cost_usd for operation in operations if operation.cost_usd is not None]
    return listed.entry.as_json() | {
        "cost_usd": sum(costs) if costs else None,
        "ai_operations": [operation.as_json() for operation in operations],
    }
