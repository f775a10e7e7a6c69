"""Finds likely lessons without a model: sentences that recur across sessions, or are stated as rules."""

import re
from collections import defaultdict
from collections.abc import Iterable

from core.text.wording import shortened
from learnings.agents.client.reflect.lessons import TypedLesson
from learnings.agents.client.reflect.moments import Moment
from learnings.signs.review.similarity import Index, terms

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。])")
RULE = re.compile(
    r"(?:^|[,:;] |\b(?:please|should|must|we|you|and) )(?:always|never)\b(?! mind| \w+ed\b)"
    r"|^(?:no\W+)?(?:please )?(?:(?:do not|don'?t) use|stop using|use .+ (?:instead of|not))\b"
    r"|\b(?:from now on|^in (?:the )?future|going forward|next time|every time you|remember (?:to|that)"
    r"|(?:do not|don'?t) (?:ever|forget)|in this (?:repo|repository|project|codebase),? we|our convention)\b"
    r"|(?:^|[,:;] )we (?:do not |don'?t |only )?(?:use|prefer)\b",
    re.I,
)
LINK_OR_COMMAND = re.compile(r"^/|://")
FEWEST_WORDS, LONGEST_SENTENCE, TITLE_CHARS = 4, 200, 80
ALIKE_ABOVE, MOST_ALIKE = 0.55, 30
RULE_WORTH_SESSIONS = 2
PROBLEM = "Agents do not do this unless they are told."


def repeated_instructions(moments: Iterable[Moment]) -> list[TypedLesson]:
    """The best first, in the person's own words."""
    said: defaultdict[str, set[str]] = defaultdict(set)
    for moment in moments:
        for sentence in filter(_may_instruct, SENTENCE_END.split(moment.text)):
            said[sentence].add(moment.session)
    index, lessons = Index({sentence: sentence for sentence in said}), []
    taken: set[str] = set()
    for sentence in sorted(said, key=lambda sentence: (-_worth(sentence, said[sentence]), len(sentence))):
        if sentence in taken:
            continue
        nearest = index.nearest(sentence, MOST_ALIKE)
        alike = {sentence, *(other for other, score in nearest if score > ALIKE_ABOVE)} - taken
        taken |= alike
        sessions = {session for one in alike for session in said[one]}
        if _worth(sentence, sessions) > 1:
            lessons.append(
                TypedLesson(shortened(sentence, TITLE_CHARS), PROBLEM, sentence, sentence, sessions)
            )
    return sorted(lessons, key=lambda lesson: -_worth(lesson.quote, lesson.sessions))


def _may_instruct(sentence: str) -> bool:
    """Steering such as "commit this" is too short to be a lesson."""
    if len(sentence) > LONGEST_SENTENCE or sentence.endswith("?") or LINK_OR_COMMAND.search(sentence):
        return False
    telling = len(set(terms(sentence)))
    if RULE.search(sentence):
        return telling > 0
    return telling > 1 and max(telling, len(sentence.split())) >= FEWEST_WORDS


def _worth(sentence: str, sessions: set[str]) -> int:
    return len(sessions) + RULE_WORTH_SESSIONS * bool(RULE.search(sentence))
