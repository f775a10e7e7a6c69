import csv
import io
import json
from importlib import import_module

import pytest
from django.apps import apps
from django.db.models.functions import Now

from core.accounts.actors import COMMAND_LINE
from core.accounts.models import AuditEvent
from core.repos.models import Repository
from core.repos.services import remove_repository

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


def actions_of(api, repository):
    return [event["action"] for event in api.get(f"/audit?repository={repository}").json()["items"]][::-1]


def test_a_renamed_repository_keeps_its_trail_and_takes_no_others(make_remote, cli, api_as, client_as):
    api = api_as("admin")
    cli("repo", "add", make_remote("before").path, "--name", "app")
    remove_repository(Repository.objects.get(), by=COMMAND_LINE)
    cli("repo", "add", make_remote("app").path)
    cli("repo", "set", "app", "--name", "shop")
    cli("repo", "set", "shop", "--name", "store")
    cli("repo", "add", make_remote("after").path, "--name", "app")
    renamed = ["repository renamed", "repository changed"]
    assert actions_of(api, "store") == ["repository connected", *renamed, *renamed]
    assert actions_of(api, "shop") == renamed
    assert actions_of(api, "app") == ["repository connected", "repository removed", "repository connected"]
    exported = rows_of(client_as("admin").get("/accounts/auditevent/export.csv?repository=store"))
    assert [row["repository"] for row in exported] == ["store", "store", "shop", "shop", "app"]


def test_the_upgrade_joins_the_trails_that_a_rename_had_split(api_as):
    for action, subject, repository, note in [
        ("repository connected", "/old.git", "app", ""),
        ("repository removed", "/old.git", "app", ""),
        ("repository connected", "/app.git", "app", ""),
        ("sign approved", "one", "app", ""),
        ("repository changed", "/app.git", "shop", "Changed: name, write_mode. Write mode: off."),
        ("sign retired", "one", "shop", ""),
    ]:
        AuditEvent.objects.create(action=action, subject=subject, repository=repository, note=note)
    import_module("core.accounts.migrations.0003_file_events").file_events(apps, None)
    api = api_as("admin")
    assert actions_of(api, "shop") == [
        "repository connected",
        "sign approved",
        "repository changed",
        "sign retired",
    ]
    assert actions_of(api, "app") == ["repository connected", "repository removed"]
