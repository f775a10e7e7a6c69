"""Finds a text's nearest neighbours: cosine over TF-IDF, with sublinear counts and without stop words."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import islice
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
Vector = dict[str, float]

SUGGEST_ABOVE = 0.3
POSTINGS_PER_QUERY = 2_000
CANDIDATES = 20
UNSPACED = (
    "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, Japanese and Chinese put no spaces between words.
)
WORD = re.compile(rf"([{UNSPACED}]+)|([^\W{UNSPACED}]{{2,}})")
STOP_WORD_TEXT = """
    about above after again all also always an and any are as at be because been before being below between
    both but by can cannot could did do does doing don down during each either else even ever every few for
    from further had has have having he her here him his how however if in instead into is it its itself
    just may me might more most much must my neither never no nor not now of off often on once one only or
    other our out over own per rather same she should since so some still such than that the their them then
    there these they this those through thus to too under until up upon us very via was we were what when
    where whether which while who whose why will with within without would yet you your
"""
# Most signs say to run or use something, so those verbs tell nothing either.
STOP_WORDS = frozenset([*STOP_WORD_TEXT.split(), "run", "use"])


class Index(Generic[K]):
    def __init__(self, documents: Mapping[K, str]) -> None:
        self._keys = list(documents)
        self._places = {key: place for place, key in enumerate(self._keys)}
        counts = [Counter(terms(text)) for text in documents.values()]
        spread = Counter(term for words in counts for term in words)
        rarity = {term: 1 + math.log((1 + len(counts)) / (1 + found)) for term, found in spread.items()}
        self._vectors = [_unit_vector(words, rarity) for words in counts]
        self._postings: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for place, vector in enumerate(self._vectors):
            for term, weight in vector.items():
                self._postings[term].append((place, weight))

    def nearest(
        self, key: K, count: int = 3, among: Callable[[K], bool] | None = None
    ) -> list[tuple[K, float]]:
        """Best first, with no cut-off. Ties keep the order in which the documents were given."""
        own = self._places[key]

        def is_wanted(place: int) -> bool:
            return place != own and (among is None or among(self._keys[place]))

        vector, wanted = self._vectors[own], max(count, CANDIDATES)
        rough = self._rough_scores(vector)
        ranked = sorted(rough, key=rough.__getitem__, reverse=True)
        candidates = list(islice(filter(is_wanted, ranked), wanted))
        unscored = (place for place in range(len(self._keys)) if place not in rough and is_wanted(place))
        candidates += islice(unscored, wanted - len(candidates))
        scored = ((-_cosine(vector, self._vectors[place]), place) for place in candidates)
        return [(self._keys[place], abs(score)) for score, place in heapq.nsmallest(count, scored)]

    def _rough_scores(self, vector: Vector) -> dict[int, float]:
        """Exact in a small index. In a large one the commonest words, which say least, are left out."""
        scores: dict[int, float] = defaultdict(float)
        budget = POSTINGS_PER_QUERY
        for term in sorted(vector, key=lambda term: len(self._postings[term])):
            own_weight = vector[term]
            for place, weight in self._postings[term]:
                scores[place] += own_weight * weight
            budget -= len(self._postings[term])
            if budget <= 0:
                break
        return scores


def terms(text: str) -> Iterator[str]:
    for unspaced, word in WORD.findall(text.casefold()):
        if unspaced:
            yield from (unspaced[start : start + 2] for start in range(max(1, len(unspaced) - 1)))
        elif word not in STOP_WORDS:
            yield word


def _unit_vector(counts: Counter[str], rarity: Mapping[str, float]) -> Vector:
    weights = {term: (1 + math.log(count)) * rarity[term] for term, count in counts.items()}
    length = math.hypot(*weights.values())
    return {term: weight / length for term, weight in weights.items()}


def _cosine(one: Vector, other: Vector) -> float:
    return round(math.fsum(one[term] * other[term] for term in one.keys() & other.keys()), 9)
