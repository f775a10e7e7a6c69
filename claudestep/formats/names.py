"""How ClaudeStep and ClaudeChain name tasks and branches."""

import hashlib
import re
from dataclasses import dataclass

METADATA_BRANCH = "claudestep-metadata"
PROJECT_FOLDERS = ("claude-chain", "claude-step")
"""The newer name comes first: it wins when a project is in both."""
LABELS = frozenset({"claudestep", "claudechain"})

SWEEP_BRANCH = re.compile(r"claude-chain-(.+)-[0-9]{8}-[0-9]{6}")
HASH_BRANCH = re.compile(r"claude-(?:chain|step)-(.+)-([0-9a-f]{8})")
INDEX_BRANCH = re.compile(r"claude-step-(.+)-([0-9]{1,7})")
EARLY_BRANCH = re.compile(r"(?:[0-9]{4}-[0-9]{2}-)?(.+)-([0-9]{1,7})")


@dataclass(frozen=True)
class Branch:
    project: str
    task_hash: str = ""
    task_index: int | None = None
    """A sweep works through files, not tasks, so its branch has neither hash nor index."""


def task_hash(description: str) -> str:
    words = " ".join(description.split())
    return hashlib.sha256(words.encode("utf-8", "replace")).hexdigest()[:8]


def parse_branch(name: str, *, labelled: bool = False) -> Branch | None:
    """The earliest names look like anybody's branch, so they count only on a `labelled` pull request."""
    if found := SWEEP_BRANCH.fullmatch(name):
        return Branch(found[1])
    if found := HASH_BRANCH.fullmatch(name):
        return Branch(found[1], task_hash=found[2])
    if found := INDEX_BRANCH.fullmatch(name) or (EARLY_BRANCH.fullmatch(name) if labelled else None):
        return Branch(found[1], task_index=int(found[2]))
    return None
