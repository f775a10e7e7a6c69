"""Adds, copies and replaces signs. Each new sign starts as pending."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from core.accounts.actors import Actor, require_contributor, require_reviewer
from core.errors import Refused
from core.repos.models import Repository
from core.repos.publish.services import schedule_publish
from core.text.redaction import redact_all
from learnings.signs.backlog.entries import generate_id
from learnings.signs.instructions.targets import ROOT_FILE, target_for_copy
from learnings.signs.models import EVIDENCE_KEYS, Backlog, Confidence, Sign, Status
from learnings.signs.review.decisions import lock_sign
from learnings.signs.review.fields import set_fields
from learnings.signs.review.status import add_history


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
    source: Mapping[str, Any] | None = None,
    origin: str = "manual",
    evidence: int = 0,
    is_draft: bool = False,
) -> Sign:
    """Adds a pending sign. The next commit puts it in the backlog; a draft waits until it is approved."""
    require_contributor(by)
    sign = Sign(
        repository=repository,
        source=redact_all(dict(source or {})),
        origin=origin,
        evidence=evidence,
        is_draft=is_draft,
        added_by=by.name,
    )
    Backlog.lock(repository)  # Two writers must not pick the same id.
    text = {"title": title, "problem": problem, "solution": solution}
    set_fields(sign, text | {"target": target or ROOT_FILE, "confidence": confidence})
    sign.name = sign.ref = generate_id(sign.title, repository.signs.taken_ids())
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
    values: dict[str, Any] = sign.values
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
    current = sign.values | {"target": sign.found_in or sign.path}
    wording: dict[str, Any] = current | {field: value for field, value in values.items() if value is not None}
    successor = add_sign(
        sign.repository, by=by, source=sign.source, origin=sign.origin, evidence=sign.evidence, **wording
    )
    successor.replaces = sign
    successor.save(update_fields=["replaces"])
    successor.patterns.set(sign.patterns.all())
    return successor
