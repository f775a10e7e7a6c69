"""The epic, session or span of time in which a record's failure may have repeated."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet

from core.prepared import Prepared
from learnings.recorder.models import UNRESOLVED, Epic, Record, Recorder, RunKind


@dataclass(frozen=True)
class CascadeRun:
    kind: RunKind
    name: str
    scope: Q
    """Selects its records of one pattern, however old."""
    since: datetime | None = None

    @property
    def of_any_age(self) -> QuerySet[Record]:
        return Record.objects.filter(UNRESOLVED, self.scope)

    @property
    def failures(self) -> QuerySet[Record]:
        """Its unresolved failures, those in a cleared cascade included."""
        return self.of_any_age.filter(created_at__gte=self.since) if self.since else self.of_any_age


class FailingStory(NamedTuple):
    last_failed: datetime
    first_failed: datetime
    name: str


def run_of(record: Record, recorder: Recorder) -> CascadeRun:
    alike = Q(pattern=record.pattern_id, epic=record.epic)
    if record.epic:
        return CascadeRun(RunKind.EPIC, record.epic, alike & _last_stories(record, recorder.window_stories))
    if record.session:
        return CascadeRun(RunKind.SESSION, record.session, alike & Q(session=record.session))
    since = record.created_at - timedelta(minutes=recorder.window_minutes)
    return CascadeRun(RunKind.TIME, "", alike & Q(session=""), since)


def _last_stories(record: Record, size: int) -> Q:
    """Selects the records of the `size` stories around this record's."""
    stories = sorted(_failing_stories(record.repository_id, record.epic))
    began = {story.name: story.first_failed for story in stories}
    if len(began) <= 1:
        return Q()
    current = record.story or list(began)[-1]
    positions = _positions(record, current, list(began))
    end = min(max(positions[story] for story in began if story in positions), positions[current] + size - 1)
    window = [story for story in began if story in positions and end - size < positions[story] <= end]
    if len(window) == len(began):
        return Q()
    return Q(story__in=sorted(window)) | Q(story="", created_at__gte=min(began[story] for story in window))


def _failing_stories(repository: int, epic: str) -> Iterator[FailingStory]:
    """Steps from story to story in an index. GROUP BY would read every record of the epic."""
    story = ""
    while following := _first_after_story.objects(repository, epic, story):
        story = following[0].story
        (last,) = _last_of_story.objects(repository, epic, story)
        yield FailingStory(last.created_at, following[0].created_at, story)


@Prepared
def _first_after_story(repository: int, epic: str, story: str) -> QuerySet[Record]:
    later = Record.objects.filter(repository=repository, epic=epic, story__gt=story)
    return later.order_by("story", "created_at")[:1]


@Prepared
def _last_of_story(repository: int, epic: str, story: str) -> QuerySet[Record]:
    return Record.objects.filter(repository=repository, epic=epic, story=story).order_by("-created_at")[:1]


def _positions(record: Record, current: str, by_last_failure: list[str]) -> dict[str, int]:
    """The stories' order. Those that went well leave no record, so a queue or numbers are preferred."""
    queues = Epic.objects.filter(repository=record.repository_id, epic_id=record.epic)
    queue = queues.values_list("stories", flat=True).first() or []
    if current in queue:
        return {story: position for position, story in enumerate(queue)}
    numbered = re.compile(rf"{re.escape(record.epic)}[-.](\d{{1,9}})\b")
    numbers = {story: int(match[1]) for story in by_last_failure if (match := numbered.match(story))}
    return (
        numbers if current in numbers else {story: position for position, story in enumerate(by_last_failure)}
    )
