"""The three-way merge of one backlog entry into its sign. Callers save the sign."""

import re
from datetime import UTC, datetime

from django.utils import timezone

from core.accounts.actors import SIGNBOOK
from core.repos.models import WriteMode
from core.text.redaction import redact, redact_all
from learnings.signs.backlog.entries import Entry
from learnings.signs.fields import digest
from learnings.signs.models import MERGED_FIELDS, OPEN_IN_FILE, REVIEWED_FIELDS, Sign, Status
from learnings.signs.status import follow_file, move, record, take_back

MOST_EVIDENCE = 1_000_000
SESSION_ID = re.compile(r"(?:session-)?([\w.-]{1,80})", re.ASCII)


def take_first_reading(sign: Sign, entry: Entry) -> None:
    for field in MERGED_FIELDS:
        setattr(sign, field, redact(getattr(entry, field)))
    sign.status = status_of(entry)
    # The origin is written into the instruction file, so only something shaped like an id may become one.
    session = SESSION_ID.fullmatch(redact(str(entry.source.get("session", ""))))
    sign.origin = f"session-{session[1]}" if session else "import-backlog"
    if sign.status in (Status.APPLIED, Status.RETIRED):
        sign.applied_at = _moment(entry.extra.get("applied-at"))
    _remember(sign, entry)


def merge_entry(sign: Sign, entry: Entry) -> None:
    """A change on one side wins. Different changes on both are a conflict, and a reviewer settles it."""
    before, status = sign.file_status, status_of(entry)
    sign.file_status = status
    if sign.gone_at:
        record(sign, "back in the backlog", by=SIGNBOOK)
    sign.gone_at = None
    if status != before:
        _merge_status(sign, status)
    changed = [field for field in MERGED_FIELDS if _merge_field(sign, field, getattr(entry, field))]
    if changed:
        record(sign, "changed in the backlog", by=SIGNBOOK, note=", ".join(changed))
    if sign.status == Status.APPROVED and sign.decided_by and set(changed) & set(REVIEWED_FIELDS):
        take_back(sign, by=SIGNBOOK, note="Its text or target changed after the approval.")
    _remember(sign, entry)


def mark_gone(sign: Sign) -> None:
    """It keeps its history. One that was never in the backlog is not gone, only not written yet."""
    if sign.base and sign.gone_at is None:
        sign.gone_at, sign.conflicts = timezone.now(), {}
        record(sign, "gone from the backlog", by=SIGNBOOK)


def status_of(entry: Entry) -> str:
    retired = entry.status == Status.APPLIED and entry.extra.get("retired-at")
    return Status.RETIRED if retired else redact(entry.status)[:50]


def _merge_field(sign: Sign, field: str, raw: str) -> bool:
    """Says whether a reviewer has something new to see. It compares raw text: stored text is redacted."""
    theirs, ours = digest(raw), sign.edits.get(field, [])
    if ours and theirs == ours[-1]:
        del sign.edits[field]
        return sign.conflicts.pop(field, None) is not None
    if theirs == sign.base.get(field):
        return False
    if theirs in ours:  # An earlier edit of Signbook's has come back.
        return sign.conflicts.pop(field, None) is not None
    if ours and sign.status in (Status.PENDING, Status.APPROVED):
        sign.conflicts[field] = redact(raw)
    else:
        sign.edits.pop(field, None)
        setattr(sign, field, redact(raw))
    return True


def _merge_status(sign: Sign, status: str) -> None:
    sign.conflicts.pop("status", None)
    if status == sign.status:
        return
    if sign.status == Status.APPROVED and status == Status.APPLIED:
        _arrive(sign)
    elif sign.status == Status.APPLIED and status == Status.RETIRED:
        move(sign, Status.RETIRED, by=SIGNBOOK, note="The backlog says so.")
    elif not _has_undelivered_decision(sign):
        follow_file(sign, status)
    elif status != Status.PENDING and not (sign.status == Status.RETIRED and status == Status.APPLIED):
        sign.conflicts["status"] = status
        record(sign, "in conflict", by=SIGNBOOK, note=f"The backlog says {status}.")


def _arrive(sign: Sign) -> None:
    went_by_branch = sign.is_delivered and sign.delivery is not None and sign.delivery.mode != WriteMode.PUSH
    if went_by_branch and not sign.found_in:
        take_back(sign, by=SIGNBOOK, note="Its block was removed before the branch was merged.")
    elif sign.decided_by:
        move(sign, Status.APPLIED, by=SIGNBOOK)
    else:
        follow_file(sign, Status.APPLIED)


def _has_undelivered_decision(sign: Sign) -> bool:
    if not sign.decided_by or sign.status == Status.APPLIED:
        return False
    return sign.status == Status.APPROVED or sign.base.get("status") != sign.status


def _remember(sign: Sign, entry: Entry) -> None:
    sign.file_status, sign.is_draft = status_of(entry), False
    sign.base = {field: digest(getattr(entry, field)) for field in MERGED_FIELDS} | {
        "status": sign.file_status
    }
    if entry.id_generated:
        sign.base["id"] = "generated"
    sign.entry_line = entry.line
    if (text := redact(entry.text)) != sign.entry_text:
        sign.entry_text, sign.source, sign.extra = text, redact_all(entry.source), redact_all(entry.extra)
        sign.evidence = max(sign.evidence, _sightings(entry))
    if sign.file_status == sign.status == Status.REJECTED:
        sign.reason = str(sign.extra.get("rejection-reason", sign.reason))
    if sign.file_status not in OPEN_IN_FILE and sign.status == sign.file_status:
        sign.conflicts = {}


def _sightings(entry: Entry) -> int:
    stated = str(entry.source.get("instances", ""))
    return min(int(stated[:9]), MOST_EVIDENCE) if stated.isdecimal() else int(bool(entry.source))


def _moment(text: object) -> datetime | None:
    try:
        moment = datetime.fromisoformat(str(text))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        return None
