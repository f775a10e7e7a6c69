"""What `reflect` keeps between runs, in a private file for each repository. It never leaves the machine."""

from collections.abc import Iterable
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from core.errors import Refused
from core.home import create_data_folder, data_folder, replacing
from core.text.checksums import digest
from learnings.agents.client.reflect.lessons import TypedLesson, same_lesson
from learnings.agents.client.reflect.moments import Moment

MOST_MOMENTS = 5000
MOST_LEADS = 40


class Memory(Struct):
    name: str
    read: set[str] = set()
    """The keys of the moments and failures that a model has read."""
    moments: list[Moment] = []
    """The newest of those moments. Claude Code deletes old transcripts, and a lesson can take longer."""
    leads: list[str] = []
    """The keys of moments that a model asked to see again."""
    waiting: list[TypedLesson] = []
    sent: list[TypedLesson] = []
    skipped: list[TypedLesson] = []

    @classmethod
    def load(cls, destination: str, repository: str) -> Self:
        empty = cls(digest(f"{destination} {repository}"))
        try:
            return msgspec.json.decode(empty.file.read_bytes(), type=cls)
        except FileNotFoundError:
            return empty
        except msgspec.DecodeError as error:
            raise Refused(f"{empty.file} is damaged: {error}. Delete it, and all is read again.") from error

    @property
    def file(self) -> Path:
        return data_folder() / "reflect" / f"{self.name}.json"

    def save(self) -> None:
        create_data_folder()
        self.file.parent.mkdir(mode=0o700, exist_ok=True)
        with replacing(self.file) as new:
            new.write_bytes(msgspec.json.encode(self))

    def keep(self, moments: Iterable[Moment], leads: Iterable[str]) -> None:
        by_key = {moment.key: moment for moment in (*self.moments, *moments)}
        self.read.update(by_key)
        self.moments = sorted(by_key.values(), key=lambda moment: moment.at)[-MOST_MOMENTS:]
        self.leads = list(dict.fromkeys([*leads, *self.leads]))[:MOST_LEADS]

    def undecided(self, lesson: TypedLesson) -> TypedLesson | None:
        """None if it was skipped. One that was sent returns only with new sessions, as it was worded then."""
        if same_lesson(lesson, self.skipped):
            return None
        if sent := same_lesson(lesson, self.sent):
            sessions = sent.sessions | lesson.sessions
            return replace(sent, sessions=sessions) if sessions != sent.sessions else None
        return lesson

    def add(self, found: TypedLesson) -> None:
        if lesson := self.undecided(found):
            if twin := same_lesson(lesson, self.waiting):
                twin.sessions |= lesson.sessions
            else:
                self.waiting.append(lesson)

    def settle(self, lesson: TypedLesson, *, is_sent: bool) -> None:
        self.waiting = [one for one in self.waiting if one is not lesson]
        self.sent = [one for one in self.sent if one.title != lesson.title]
        (self.sent if is_sent else self.skipped).append(lesson)
        self.save()
