"""Signs as JSON, for the API and for `--json`."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import Any

from ninja import Schema

from learnings.signs.instructions.targets import ROOT_FILE
from learnings.signs.models import Confidence, Sign, Status
from learnings.signs.review.duplicates import similar_refs


class SignOut(Schema):
    id: str
    repository: str
    status: str
    title: str
    problem: str
    solution: str
    target: str
    confidence: str
    similar: list[str]
    source: dict[str, Any]
    extra: dict[str, Any]
    evidence: int
    sessions: int
    """How many sessions show this very lesson. 0 for a sign that was not drafted or proposed from them."""
    said_by: int
    """How many people proposed it."""
    origin: str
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
    similar_rules: list[RuleOut]
    history: list[DecisionOut]
    proposals: list[ProposalOut]


class NewSign(Schema):
    title: str
    problem: str
    solution: str
    target: str = ROOT_FILE
    confidence: Confidence = Confidence.MEDIUM
    source: dict[str, str] = {}


class Seen(Schema):
    revision: int | None = None
    """If given, and the sign has changed since, the answer is 409 and nothing is saved."""


class Wording(Seen):
    title: str | None = None
    problem: str | None = None
    solution: str | None = None
    target: str | None = None
    confidence: Confidence | None = None

    def values(self) -> dict[str, str | None]:
        return self.model_dump(mode="json", exclude={"revision"})


def describe_signs(signs: Iterable[Sign]) -> list[dict[str, Any]]:
    similar_in = cache(similar_refs)
    plain = ("status", "title", "problem", "solution", "target", "confidence", "source", "extra", "evidence")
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
            "similar": similar_in(sign.repository_id)(sign),
            "needs_review": sign.is_reviewable or bool(sign.conflicts),
            "target_is_proposed": sign.path_is_proposed,
            "held_back": sign.write_error
            or (sign.obstacle if sign.status in (Status.PENDING, Status.APPROVED) else ""),
            "target_warning": sign.target_warning,
            "rejection_reason": sign.reason,
            "gone": sign.gone_at is not None,
        }
        for sign in signs
    ]
