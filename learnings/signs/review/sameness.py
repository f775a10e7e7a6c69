"""Tells whether two wordings give the same advice. In doubt it says no, since a reviewer can still merge."""

import re
from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from learnings.signs.review.similarity import terms

FILLER_TEXT = """
    use run call add make keep prefer ensure sure need want should please remember get go let
    install manage manager package dependency library project repo repository codebase code file change
    command tool agent team new here thing way directly plain bare every hand manually
"""
CLAUSE_END = re.compile(r"[,;:.!?](?:\s|$)|[\n()\u2014]| - | but ")
OPTION_OR_NUMBER = re.compile(r"(?<![\w-])--?[a-z][\w-]*|\b\d+(?:\.\d+)*\b")
TURN = re.compile(
    r"(?<![\w-])(?:(?P<against>not|never|no|\w+n['\u2019]t|dont|cannot|instead of|rather than|over)"
    r"|(?P<omit>avoid|stop|skip|forget|without)|(?P<before>before)|(?P<after>after))(?![\w-])"
)
ENDING = re.compile(r"(?<=\w{3})(?:ations?|ate[sd]?|ating|ings?|ers?|ie[sd]|e[sd]|(?<!s)s|[ey])$")
DOUBLED = re.compile(r"(?<=\w\w)(\w)\1$")
SIDES = FOR, AGAINST, BEFORE, AFTER = "for", "against", "before", "after"


def _stem(word: str) -> str:
    return DOUBLED.sub(r"\1", ENDING.sub("", word))


FILLER = frozenset(map(_stem, FILLER_TEXT.split()))


def _words(text: str) -> set[str]:
    return ({_stem(term) for term in terms(text)} - FILLER) | set(OPTION_OR_NUMBER.findall(text.casefold()))


def _sides(text: str) -> dict[str, str]:
    """Whether each word is advised, warned against, or follows "before" or "after". Omits mixed ones."""
    found = defaultdict(set)
    for clause in CLAUSE_END.split(text.casefold()):
        side, start = FOR, 0
        for turn in (*TURN.finditer(clause), None):
            for word in _words(clause[start : turn and turn.start()]):
                found[word].add(side)
            if turn:
                # "Never skip linting" advises linting.
                flipped = FOR if side == AGAINST else AGAINST
                side, start = flipped if turn["omit"] else str(turn.lastgroup), turn.end()
    return {word: sides.pop() for word, sides in found.items() if len(sides) == 1}


class Wording(NamedTuple):
    title: str
    problem: str
    solution: str


class Advice:
    """The words of a sign that carry its meaning."""

    def __init__(self, wording: Wording) -> None:
        self.wording = wording
        self.title, self.solution = _words(wording.title), _words(wording.solution)
        self.advice = self.title | self.solution
        self.mentioned = self.advice | _words(wording.problem)
        # The title has the last word on what is advised.
        side_of = _sides(wording.solution) | _sides(wording.title)
        self.sides = {side: {word for word in side_of if side_of[word] == side} for side in SIDES}

    @property
    def point(self) -> set[str]:
        """What another wording must advise on too: words in both title and solution, options and numbers."""
        repeated = self.title & self.solution
        words = repeated if len(repeated) > 1 else self.title  # One word may be only the tool's name.
        exact = {word for word in self.advice if OPTION_OR_NUMBER.fullmatch(word)}
        # "Use pnpm" says what "Use pnpm, not npm" does.
        return (words - self.sides[AGAINST] if words & self.sides[FOR] else words) | exact

    def contradicts(self, other: "Advice") -> bool:
        ours, theirs = self.sides, other.sides
        if any(ours[one] & theirs[two] and theirs[one] & ours[two] for one, two in combinations(SIDES, 2)):
            return True  # The same words, with their places swapped.
        # "Do not mock the database" does not warn against databases, if the other warns against mocks too.
        is_opposed = ours[AGAINST] & theirs[FOR] or theirs[AGAINST] & ours[FOR]
        is_reordered = ours[BEFORE] & theirs[AFTER] or theirs[BEFORE] & ours[AFTER]
        return bool(is_reordered or (is_opposed and not ours[AGAINST] & theirs[AGAINST]))

    def may_be(self, other: "Advice") -> bool:
        """Enough to believe a sender who says that the two are one lesson."""
        return bool(self.mentioned & other.mentioned) and not self.contradicts(other)

    def is_same_as(self, other: "Advice") -> bool:
        shared = self.advice & other.advice
        # Such as "Use uv" and "Use poetry", however alike the rest is.
        each_has_its_own = self.title - other.mentioned and other.title - self.mentioned
        return (
            bool(shared)
            and 2 * len(shared) >= min(len(self.advice), len(other.advice))
            and self.point <= other.advice
            and other.point <= self.advice
            and not each_has_its_own
            and not self.contradicts(other)
        )
