"""Pairs each backlog entry with its sign, and merges the two field by field. Callers save the sign."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain

from django.utils import timezone

from core.accounts.actors import SIGNBOOK
from core.repos.models import WriteMode
from core.text.checksums import digest
from core.text.redaction import redact, redact_all
from learnings.signs.backlog.entries import CORRECTION_KEYS, BacklogEntry
from learnings.signs.models import MERGED_FIELDS, REVIEWED_FIELDS, WORDING, Sign, Status
from learnings.signs.review.fields import base_of
from learnings.signs.review.status import add_history, follow_file, move, take_back

MOST_EVIDENCE = 1_000_000
SESSION_ID = re.compile(r"(?:session-)?([\w.-]{1,80})", re.ASCII)


def without_secrets(entry: BacklogEntry) -> BacklogEntry:
    """A redacted copy of the entry. This is slow, so a sync does it before its transaction."""
    fields = ("status", *WORDING, "target", "confidence", "source", "extra", "text")
    return replace(entry, **{field: redact_all(getattr(entry, field)) for field in fields})


def fill_from_entry(sign: Sign, entry: BacklogEntry, redacted: BacklogEntry) -> None:
    for field in MERGED_FIELDS:
        setattr(sign, field, getattr(redacted, field))
    sign.status = status_of(redacted)
    # The origin is written into the instruction file, so only something shaped like an id may become one.
    session = SESSION_ID.fullmatch(str(redacted.source.get("session", "")))
    sign.origin = f"session-{session[1]}" if session else "import-backlog"
    if sign.status in (Status.APPLIED, Status.RETIRED):
        sign.applied_at = _parse_time(entry.extra.get("applied-at"))
    _store_merge_base(sign, entry, redacted)


def merge_entry(sign: Sign, entry: BacklogEntry, redacted: BacklogEntry) -> None:
    """Merges the entry into its sign. A change on one side wins; different ones on both are a conflict."""
    if sign.gone_at:
        sign.gone_at = None
        add_history(sign, "back in the backlog", by=SIGNBOOK)
    if (status := status_of(redacted)) != sign.file_status:
        _merge_status(sign, status)
    before, edited = sign.values, set(sign.edits)
    if changed := [field for field in MERGED_FIELDS if _merge_field(sign, field, getattr(entry, field))]:
        note = ", ".join(changed)
        if any(getattr(sign, field) != before[field] for field in edited):
            note += f". This overwrote an edit made here, because the sign is {sign.status}."
        add_history(sign, "changed in the backlog", by=SIGNBOOK, note=note, before=before)
    if _has_unpublished_decision(sign) and set(changed) & set(REVIEWED_FIELDS):
        take_back(sign, by=SIGNBOOK, note="Its text or target changed after the decision.")
    _store_merge_base(sign, entry, redacted)


def mark_gone(sign: Sign) -> None:
    """Marks a sign whose entry was removed. One that was never in the backlog is only not published yet."""
    if sign.base and sign.gone_at is None:
        sign.gone_at, sign.conflicts = timezone.now(), {}
        add_history(sign, "gone from the backlog", by=SIGNBOOK)


def status_of(entry: BacklogEntry) -> str:
    retired = entry.status == Status.APPLIED and entry.extra.get("retired-at")
    return Status.RETIRED if retired else entry.status[:50]


def _merge_field(sign: Sign, field: str, raw: str) -> bool:
    """Merges one field, and says whether that changed the sign. It compares hashes of unredacted text."""
    theirs, ours = digest(raw), sign.edits.get(field, [])
    if ours and theirs == ours[-1]:
        del sign.edits[field]
        return sign.conflicts.pop(field, None) is not None
    if theirs == base_of(sign, field):
        return False
    if theirs in ours:  # An earlier edit of Signbook's has come back.
        return sign.conflicts.pop(field, None) is not None
    if ours and (sign.status in (Status.PENDING, Status.APPROVED) or _has_unpublished_decision(sign)):
        sign.conflicts[field] = redact(raw)
    else:
        sign.edits.pop(field, None)
        setattr(sign, field, redact(raw))
    return True


def _merge_status(sign: Sign, status: str) -> None:
    """Handles a change of the entry's status to `status`."""
    is_retiring = sign.status == Status.RETIRED and sign.file_status != Status.RETIRED
    is_decided_here = is_retiring or _has_unpublished_decision(sign)
    sign.file_status = status
    sign.conflicts.pop("status", None)
    if status == sign.status:
        return
    if not is_decided_here:
        follow_file(sign, status)
    elif (sign.status, status) == (Status.APPROVED, Status.APPLIED):
        _merge_applied(sign)
    elif status != Status.PENDING and not (is_retiring and status == Status.APPLIED):
        sign.conflicts["status"] = status
        add_history(sign, "in conflict", by=SIGNBOOK, note=f"The backlog says {status}.")


def _merge_applied(sign: Sign) -> None:
    """Handles an entry that says applied for an approved sign. Only the instruction file can prove that."""
    delivery = sign.delivery if sign.is_delivered else None
    # A correction that has been made no longer fits its file.
    if sign.found_in or (delivery and (delivery.mode == WriteMode.PUSH or sign.misfit)):
        move(sign, Status.APPLIED, by=SIGNBOOK)
    elif delivery:
        what = "Its old text was put back" if sign.is_correction else "Its block was removed"
        take_back(sign, by=SIGNBOOK, note=f"{what} before the branch was merged.")
    # Otherwise only the status was edited, and the block is still to be published.


def _has_unpublished_decision(sign: Sign) -> bool:
    """Whether a reviewer approved or rejected it, and that has not reached the default branch."""
    is_rejecting = sign.status == Status.REJECTED and sign.file_status != Status.REJECTED
    return bool(sign.decided_by) and (sign.status == Status.APPROVED or is_rejecting)


def _store_merge_base(sign: Sign, entry: BacklogEntry, redacted: BacklogEntry) -> None:
    """Keeps the entry as it was read, for the next sync to compare with."""
    sign.name, sign.file_status, sign.is_draft = name_of(entry), status_of(redacted), False
    sign.base = {field: digest(getattr(entry, field)) for field in MERGED_FIELDS}
    if entry.id_generated:
        sign.base["id"] = "generated"
    sign.entry_line = entry.line
    if redacted.text != sign.entry_text:
        sign.entry_text, sign.source = redacted.text, redacted.source
        sign.extra = {
            key: value for key, value in redacted.extra.items() if key not in CORRECTION_KEYS.values()
        }
        sign.evidence = max(sign.evidence, _stated_evidence(entry))
    if sign.file_status == sign.status == Status.REJECTED:
        sign.reason = str(sign.extra.get("rejection-reason", sign.reason))
    if not sign.is_open_in_file and sign.status == sign.file_status:
        sign.conflicts = {}


def _stated_evidence(entry: BacklogEntry) -> int:
    stated = str(entry.source.get("instances", ""))
    return min(int(stated[:9]), MOST_EVIDENCE) if stated.isdecimal() else int(bool(entry.source))


def _parse_time(text: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(text))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


LONGEST_NAME = 200


def name_of(entry: BacklogEntry) -> str:
    return redact(entry.id)[:LONGEST_NAME]


def match_entries(
    entries: Iterable[BacklogEntry], signs: Iterable[Sign]
) -> list[tuple[BacklogEntry, Sign | None]]:
    """Every entry in order, with its sign if it has one. The surest kinds of match are made first.

    Entries that share an id are told apart by their text, so that deleting one of them does not hand its
    decision to the other. An entry with no id is followed by its text, since its name changes with its title.
    """
    pairs = _Pairs(entries, signs)
    pairs.by_name(lambda entry, sign: _has_had_text(sign, entry, *WORDING))
    pairs.by_text(*WORDING)
    pairs.by_name(lambda entry, sign: _has_had_text(sign, entry, "title"))
    pairs.by_text("problem", "solution")
    # A sign that was never published cannot be an entry with other words, whatever its id.
    pairs.by_name(lambda entry, sign: bool(sign.base or sign.delivery_id))
    pairs.by_text("problem")
    pairs.by_text("solution")
    return [(entry, pairs.matched.get(index)) for index, (entry, _) in enumerate(pairs.named)]


class _Pairs:
    def __init__(self, entries: Iterable[BacklogEntry], signs: Iterable[Sign]) -> None:
        self.named = [(entry, name_of(entry)) for entry in entries]
        self.matched: dict[int, Sign] = {}
        self.free: dict[str, list[Sign]] = defaultdict(list)
        for sign in sorted(signs, key=lambda sign: (sign.gone_at is not None, sign.entry_line)):
            self.free[sign.name].append(sign)

    def by_name(self, is_match: Callable[[BacklogEntry, Sign], bool]) -> None:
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

    def _unmatched(self) -> list[tuple[int, BacklogEntry, str]]:
        return [(index, *named) for index, named in enumerate(self.named) if index not in self.matched]

    def _pair(self, index: int, sign: Sign) -> None:
        self.free[sign.name].remove(sign)
        self.matched[index] = sign


def _has_had_text(sign: Sign, entry: BacklogEntry, *fields: str) -> bool:
    """Whether each of these fields says what was last read for the sign, or was typed in Signbook since."""
    return all(
        digest(getattr(entry, field)) in (sign.base.get(field), *sign.edits.get(field, ()))
        for field in fields
    )
