"""The tables of signs, their history, and the files that hold them."""

from learnings.signs.models.files import Backlog, InstructionFile, Tree
from learnings.signs.models.history import Decision, Proposal
from learnings.signs.models.signs import (
    ACTIVE,
    APPROVED,
    CORRECTION_FIELDS,
    EVIDENCE_KEYS,
    MERGED_FIELDS,
    PRESENT,
    PROPOSED_ORIGINS,
    REVIEWED_FIELDS,
    SECRET_IN_OLD_TEXT,
    WORDING,
    Confidence,
    Sign,
    SignQuerySet,
    Status,
)

__all__ = [
    "ACTIVE",
    "APPROVED",
    "CORRECTION_FIELDS",
    "EVIDENCE_KEYS",
    "MERGED_FIELDS",
    "PRESENT",
    "PROPOSED_ORIGINS",
    "REVIEWED_FIELDS",
    "SECRET_IN_OLD_TEXT",
    "WORDING",
    "Backlog",
    "Confidence",
    "Decision",
    "InstructionFile",
    "Proposal",
    "Sign",
    "SignQuerySet",
    "Status",
    "Tree",
]
