"""Adds, copies and replaces signs. Each new sign starts as pending."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django.db import transaction

from core.accounts.actors import Actor, require_contributor, require_reviewer
from core.errors import Refused
from core.repos.models import Repository
from core.repos.publish.services import schedule_publish
from core.text.redaction import redact_all
from learnings.signs.backlog.entries import generate_id
from learnings.signs.instructions.corrections import Correction, split_lines
from learnings.signs.instructions.targets import ROOT_FILE, target_for_copy
from learnings.signs.models import CORRECTION_FIELDS, EVIDENCE_KEYS, Backlog, Confidence, Sign, Status
from learnings.signs.review.corrections import text_of_file
from learnings.signs.review.decisions import lock_sign
from learnings.signs.review.fields import LONGEST, set_fields
from learnings.signs.review.status import add_history


class Batch:
    """What the signs that one transaction adds have in common, so that it is read only once."""

    def __init__(self, repository: Repository) -> None:
        self.backlog = Backlog.lock(repository)  # Two writers must not pick the same id.
        self.taken_ids = repository.signs.taken_ids()


@transaction.atomic
def add_sign(
    repository: Repository,
    *,
    by: Actor,
    title: str,
    problem: str,
    solution: str,
    target: str = ROOT_FILE,
    confidence: str = Confidence.MEDIUM,
    old_text: str = "",
    new_text: str = "",
    source: Mapping[str, Any] | None = None,
    origin: str = "manual",
    evidence: int = 0,
    is_draft: bool = False,
    batch: Batch | None = None,
) -> Sign:
    """Adds a pending sign. The next commit puts it in the backlog; a draft waits until it is approved.

    With `old_text` it is a correction: it puts `new_text` in the place of those lines.
    """
    require_contributor(by)
    sign = Sign(
        repository=repository,
        source=redact_all(dict(source or {})),
        origin=origin,
        evidence=evidence,
        is_draft=is_draft,
        added_by=by.name,
    )
    batch = batch or Batch(repository)
    text = {
        "title": title,
        "problem": problem,
        "solution": solution,
        "old_text": old_text,
        "new_text": new_text,
    }
    set_fields(sign, text | {"target": target or ROOT_FILE, "confidence": confidence}, batch.backlog)
    sign.name = sign.ref = generate_id(sign.title, batch.taken_ids)
    batch.taken_ids.add(sign.ref)
    sign.save()
    add_history(sign, "drafted" if is_draft else "added", by=by)
    sign.save(update_fields=["revision"])
    # Only a reviewer starts publishing. An agent's proposal goes along with the next commit.
    if by.can_review and not is_draft:
        schedule_publish(repository)
    return sign


@transaction.atomic
def copy_sign(sign: Sign, to: Repository, *, by: Actor) -> Sign:
    """Adds a pending copy to another repository, for the closest file that agents there will read."""
    require_reviewer(by)
    backlog = Backlog.lock(to)
    if twin := to.signs.filter(title__iexact=sign.title, gone_at=None).first():
        raise Refused(f"{to} has a sign with this title already: {twin.ref} ({twin.status}).")
    # A correction's lines belong to its own file, so only its lesson is copied.
    values: dict[str, Any] = sign.values | dict.fromkeys(CORRECTION_FIELDS, "")
    values["target"] = target_for_copy(sign.found_in or sign.path, backlog.layout)
    # The origin is written to the other repository, whose readers must not learn a restricted one's name.
    origin = "import-signbook" if sign.repository.restricted else f"import-{sign.repository.name}"
    source = {key: sign.source[key] for key in EVIDENCE_KEYS if key in sign.source}
    if sign.is_proposed and sign.is_draft:  # Copying is no way round its review.
        return add_sign(to, by=by, source=source, origin=sign.origin, is_draft=True, **values)
    return add_sign(to, by=by, source=source, origin=origin, **values)


@transaction.atomic
def replace_sign(sign: Sign, values: Mapping[str, str | None], *, by: Actor, seen: int | None = None) -> Sign:
    """Proposes a new sign for an applied one. The commit that applies it removes the old sign's block."""
    require_reviewer(by)
    lock_sign(sign, seen)
    if sign.status != Status.APPLIED:
        raise Refused(f"{sign.ref} is {sign.status}. Only applied signs can be replaced.")
    if other := sign.open_replacement:
        raise Refused(
            f"{other.added_by} has proposed {other.ref} to replace {sign.ref} already. "
            "Edit that sign, or reject it first."
        )
    given = {field: value for field, value in values.items() if value is not None}
    wording: dict[str, Any] = starting_values(sign) | given
    successor = add_sign(
        sign.repository, by=by, source=sign.source, origin=sign.origin, evidence=sign.evidence, **wording
    )
    successor.replaces = sign
    successor.save(update_fields=["replaces"])
    successor.patterns.set(sign.patterns.all())
    return successor


def starting_values(sign: Sign) -> dict[str, str]:
    """What a replacement starts from. A correction's successor corrects the lines that it left."""
    values = sign.values | {"target": sign.found_in or sign.path}
    if sign.is_correction and sign.found_in:
        values |= dict.fromkeys(CORRECTION_FIELDS, _reversal_of(sign).old_text)
    return values


@transaction.atomic
def revert_correction(sign: Sign, *, by: Actor, seen: int | None = None) -> Sign:
    """Proposes to put back the lines that an applied correction changed. That is a correction too."""
    require_reviewer(by)
    lock_sign(sign, seen)
    if not (sign.is_correction and sign.status == Status.APPLIED and sign.found_in):
        raise Refused(f"{sign.ref} is not a correction that has been made, so there is nothing to put back.")
    reversal = _reversal_of(sign)
    if reversal.misfit(split_lines(text_of_file(sign) or "")):
        raise Refused(
            f"{sign.path} has changed, and no longer shows where the old text belongs. "
            "Correct the rule from that file's page instead."
        )
    wording = {
        "title": f"Revert: {sign.title}"[: LONGEST["title"]],
        "problem": f"The correction {sign.ref} is no longer wanted.",
        "solution": f"Follow the rule as {sign.path} had it before.",
    }
    successor = replace_sign(sign, wording | asdict(reversal), by=by)
    successor.patterns.clear()
    return successor


def _reversal_of(sign: Sign) -> Correction:
    """A correction that was applied before Signbook first read it has none stored."""
    return Correction(**sign.reversal) if sign.reversal else Correction(sign.new_text, sign.old_text)
