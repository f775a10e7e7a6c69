"""Joins spec.md with the metadata, matches pull requests to tasks, and derives each task's status."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from claudestep.models import Project, PullRequest, State, Task, TaskStatus
from claudestep.sync.tracking import TrackedRows

TaskKey = tuple[str, int]


class ListedTask(NamedTuple):
    """A task as one file has it. Stored as a list in ProjectFile.content."""

    number: int
    description: str
    hash: str
    ticked: bool = False
    unknown_fields: dict[str, Any] | None = None


class TaskList:
    """`spec` decides which tasks exist. Without one, the metadata's `listed` tasks do."""

    def __init__(
        self, project: Project, rows: TrackedRows[Task], spec: list[ListedTask], listed: list[ListedTask]
    ) -> None:
        self.rows = rows
        current = self._update_rows(project, _keyed(spec or listed))
        # A task keeps its words when tasks are inserted above it, so words are matched before numbers.
        self._by_words = {
            listed_task.number: current[key] for key, listed_task in _keyed(listed).items() if key in current
        }
        claimed = {id(task) for task in self._by_words.values()}
        self._by_index = {task.index: task for task in current.values() if id(task) not in claimed}
        self._by_pk = {task.pk: task for task in self.rows if task.pk}
        self._by_hash: dict[str, list[Task]] = defaultdict(list)
        for task in sorted(self.rows, key=lambda task: (task.gone, task.occurrence)):
            self._by_hash[task.hash].append(task)
        for listed_task in listed:
            if match := self._by_words.get(listed_task.number) or self._by_index.get(listed_task.number):
                match.unknown_fields = listed_task.unknown_fields

    def save_with(self, pulls: Iterable[PullRequest]) -> None:
        """Saves the tasks, and sets each pull request's task, attempt and orphan mark."""
        attempts: Counter[object] = Counter()
        newest: dict[int, PullRequest] = {}
        matches = []
        for pull in sorted(pulls, key=lambda pull: (pull.created_at, pull.number)):
            task = self._task_by_hash(pull, newest) if pull.task_hash else self._task_by_index(pull)
            names_task = bool(pull.task_hash) or pull.task_index is not None
            work = id(task) if task else (pull.task_hash, pull.task_index)
            attempts[work] += 1
            pull.attempt = attempts[work] if names_task else 1
            pull.orphan = names_task and (task is None or task.gone)
            newest[id(task)] = pull
            matches.append((pull, task))
        for task in self.rows:
            task.status = _status(task, newest.get(id(task)))
        self.rows.save(unique_by=["hash", "occurrence"])
        for pull, task in matches:
            pull.task_id = task.pk if task else None

    def _update_rows(self, project: Project, wanted: dict[TaskKey, ListedTask]) -> dict[TaskKey, Task]:
        stored = {(task.hash, task.occurrence): task for task in self.rows}
        for key, task in stored.items():
            task.gone = key not in wanted
        current = {}
        for key, listed_task in wanted.items():
            task = stored.get(key) or self.rows.add(project_id=project.pk, hash=key[0], occurrence=key[1])
            task.index, task.description, task.ticked = (
                listed_task.number,
                listed_task.description,
                listed_task.ticked,
            )
            current[key] = task
        return current

    def _task_by_hash(self, pull: PullRequest, newest: dict[int, PullRequest]) -> Task | None:
        """Tasks with the same words share a hash, and are worked through in order."""
        same_words = self._by_hash.get(pull.task_hash, [])
        same_words = [task for task in same_words if not task.gone] or same_words
        for task in same_words:
            if id(task) not in newest or newest[id(task)].state != State.MERGED:
                return task
        return same_words[-1] if same_words else None

    def _task_by_index(self, pull: PullRequest) -> Task | None:
        if pull.task_index is None:
            return None
        before = self._by_pk.get(pull.task_id or 0)
        still_there = before if before and not before.gone else None
        return (
            self._by_words.get(pull.task_index)
            or still_there
            or self._by_index.get(pull.task_index)
            or before
        )


def _keyed(listed_tasks: list[ListedTask]) -> dict[TaskKey, ListedTask]:
    seen: Counter[str] = Counter()
    keyed = {}
    for listed_task in listed_tasks:
        keyed[listed_task.hash, seen[listed_task.hash]] = listed_task
        seen[listed_task.hash] += 1
    return keyed


def _status(task: Task, newest: PullRequest | None) -> TaskStatus:
    if task.ticked or (newest and newest.state == State.MERGED):
        return TaskStatus.COMPLETED
    return TaskStatus.IN_PROGRESS if newest else TaskStatus.PENDING
