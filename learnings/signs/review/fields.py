"""Sets a sign's fields in Signbook, and notes each edit so that a sync can tell whose change is whose."""

import uuid
from collections.abc import Container, Mapping
from itertools import count

from core.errors import Refused
from core.repos.models import Repository
from core.text.checksums import digest
from core.text.redaction import MARK, redact
from learnings.signs.confidence import LEVELS
from learnings.signs.instructions.targets import Layout, resolve_target
from learnings.signs.models import CORRECTION_FIELDS, MERGED_FIELDS, WORDING, Backlog, Sign
from learnings.signs.review.corrections import require_fit

LONGEST = {"title": 300, "problem": 20_000, "solution": 20_000, "target": 1000} | dict.fromkeys(
    CORRECTION_FIELDS, 20_000
)


def base_of(sign: Sign, field: str) -> str | None:
    """The field's hash as the backlog had it. An entry with no key for a correction's field has it empty."""
    base: dict[str, str] = sign.base
    return base.get(field, digest("") if field in CORRECTION_FIELDS else None)


def set_fields(sign: Sign, values: Mapping[str, str | None], backlog: Backlog | None = None) -> list[str]:
    """Sets the fields that are given and differ, and returns their names. Callers save the sign.

    Passing the repository's `backlog` saves reading it again.
    """
    changed = []
    for field in MERGED_FIELDS:
        if (given := values.get(field)) is None:
            continue
        value = cleaned(field, given)
        if value != getattr(sign, field) or (value and not sign.pk):
            setattr(sign, field, value)
            sign.edits[field] = [*sign.edits.get(field, []), digest(value)]
            changed.append(field)
        if digest(value) == base_of(sign, field) and sign.delivery_id is None:
            sign.edits.pop(field, None)
    if "target" in changed:
        update_path(sign, (backlog or Backlog.of(sign.repository)).layout)
    if set(changed).intersection(["target", *CORRECTION_FIELDS]):
        require_fit(sign)
    if set(changed).intersection(WORDING):
        mark_text_changed(sign.repository)
    return changed


def drop_redacted_edits(sign: Sign) -> None:
    """Stops a rejected sign from waiting to publish text that held a secret. Such text is never published."""
    if sign.base:
        sign.edits = {field: ours for field, ours in sign.edits.items() if MARK not in getattr(sign, field)}
    elif sign.has_secret:
        sign.is_draft = True


def update_path(sign: Sign, layout: Layout) -> None:
    """Works out which instruction file the sign's target means, and any warning about that file."""
    target = resolve_target(sign.target, layout)
    sign.path, sign.path_is_proposed = target.path, target.proposed
    sign.path_note = target.refusal or target.note
    sign.path_warning = layout.warning_about(target.path)


def mark_text_changed(repository: Repository) -> None:
    """Makes the next search for duplicates rebuild its index."""
    if not Backlog.objects.filter(repository=repository).update(text_stamp=uuid.uuid4()):
        Backlog.objects.get_or_create(repository=repository)


def unused_ref(name: str, taken: Container[str]) -> str:
    """An id for URLs and commands: `name` with no slash, and with ~2, ~3 and so on if it is taken."""
    stem = name.replace("/", "-")
    return next(ref for n in count(1) if (ref := stem if n == 1 else f"{stem}~{n}") not in taken)


def cleaned(field: str, given: str) -> str:
    value = redact(given).replace("\r\n", "\n").replace("\r", "\n").strip()
    if field == "confidence":
        if value not in LEVELS:
            raise Refused(f"The confidence must be low, medium or high, not “{value}”.")
        return value
    if not value and field not in CORRECTION_FIELDS:
        raise Refused(f"A sign needs a {field}.")
    if len(value) > LONGEST[field]:
        name = field.replace("_", " ")
        raise Refused(f"The {name} is {len(value):,} characters long; the limit is {LONGEST[field]:,}.")
    return " ".join(value.split()) if field == "title" else value
