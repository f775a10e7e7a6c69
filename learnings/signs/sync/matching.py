"""Which backlog entry is which sign."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from core.text.redaction import redact
from learnings.signs.backlog.entries import Entry
from learnings.signs.fields import WORDING, digest
from learnings.signs.models import Sign

LONGEST_NAME = 200


def name_of(entry: Entry) -> str:
    return redact(entry.id)[:LONGEST_NAME]


def match_entries(entries: Iterable[Entry], signs: Iterable[Sign]) -> list[tuple[Entry, Sign | None]]:
    """Every entry in order, with its sign if it has one.

    Entries that share an id are told apart by their text first, so that deleting one of them does not
    hand its decision to the other.
    """
    free: dict[str, list[Sign]] = defaultdict(list)
    for sign in sorted(signs, key=lambda sign: (sign.gone_at is not None, sign.entry_line)):
        free[sign.name].append(sign)
    named = [(entry, name_of(entry)) for entry in entries]
    matched: dict[int, Sign] = {}
    tests: list[Callable[[Entry, Sign], bool]] = [
        lambda entry, sign: _knows(sign, entry, *WORDING),
        lambda entry, sign: _knows(sign, entry, "title"),
        # A sign that was never written cannot be an entry with other words, whatever its id.
        lambda entry, sign: bool(sign.base or sign.delivery_id),
    ]
    for is_match in tests:
        for index, (entry, name) in enumerate(named):
            if index not in matched and (found := next((s for s in free[name] if is_match(entry, s)), None)):
                free[name].remove(found)
                matched[index] = found
    return [(entry, matched.get(index)) for index, (entry, _) in enumerate(named)]


def _knows(sign: Sign, entry: Entry, *fields: str) -> bool:
    return all(
        digest(getattr(entry, field)) in (sign.base.get(field), *sign.edits.get(field, ()))
        for field in fields
    )
