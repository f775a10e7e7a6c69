"""The audit trail: writing, searching and exporting it."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Literal

from django.db.models import Q, QuerySet
from django.http import StreamingHttpResponse
from django.utils import timezone
from ninja import Field, FilterLookup, FilterSchema
from pydantic import AwareDatetime

from core.accounts.actors import Actor
from core.accounts.models import AuditEvent
from core.text.redaction import redact
from core.text.spreadsheets import csv_lines


def audit(by: Actor, action: str, subject: object, *, repository: object = "", note: str = "") -> None:
    """Call it inside the transaction that makes the change. `action` reads like "sign approved"."""
    AuditEvent.objects.create(
        actor=by.name,
        action=action,
        subject=redact(str(subject)),
        repository=str(repository),
        filed_under=str(repository),
        note=redact(note),
    )


def audit_rename(by: Actor, repository: object, *, old_name: str) -> None:
    """Files the repository's events under its new name, so that its trail stays in one piece.

    The events of a removed repository that once had the old name stay where they are.
    """
    events = AuditEvent.objects.filter(filed_under=old_name)
    if removal := events.filter(action="repository removed").first():
        events = events.filter(pk__gt=removal.pk)
    events.update(filed_under=str(repository))
    audit(by, "repository renamed", repository, repository=repository, note=f"It was called {old_name}.")


# PostgreSQL cannot compare text that holds a NUL.
Text = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=500)]


class AuditSearch(FilterSchema):
    q: Text | None = Field(None, description="Words that must all occur, in any column.")
    actor: Text | None = None
    action: Text | None = None
    repository: Text | None = None
    since: Annotated[AwareDatetime | None, FilterLookup("at__gte")] = None
    until: Annotated[AwareDatetime | None, FilterLookup("at__lt")] = None

    def filter_q(self, words: str | None) -> Q:
        return Q(*(_in_any_column(word) for word in (words or "").split()))

    def filter_repository(self, name: str | None) -> Q:
        return Q() if name is None else of_repository(name)


def of_repository(name: str) -> Q:
    """Selects a repository's events. A former name that is not in use selects those made under it."""
    return Q(filed_under=name) if AuditEvent.objects.filter(filed_under=name).exists() else Q(repository=name)


def _in_any_column(word: str) -> Q:
    return Q(*((f"{column}__icontains", word) for column in AuditEvent.SEARCHED), _connector=Q.OR)


Format = Literal["csv", "json"]
COLUMNS = ("id", "at", "actor", "action", "subject", "repository", "note")
BATCH = 2000


def export_events(events: QuerySet[AuditEvent], kind: Format) -> StreamingHttpResponse:
    """Streams the events as a download, newest first, so that a trail of any length fits in memory."""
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
