"""One repository's run: what is unread, the lessons in it, and sending them."""

from collections.abc import Mapping
from decimal import Decimal
from itertools import islice

from learnings.agents.client.importer.destinations import Destination
from learnings.agents.client.reflect.batches import Batch, batches_of, failure_key, prompt_for
from learnings.agents.client.reflect.lessons import Evidence, TypedLesson, quotes, same_lesson
from learnings.agents.client.reflect.memory import Memory
from learnings.agents.client.reflect.models import Model
from learnings.agents.client.reflect.moments import Moment
from learnings.agents.client.reflect.repeats import repeated_instructions
from learnings.agents.client.reflect.replies import read_reply
from learnings.agents.protocol import Proposed, SignProposal

MOST_REPEATS = 20


class Reflection:
    def __init__(
        self,
        destination: Destination,
        repository: str,
        moments: Mapping[str, Moment],
        size: int,
        *,
        again: bool,
    ) -> None:
        self.destination, self.repository, self.size = destination, repository, size
        self.known = destination.known(repository)
        self.memory = Memory.load(destination.name, repository)
        self.moments = {moment.key: moment for moment in self.memory.moments} | dict(moments)
        read = set() if again else self.memory.read
        unread = (moment for moment in moments.values() if moment.key not in read)
        failures = [failure for failure in self.known.failures if failure_key(failure) not in read]
        self.batches = batches_of(unread, failures, size)
        self.dropped = 0

    def read(self, batch: Batch, model: Model, most_dollars: Decimal) -> None:
        """A batch counts as read only once its lessons are saved, so a failure loses nothing."""
        name, memory = model.program.name, self.memory
        reply = read_reply(model.ask(prompt_for(batch, self.known, memory, self.size), most_dollars), name)
        evidence = Evidence(self.moments.values(), self.known)
        lessons = [evidence.lesson(suggestion, name) for suggestion in reply.suggestions]
        self.dropped += reply.malformed + lessons.count(None)
        for lesson in filter(None, lessons):
            memory.add(lesson)
        leads = (one.key for one in batch.moments if any(quotes(lead, one.text) for lead in reply.leads))
        memory.keep(batch.moments, leads)
        memory.read.update(map(failure_key, batch.failures))
        memory.save()

    def lessons(self) -> list[TypedLesson]:
        """Those that a model found and that wait for the person, the best first."""
        return sorted(filter(self._is_open, self.memory.waiting), key=lambda lesson: -len(lesson.sessions))

    def repeats(self) -> list[TypedLesson]:
        undecided = filter(None, map(self.memory.undecided, repeated_instructions(self.moments.values())))
        return list(islice(filter(self._is_open, undecided), MOST_REPEATS))

    def send(self, lesson: TypedLesson) -> Proposed:
        twin = same_lesson(lesson, self.known.signs)
        proposal = SignProposal(
            lesson.title,
            lesson.problem,
            lesson.solution,
            worded_by=lesson.worded_by,
            sessions=sorted(lesson.sessions),
            quote=lesson.quote if lesson.shares_quote else "",
            ignored_rule=lesson.ignored_rule,
            same_as=twin.id if twin else "",
            command=lesson.failure.command if lesson.failure else "",
            error=lesson.failure.error if lesson.failure else "",
        )
        proposed = self.destination.propose(self.repository, proposal)
        self.memory.settle(lesson, is_sent=True)
        return proposed

    def _is_open(self, lesson: TypedLesson) -> bool:
        twin = same_lesson(lesson, self.known.signs)
        return twin is None or twin.status == "pending"
