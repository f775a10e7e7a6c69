"""Packs session reports into uploads that stay under the API's body limit."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from core.text.limits import MEGABYTE
from learnings.agents.reports import SessionReport, Upload

UPLOAD_BYTES = 2 * MEGABYTE


def size(report: SessionReport) -> int:
    return len(msgspec.json.encode(report))


def uploads(reports: list[SessionReport], limit: int = UPLOAD_BYTES) -> Iterator[Upload]:
    batch: list[SessionReport] = []
    used = 0
    for report in reports:
        for part, length in _parts(report, limit):
            if batch and used + length > limit:
                yield Upload(batch)
                batch, used = [], 0
            batch.append(part)
            used += length
    if batch:
        yield Upload(batch)


def _parts(report: SessionReport, limit: int) -> Iterator[tuple[SessionReport, int]]:
    """Halves a report until each part fits. The server puts a session together from any parts."""
    length = size(report)
    lists = {name: getattr(report, name) for name in ("messages", "results", "failures")}
    if length <= limit or all(len(items) <= 1 for items in lists.values()):
        yield report, length
        return
    first = {name: items[: len(items) // 2] for name, items in lists.items()}
    second = {name: items[len(items) // 2 :] for name, items in lists.items()}
    yield from _parts(replace(report, denied=[], **first), limit)
    yield from _parts(replace(report, **second), limit)
