"""A sign's nearest neighbours in its repository. Only a person ever merges them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from learnings.signs.models import Backlog, InstructionFile, Sign
from learnings.signs.similarity import SUGGEST_ABOVE, Index


class Rule(NamedTuple):
    """Text in an instruction file that no backlog entry stands for."""

    file_pk: int
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Neighbour:
    score: float
    sign: Sign | None = None
    rule: Rule | None = None

    @property
    def is_likely_duplicate(self) -> bool:
        return self.score >= SUGGEST_ABOVE

    @property
    def excerpt(self) -> str:
        return self.sign.solution if self.sign else self.rule.text if self.rule else ""


def nearest(sign: Sign) -> list[Neighbour]:
    found = _index_of(sign.repository_id).nearest(sign.pk)
    signs = sign.repository.signs.in_bulk([key for key, _ in found if isinstance(key, int)])
    return [
        Neighbour(score, sign=signs[key]) if isinstance(key, int) else Neighbour(score, rule=key)
        for key, score in found
    ]


def similar_refs(repository_id: int) -> Callable[[Sign], list[str]]:
    """For listing many signs of one repository: a function that gives the ids of each one's nearest signs."""
    index = _index_of(repository_id)
    refs: dict[object, str] = dict(Sign.objects.filter(repository=repository_id).values_list("pk", "ref"))
    return lambda sign: [refs[key] for key, _ in index.nearest(sign.pk, among=refs.__contains__)]


def _index_of(repository_id: int) -> Index[int | Rule]:
    stamp = Backlog.objects.filter(repository=repository_id).values_list("text_stamp", flat=True).first()
    return _build_index(repository_id, stamp)


@lru_cache(maxsize=16)
def _build_index(repository_id: int, text_stamp: UUID | None) -> Index[int | Rule]:
    documents: dict[int | Rule, str] = {}
    claimed = set()
    columns = ("pk", "title", "problem", "solution", "found_in", "found_at_line")
    for pk, title, problem, solution, path, line in Sign.objects.filter(repository=repository_id).values_list(
        *columns
    ):
        documents[pk] = f"{title}\n{problem}\n{solution}"
        claimed.add((path, line))
    for file in InstructionFile.objects.filter(repository=repository_id, gone_at=None).defer("text"):
        # An applied sign can be a bullet, which is read as a rule too.
        in_blocks = {line for block in file.blocks for line in range(block["line"], block["end_line"] + 1)}
        for rule in file.rules:
            if rule["line"] not in in_blocks:
                documents[Rule(file.pk, file.path, rule["line"], rule["text"])] = rule["text"]
        for block in file.blocks:
            if (file.path, block["line"]) not in claimed:
                text = f"{block['title']}\n{block['problem']}\n{block['solution']}"
                documents[
                    Rule(file.pk, file.path, block["line"], f"{block['title']}: {block['solution']}")
                ] = text
    return Index(documents)
