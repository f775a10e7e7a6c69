import random

from learnings.signs.review import similarity
from learnings.signs.review.similarity import SUGGEST_ABOVE, Index

SIGNS = {
    "clock": "Freeze the clock in scheduler tests",
    "seed": "Seed the database before browser tests. They time out on an empty database.",
    "empty": "",
    "reseed": "Browser tests need a seeded database: an empty database makes them time out.",
    "thin": "Keep handlers thin",
}


def test_a_reworded_sign_comes_first_and_unrelated_ones_pad_the_list():
    (first, high), (second, low), last = Index(SIGNS).nearest("seed")
    assert (first, second, last) == ("reseed", "clock", ("empty", 0))
    assert high > SUGGEST_ABOVE > low > 0


def test_a_filter_narrows_the_answer():
    assert Index(SIGNS).nearest("seed", among=lambda key: key in ("thin", "seed")) == [("thin", 0)]


def test_ties_keep_their_order():
    assert Index(dict.fromkeys([3, 1, 2], "same words")).nearest(1) == [(3, 1), (2, 1)]


def test_text_without_spaces_is_compared_too():
    index = Index({1: "テストの前にデータベースを起動する", 2: "時計を固定", 3: "データベースを先に起動"})
    assert index.nearest(1, count=1)[0][0] == 3


def test_a_duplicate_is_found_when_common_words_are_skipped(monkeypatch):
    monkeypatch.setattr(similarity, "POSTINGS_PER_QUERY", 50)
    dice = random.Random(1)
    texts = {n: " ".join(f"w{int(dice.paretovariate(0.4))}" for _ in range(40)) for n in range(300)}
    index = Index({**texts, "copy": texts[250] + " and more words"})
    assert index.nearest("copy")[0][0] == 250
