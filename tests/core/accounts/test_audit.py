import csv
import io
import json

import pytest
from django.db.models.functions import Now

from core.accounts.models import AuditEvent

FORMULAS = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\uff1d1"]


@pytest.fixture
def trail(db):
    for actor, action, repository, note, at in [
        ("reviewer-a", "sign approved", "app", "Zürich, “quoted”\nsecond line", "2025-01-01T00:00Z"),
        ("reviewer-a", "sign rejected", "api", "too vague", "2025-02-01T00:00Z"),
        ("reviewer-b", "sign rejected", "app", "a duplicate", Now()),
    ]:
        AuditEvent.objects.create(actor=actor, action=action, repository=repository, note=note, at=at)


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"), newline="")))


@pytest.mark.parametrize(
    ("query", "notes"),
    [
        ("q=REJECTED+vague", ["too vague"]),
        ("actor=reviewer-b", ["a duplicate"]),
        ("action=sign+rejected&repository=api", ["too vague"]),
        ("q=nothing", []),
    ],
)
def test_the_page_the_api_and_their_exports_find_the_same(trail, client_as, api_as, query, notes):
    client, api = client_as("admin"), api_as("admin")
    found = [
        client.get(f"/accounts/auditevent/?{query}").context["cl"].queryset.values(),
        rows_of(client.get(f"/accounts/auditevent/export.csv?{query}")),
        json.loads(client.get(f"/accounts/auditevent/export.json?{query}").getvalue()),
        api.get(f"/audit?{query}").json()["items"],
        rows_of(api.get(f"/audit/export?{query}")),
        json.loads(api.get(f"/audit/export?format=json&{query}").getvalue()),
    ]
    assert [[event["note"] for event in events] for events in found] == [notes] * 6


def test_a_period_is_exported_with_its_text_intact(trail, api_as):
    (row,) = rows_of(api_as("admin").get("/audit/export?since=2025-01-01T00:00Z&until=2025-02-01T00:00Z"))
    assert (row["at"], row["note"]) == ("2025-01-01T00:00:00+00:00", "Zürich, “quoted”\nsecond line")


def test_no_cell_becomes_a_formula(client_as):
    AuditEvent.objects.bulk_create(AuditEvent(actor=text, subject=text, note=text) for text in FORMULAS)
    rows = rows_of(client_as("admin").get("/accounts/auditevent/export.csv"))
    cells = {row[column] for row in rows for column in ("actor", "subject", "note")}
    assert cells == {f"'{text}" for text in FORMULAS}


def test_a_bad_search_is_refused(client_as, api_as):
    api = api_as("admin")
    assert client_as("admin").get("/accounts/auditevent/export.csv?at__gte=soon").status_code == 422
    assert [api.get(f"/audit?{query}").status_code for query in ("since=soon", "q=%00")] == [422, 422]
