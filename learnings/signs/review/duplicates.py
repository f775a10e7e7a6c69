"""Finds a sign's likely duplicates, and hands over evidence and patterns when a reviewer merges two signs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from uuid import UUID

from learnings.signs.models import WORDING, Backlog, InstructionFile, Proposal, Sign
from learnings.signs.review.similarity import SUGGEST_ABOVE, Index, terms

WORDS_THAT_SUFFICE, SHARE_OF_TITLE, SHARE_OF_SOLUTION = 6, 3 / 4, 2 / 3


class RuleInFile(NamedTuple):
    """A rule or block in an instruction file that belongs to no sign."""

    file_pk: int
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Neighbour:
    score: float
    sign: Sign | None = None
    rule: RuleInFile | None = None
    is_likely_duplicate: bool = False

    @property
    def excerpt(self) -> str:
        return self.sign.solution if self.sign else self.rule.text if self.rule else ""


def nearest(sign: Sign) -> list[Neighbour]:
    """The signs and rules of the same repository that are most like this sign, the closest first."""
    found = _index_of(sign.repository_id).nearest(sign.pk)
    signs = sign.repository.signs.in_bulk([key for key, _ in found if isinstance(key, int)])
    neighbours = []
    for key, score in found:
        is_close = score >= SUGGEST_ABOVE
        if isinstance(key, int):
            other = signs[key]
            corrects_other_lines = (
                sign.is_correction and other.is_correction and sign.old_text != other.old_text
            )
            neighbours.append(Neighbour(score, other, None, is_close and not corrects_other_lines))
        elif not _is_at_fault(key, sign):
            neighbours.append(Neighbour(score, None, key, is_close and _says_the_same(key, sign)))
    return neighbours


def _is_at_fault(rule: RuleInFile, sign: Sign) -> bool:
    """A rule that the sign corrects or contradicts has its words, and says the opposite."""
    cause = sign.grounds.get("rule") or {}
    is_cause = bool(cause.get("causes_it")) and (cause["path"], cause["line"]) == (rule.path, rule.line)
    return is_cause or (rule.path == sign.path and rule.text in " ".join(sign.old_text.split()))


def _says_the_same(rule: RuleInFile, sign: Sign) -> bool:
    """A short rule scores high for naming the same tool or folder. It must also hold the sign's advice."""
    words, title, solution = (set(terms(text)) for text in (rule.text, sign.title, sign.solution))
    return (
        len(words & (title | solution)) >= WORDS_THAT_SUFFICE
        or len(words & title) >= max(1, SHARE_OF_TITLE * len(title))
        or len(words & solution) >= max(1, SHARE_OF_SOLUTION * len(solution))
    )


def similar_refs(repository_id: int) -> Callable[[Sign], list[str]]:
    """For listing many signs of one repository: a function that gives the ids of each one's nearest signs."""
    index = _index_of(repository_id)
    refs: dict[object, str] = dict(Sign.objects.filter(repository=repository_id).values_list("pk", "ref"))
    return lambda sign: [refs[key] for key, _ in index.nearest(sign.pk, among=refs.__contains__)]


def _index_of(repository_id: int) -> Index[int | RuleInFile]:
    stamp = Backlog.objects.filter(repository=repository_id).values_list("text_stamp", flat=True).first()
    return _build_index(repository_id, stamp)


@lru_cache(maxsize=16)
def _build_index(repository_id: int, text_stamp: UUID | None) -> Index[int | RuleInFile]:
    """`text_stamp` is only part of the cache's key: it changes whenever any text does."""
    documents: dict[int | RuleInFile, str] = {}
    claimed = set()
    signs = Sign.objects.filter(repository=repository_id)
    for pk, *wording, path, line in signs.values_list("pk", *WORDING, "found_in", "found_at_line"):
        documents[pk] = "\n".join(wording)
        claimed.add((path, line))
    for file in InstructionFile.objects.filter(repository=repository_id, gone_at=None).defer("text"):
        # An applied sign can be a bullet, which is read as a rule too.
        in_blocks = file.lines_in_blocks()
        for rule in file.rules:
            if rule["line"] not in in_blocks:
                documents[RuleInFile(file.pk, file.path, rule["line"], rule["text"])] = rule["text"]
        for block in file.blocks:
            if (file.path, block["line"]) not in claimed:
                key = RuleInFile(file.pk, file.path, block["line"], f"{block['title']}: {block['solution']}")
                documents[key] = "\n".join(block[field] for field in WORDING)
    return Index(documents)


def merge_chain(duplicate: Sign) -> list[Sign]:
    """The sign that `duplicate` was merged into, then the one that that was merged into, and so on."""
    chain = [duplicate]
    while (survivor := chain[-1].merged_into) and survivor not in chain:
        chain.append(survivor)
    return chain[1:]


def add_duplicate(duplicate: Sign, into: Sign) -> None:
    """Gives the duplicate's evidence, senders and patterns to the sign that stays."""
    duplicate.merged_into = into
    duplicate.save(update_fields=["merged_into"])
    for survivor in merge_chain(duplicate):
        survivor.evidence += duplicate.evidence - duplicate.said_in
        count_senders(survivor)
        new = set(duplicate.patterns.all()) - set(survivor.patterns.all())
        survivor.patterns.add(*new)
        survivor.borrowed_patterns.add(*new)


def remove_duplicate(duplicate: Sign) -> None:
    """Undoes a merge, if there was one. The other sign keeps its own links, and other duplicates'."""
    if not (survivors := merge_chain(duplicate)):
        return
    duplicate.merged_into = None
    duplicate.save(update_fields=["merged_into"])
    for survivor in survivors:
        survivor.evidence -= duplicate.evidence - duplicate.said_in
        count_senders(survivor)
        others = survivor.duplicates.exclude(pk=duplicate.pk)
        returned = list(survivor.borrowed_patterns.exclude(signs__in=others))
        survivor.patterns.remove(*returned)
        survivor.borrowed_patterns.remove(*returned)


def proposals_of(sign: Sign) -> list[Proposal]:
    """Its own, and those of every sign that was merged into it."""
    family, found = set(), {sign.pk}
    while found:
        family |= found
        found = set(Sign.objects.filter(merged_into__in=found).values_list("pk", flat=True)) - family
    return list(Proposal.objects.filter(sign__in=family))


def count_senders(sign: Sign) -> None:
    """Counts each person and session behind the sign's proposals once, and saves its evidence."""
    proposals = proposals_of(sign)
    sessions = len({session for proposal in proposals for session in proposal.sessions})
    sign.evidence = max(0, sign.evidence - sign.said_in) + sessions
    sign.said_by, sign.said_in = len({proposal.sender for proposal in proposals}), sessions
    sign.save(update_fields=["evidence", "said_by", "said_in"])
