"""The recorder's part of `signbook check`."""

import re

from core.text.decoding import NotText, decode
from core.text.json_files import JsonFile, UnreadableJson
from core.text.problems import Checked
from core.text.wording import count
from learnings.recorder.formats.read import as_listed, read_records

TELLING_KEYS = {"record_id", "failure", "failure_type", "learning_records", "story_queue", "epic_id"}
TELLING_TEXT = re.compile(rf'\s*[{{\[<`/].*?"(?:{"|".join(sorted(TELLING_KEYS))})"\s*:', re.DOTALL)


def check_records(data: bytes) -> Checked | None:
    if not _holds_records(data):
        return None
    found = read_records(data)
    items = [as_listed(record) for record in found.records]
    return Checked("records", count(len(items), "record"), items, found.problems)


def _holds_records(data: bytes) -> bool:
    try:
        value = JsonFile(data).value
    except UnreadableJson:
        return _looks_like_damaged_records(data)
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, dict) and (
        not TELLING_KEYS.isdisjoint(first) or {"type", "context"} <= set(first)
    )


def _looks_like_damaged_records(data: bytes) -> bool:
    try:
        return TELLING_TEXT.match(decode(data).text) is not None
    except NotText:
        return False
