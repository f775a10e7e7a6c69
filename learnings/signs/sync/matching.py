"""Which backlog entry is which sign."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain

from core.text.redaction import redact
from learnings.signs.backlog.entries import Entry
from learnings.signs.fields import WORDING, digest
from learnings.signs.models import Sign

LONGEST_NAME = 200


def name_of(entry: Entry) -> str:
    return redact(entry.id)[:LONGEST_NAME]


def match_entries(entries: Iterable[Entry], signs: Iterable[Sign]) -> list[tuple[Entry, Sign | None]]:
    """Every entry in order, with its sign if it has one. The surest kinds of match are made first.

    Entries that share an id are told apart by their text, so that deleting one of them does not hand its
    decision to the other. An entry with no id is followed by its text, since its name changes with its title.
    """
    pairs = _Pairs(entries, signs)
    pairs.by_name(lambda entry, sign: _knows(sign, entry, *WORDING))
    pairs.by_text(*WORDING)
    pairs.by_name(lambda entry, sign: _knows(sign, entry, "title"))
    pairs.by_text("problem", "solution")
    # A sign that was never written cannot be an entry with other words, whatever its id.
    pairs.by_name(lambda entry, sign: bool(sign.base or sign.delivery_id))
    pairs.by_text("problem")
    pairs.by_text("solution")
    return [(entry, pairs.matched.get(index)) for index, (entry, _) in enumerate(pairs.named)]


class _Pairs:
    def __init__(self, entries: Iterable[Entry], signs: Iterable[Sign]) -> None:
        self.named = [(entry, name_of(entry)) for entry in entries]
        self.matched: dict[int, Sign] = {}
        self.free: dict[str, list[Sign]] = defaultdict(list)
        for sign in sorted(signs, key=lambda sign: (sign.gone_at is not None, sign.entry_line)):
            self.free[sign.name].append(sign)

    def by_name(self, is_match: Callable[[Entry, Sign], bool]) -> None:
        for index, entry, name in self._unmatched():
            if found := next((sign for sign in self.free[name] if is_match(entry, sign)), None):
                self._pair(index, found)

    def by_text(self, *fields: str) -> None:
        """Matches a sign whose entry had no id, if it is the only one with these words."""
        by_words = defaultdict(list)
        for sign in chain.from_iterable(self.free.values()):
            if sign.base.get("id") == "generated" and not sign.gone_at:
                by_words[tuple(sign.base[field] for field in fields)].append(sign)
        for index, entry, name in self._unmatched() if by_words else ():
            words = [getattr(entry, field) for field in fields]
            if all(words) and (entry.id_generated or not self.free[name]):
                alike = by_words[tuple(map(digest, words))]
                if len(alike) == 1:
                    self._pair(index, alike.pop())

    def _unmatched(self) -> list[tuple[int, Entry, str]]:
        return [(index, *named) for index, named in enumerate(self.named) if index not in self.matched]

    def _pair(self, index: int, sign: Sign) -> None:
        self.free[sign.name].remove(sign)
        self.matched[index] = sign


def _knows(sign: Sign, entry: Entry, *fields: str) -> bool:
    return all(
        digest(getattr(entry, field)) in (sign.base.get(field), *sign.edits.get(field, ()))
        for field in fields
    )
