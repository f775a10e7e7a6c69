"""A metadata file for `signbook check`."""

import re
from typing import Any

from claudestep.formats.metadata import ListedPullRequest, read_metadata
from core.text.decoding import NotText, decode
from core.text.problems import Checked

# Told from the text, so that a file which no longer parses is still known for what it is.
OPENING = re.compile(r"\s*(?:(?://|/\*|```|<{7}).*\s+){0,5}\{")
TELLING_KEYS = re.compile(r'"pull_requests"\s*:|"schema_version"\s*:[^{}\[\]]{0,200}"project"\s*:')


def check_metadata(data: bytes) -> Checked | None:
    try:
        text = decode(data).text
    except NotText:
        return None
    if not (OPENING.match(text) and TELLING_KEYS.search(text)):
        return None
    metadata, problems = read_metadata(data)
    if metadata is None:
        return Checked("metadata", "nothing read", [], problems)
    return Checked(
        "metadata", metadata.summary, [_item(listed) for listed in metadata.pull_requests], problems
    )


def _item(listed: ListedPullRequest) -> dict[str, Any]:
    operations = listed.operations.values()
    costs = [operation.cost_usd for operation in operations if operation.cost_usd is not None]
    return listed.entry.as_json() | {
        "cost_usd": sum(costs) if costs else None,
        "ai_operations": [operation.as_json() for operation in operations],
    }
