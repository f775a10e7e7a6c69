"""Checks a model's suggestions against the evidence, and tells which lessons are the same."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypeVar

from msgspec import Struct

from core.text.redaction import redact
from learnings.agents.client.reflect.moments import Moment
from learnings.agents.client.reflect.replies import Suggestion
from learnings.agents.protocol import NAME_CHARS, TEXT_CHARS, Known, KnownSign, RecurringFailure
from learnings.signs.review.sameness import Advice, Wording

SHORTEST_QUOTE = 6


class TypedLesson(Struct):
    """A lesson in what a person typed. It stays on their machine until they send it."""

    title: str
    problem: str
    solution: str
    quote: str
    sessions: set[str]
    worded_by: str = ""
    ignored_rule: str = ""
    failure: RecurringFailure | None = None
    first_title: str = ""
    """Its title before the person edited it."""
    shares_quote: bool = False


Worded = TypeVar("Worded", TypedLesson, KnownSign)


class Source(NamedTuple):
    """A moment or a failure that can be quoted."""

    words: str
    sessions: Sequence[str]
    failure: RecurringFailure | None = None


class Evidence:
    """All that a quote may come from."""

    def __init__(self, moments: Iterable[Moment], known: Known) -> None:
        self._sources = [Source(comparable(moment.text), [moment.session]) for moment in moments]
        self._sources += [Source(comparable(failure_text(one)), one.sessions, one) for one in known.failures]
        self._rules = [rule.text for rule in known.rules]

    def lesson(self, suggestion: Suggestion, worded_by: str) -> TypedLesson | None:
        """None if its quote is nowhere, or its text is empty or too long for a sign."""
        texts = suggestion.title, suggestion.problem, suggestion.solution
        title, problem, solution = (" ".join(redact(text).split()) for text in texts)
        quoted = self._quoted(suggestion.quote)
        fits = len(title) <= NAME_CHARS and len(problem + solution) <= 2 * TEXT_CHARS
        if not (quoted and fits and title and problem and solution):
            return None
        sources = quoted + [
            source for quote in suggestion.more_quotes or () for source in self._quoted(quote)
        ]
        sessions = {session for source in sources for session in source.sessions}
        rule = next((rule for rule in self._rules if quotes(suggestion.ignored_rule or "", rule)), "")
        quote = suggestion.quote[:TEXT_CHARS]
        return TypedLesson(
            title, problem, solution, quote, sessions, worded_by, rule[:TEXT_CHARS], quoted[0].failure
        )

    def _quoted(self, quote: str) -> list[Source]:
        words = comparable(quote)
        return [source for source in self._sources if words in source.words and len(words) >= SHORTEST_QUOTE]


def failure_text(failure: RecurringFailure) -> str:
    fix = f" -> then worked: {failure.fix}" if failure.fix else ""
    return " ".join(f"{failure.command} -> failed: {failure.error}{fix}".split())


def comparable(text: str) -> str:
    """Its words alone, since models change case, spacing and quotation marks as they copy."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def quotes(quote: str, text: str) -> bool:
    return len(words := comparable(quote)) >= SHORTEST_QUOTE and words in comparable(text)


def same_lesson(lesson: TypedLesson, others: Sequence[Worded]) -> Worded | None:
    """A model is told to keep a lesson's title. Other wordings are compared as the server compares them."""
    title, advice = comparable(lesson.title), _advice(lesson.title, lesson.solution)
    for other in others:
        titles = [other.title, other.first_title] if isinstance(other, TypedLesson) else [other.title]
        if title in map(comparable, filter(None, titles)) or advice.is_same_as(
            _advice(other.title, other.solution)
        ):
            return other
    return None


@cache
def _advice(title: str, solution: str) -> Advice:
    return Advice(Wording(title, "", solution))
