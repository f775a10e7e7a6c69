import json
from collections.abc import Iterator
from itertools import chain
from typing import Literal

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils import timezone

from core.accounts.models import AuditEvent
from core.text.spreadsheets import csv_lines

Format = Literal["csv", "json"]
COLUMNS = ("id", "at", "actor", "action", "subject", "repository", "note")
BATCH = 2000


def export_events(events: QuerySet[AuditEvent], kind: Format) -> StreamingHttpResponse:
    """Streams them newest first, so that a trail of any length fits in memory."""
    rows = _rows(events)
    return StreamingHttpResponse(
        csv_lines(chain([COLUMNS], rows)) if kind == "csv" else _json_list(rows),
        content_type="text/csv; charset=utf-8" if kind == "csv" else "application/json",
        headers={"Content-Disposition": f'attachment; filename="audit-{timezone.localdate()}.{kind}"'},
    )


def _rows(events: QuerySet[AuditEvent]) -> Iterator[tuple[object, ...]]:
    for pk, at, *texts in events.order_by("-pk").values_list(*COLUMNS).iterator(BATCH):
        yield pk, at.isoformat(), *texts


def _json_list(rows: Iterator[tuple[object, ...]]) -> Iterator[str]:
    yield "["
    for index, row in enumerate(rows):
        yield ("," if index else "") + "\n" + json.dumps(dict(zip(COLUMNS, row, strict=True)))
    yield "\n]\n"
