"""Signs as JSON, for the API and for `--json`."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime
from functools import cache
from typing import Any

from django.db.models import prefetch_related_objects
from ninja import Schema

from learnings.signs.costs import Carrying, Losses, cost_of, losses_of
from learnings.signs.guards.models import Guard, Mode
from learnings.signs.instructions.targets import ROOT_FILE
from learnings.signs.models import MERGED_FIELDS, Confidence, Sign, Status
from learnings.signs.publish.preview import preview_decision
from learnings.signs.review import duplicates


class GuardOut(Schema):
    command: str
    mode: Mode
    in_force: bool
    obstacle: str
    """Why it is not in force."""
    set_by: str


class SuggestionOut(Schema):
    command: str
    failures: int
    """The past failures that it would have caught, and their sessions."""
    sessions: int


class SignOut(Schema):
    id: str
    repository: str
    status: str
    title: str
    problem: str
    solution: str
    target: str
    confidence: str
    old_text: str
    """For a correction: the lines that it replaces with `new_text`. Both are empty for other signs."""
    new_text: str
    similar: list[str]
    source: dict[str, Any]
    extra: dict[str, Any]
    evidence: int
    sessions: int
    """How many sessions show this very lesson. 0 for a sign that was not drafted or proposed from them."""
    said_by: int
    """How many people proposed it."""
    origin: str
    mistake: Losses
    """An estimate of what its mistake has cost in all sessions, from each failure to its fix."""
    grounds: dict[str, Any]
    """A draft's evidence: the failing and the working command, its sessions, and a rule that names it."""
    revision: int
    needs_review: bool
    path: str
    """The file that the target leads to, or the proposed one."""
    target_is_proposed: bool
    held_back: str
    """Why it cannot be written as it is."""
    target_warning: str
    """Why agents may never read it in its file."""
    conflicts: dict[str, str]
    decided_by: str
    rejection_reason: str
    found_in: str
    gone: bool
    guard: GuardOut | None


class ChangeOut(Schema):
    before: str
    after: str


class DecisionOut(Schema):
    at: datetime
    actor: str
    action: str
    note: str
    changes: dict[str, ChangeOut]


class RuleOut(Schema):
    path: str
    line: int
    text: str


class ProposalOut(Schema):
    sender: str
    at: datetime
    how: str
    title: str
    problem: str
    solution: str
    quote: str
    ignored_rule: str


class SignDetail(SignOut):
    diff: str
    """What approving a sign in review, or retiring an applied one, changes."""
    lines_added: int
    tokens_added: int
    mistake_in_month: Losses | None
    carrying: Carrying | None
    """Estimates for the 30 days up to the repository's latest session. Null if it has none."""
    similar_rules: list[RuleOut]
    history: list[DecisionOut]
    proposals: list[ProposalOut]
    suggested_guard: SuggestionOut | None


class NewSign(Schema):
    title: str
    problem: str
    solution: str
    target: str = ROOT_FILE
    confidence: Confidence = Confidence.MEDIUM
    source: dict[str, str] = {}
    old_text: str = ""
    """Makes it a correction: whole lines of the target, which `new_text` replaces."""
    new_text: str = ""


class Seen(Schema):
    revision: int | None = None
    """If given, and the sign has changed since, the answer is 409 and nothing is saved."""


class Wording(Seen):
    title: str | None = None
    problem: str | None = None
    solution: str | None = None
    target: str | None = None
    confidence: Confidence | None = None
    old_text: str | None = None
    new_text: str | None = None

    def values(self) -> dict[str, str | None]:
        return self.model_dump(mode="json", exclude={"revision"})


def describe_signs(signs: Iterable[Sign]) -> list[dict[str, Any]]:
    signs, similar_in = list(signs), cache(duplicates.similar_refs)
    prefetch_related_objects(signs, "guard")
    losses = losses_of([sign.pk for sign in signs])
    plain = ("status", *MERGED_FIELDS, "source", "extra", "evidence")
    return [
        {
            "id": sign.ref,
            "repository": sign.repository.name,
            **{
                name: getattr(sign, name)
                for name in (
                    *plain,
                    "sessions",
                    "said_by",
                    "origin",
                    "grounds",
                    "revision",
                    "path",
                    "conflicts",
                    "decided_by",
                    "found_in",
                )
            },
            "mistake": asdict(losses.get(sign.pk, Losses())),
            "similar": similar_in(sign.repository_id)(sign),
            "needs_review": sign.is_reviewable or bool(sign.conflicts),
            "target_is_proposed": sign.path_is_proposed,
            "held_back": sign.write_error
            or (sign.obstacle if sign.status in (Status.PENDING, Status.APPROVED) else ""),
            "target_warning": sign.target_warning,
            "rejection_reason": sign.reason,
            "gone": sign.gone_at is not None,
            "guard": describe_guard(sign.guard) if hasattr(sign, "guard") else None,
        }
        for sign in signs
    ]


def describe_guard(guard: Guard) -> dict[str, Any]:
    stored = {name: getattr(guard, name) for name in ("command", "mode", "obstacle", "set_by")}
    return stored | {"in_force": not guard.obstacle}


def describe_in_detail(sign: Sign) -> dict[str, Any]:
    preview = preview_decision(sign)
    cost = cost_of(sign, preview)
    return describe_signs([sign])[0] | {
        "diff": "\n".join(map(str, preview.diffs)),
        "lines_added": preview.lines_added,
        "tokens_added": preview.tokens_added,
        "mistake_in_month": cost and cost.mistake_in_month,
        "carrying": cost and cost.carrying,
        "similar_rules": [near.rule._asdict() for near in duplicates.nearest(sign) if near.rule],
        "proposals": duplicates.proposals_of(sign),
        "history": list(sign.decisions.all()),
        "suggested_guard": getattr(sign, "suggested_guard", None),
    }
