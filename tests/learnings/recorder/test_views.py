import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from playwright.sync_api import expect

from dashboard.reports.base import Unit
from learnings.recorder.formats.schema import Classification
from learnings.recorder.models import Cascade, Recorder
from learnings.recorder.patterns import curation

LISTS = ["/patterns/", "/unclassified/", "/cascades/", "/epics/", "/sharing/", "/recorder/record/"]
MARKUP = "<script>alert(1)</script>"


def pages_of(record):
    details = [record.pattern, record, Cascade.objects.earliest("pk")]
    return [
        *LISTS,
        "/epics/app/7/",
        "/recorder/record/?repo=app&epic=7",
        *(one.get_absolute_url() for one in details),
    ]


@pytest.mark.parametrize("path", LISTS)
def test_an_empty_list_opens(client_as, path):
    assert client_as("viewer").get(path).status_code == 200


def test_pages_keep_their_number_of_queries_as_records_grow(agent, client_as):
    client = client_as("reviewer")

    def grow(names):
        for name in names:
            records = [agent.fail(f"KeyError: '{key}'", story_id="7-1") for key in ("a", name, name, name)]
        return records[0]

    def queries(path):
        with CaptureQueriesContext(connection) as captured:
            assert client.get(path).status_code == 200
        return len(captured)

    paths = pages_of(grow("ab"))
    before = list(map(queries, paths))
    grow("cde")
    assert list(map(queries, paths)) == before


def test_the_overview_leads_to_a_cascade_and_that_to_its_session(agent, client_as):
    client = client_as("reviewer")
    for _ in range(3):
        assert "open cascade" not in client.get("/").text
        record = agent.fail("fmtx: command not found", session_id="night&1", command="fmtx --all")
    cascade, session_link = Cascade.objects.get().get_absolute_url(), 'href="/agents/session/?q=night%261"'
    assert f'href="{cascade}">Diagnose' in client.get("/").text
    began = Unit.MOMENT.show(Cascade.objects.get().opened_at)
    assert f"The latest began on {began}," in client.get("/").text
    assert all(part in client.get(cascade).text for part in (session_link, "<code>fmtx --all</code>"))
    assert session_link in client.get(record.get_absolute_url()).text
    agent.resolve(record, "Ran `just fmt`")
    agent.classify(record, prevention_rule="Use `just`")
    assert all(part in client.get(cascade).text for part in ("Ran <code>just fmt<", "Use <code>just<"))
    assert "open cascade" not in client.get("/").text


@pytest.mark.parametrize(("role", "left_open"), [("viewer", 1), ("reviewer", 0)])
def test_reviewers_dismiss_cascades_from_their_list(agent, client_as, role, left_open):
    for _ in range(3):
        agent.fail()
    client = client_as(role)
    client.post("/cascades/", {"action": "dismiss", "_selected_action": Cascade.objects.get().pk})
    assert client.get("/cascades/?state=open").context["cl"].result_count == left_open


def test_an_agents_text_stays_text(agent, client_as):
    for _ in range(3):
        record = agent.fail(f"Error: {MARKUP}", file=MARKUP, story_id=MARKUP, epic_id="7")
    agent.resolve(record, MARKUP, success=False)
    agent.classify(record, pattern=MARKUP, prevention_rule=MARKUP, preventable=True)
    for path in pages_of(record):
        assert MARKUP not in client_as("reviewer").get(path).content.decode(), path


def test_the_list_filters_by_state_category_and_words(agent, client_as):
    agent.resolve(agent.fail("KeyError: 'cart'"))
    agent.fail("bash: jq: command not found")

    def titles(query):
        return list(map(str, client_as("viewer").get(f"/patterns/?{query}").context["cl"].result_list))

    assert (
        titles("state=fixed") == titles("category=logic") == titles("q=CART&repo=app") == ["KeyError: 'cart'"]
    )
    assert titles("state=open") == ["command not found: jq"]


def test_forms_resolve_configure_and_import(agent, agent_in, client_as):
    client, record = client_as("admin"), [agent.fail() for _ in range(3)][-1]
    client.post(f"{record.get_absolute_url()}resolve/", {"action": "Started it", "success": "on"})
    assert Cascade.objects.get().cleared_at
    settings = {"threshold": 4, "window_stories": 5, "window_minutes": 60, "action": "warn"}
    client.post("/repositories/app/recorder/", settings | {"hook_action": "pause"})
    assert Recorder.objects.get().threshold == 4
    agent_in("other")
    upload = SimpleUploadedFile("app.json", client.get("/sharing/app/export/").content)
    assert (
        b"Imported 1 pattern from app"
        in client.post("/sharing/other/import/", {"files": upload}, follow=True).content
    )


def test_a_reviewer_classifies_merges_and_splits_in_a_browser(agent, visit):
    for key in "aab":
        agent.fail(f"KeyError: '{key}'")
    page = visit("/unclassified/")
    page.get_by_label("Pattern name").first.fill("Missing keys")
    page.get_by_role("button", name="Classify").first.click()
    expect(page.get_by_role("status")).to_contain_text("Missing keys, which has 2 failures")

    page.get_by_role("link", name="Patterns").click()
    page.locator("#action-toggle").check()
    page.locator("[name=action]").select_option("merge")
    page.get_by_role("button", name="Run").click()

    page.get_by_label("KeyError: 'b'", exact=True).check()
    page.get_by_label("Name of the new pattern").fill("Only b")
    page.get_by_role("button", name="Split off").click()
    expect(page.get_by_role("heading", name="Only b")).to_be_visible()
    assert agent.counts() == {"Missing keys": 2, "Only b": 1}
    assert agent.repository.patterns.get(name="Missing keys").category == "logic"


def test_a_reviewer_renames_and_clears_on_a_record_beside_a_colleague(agent, visit, reviewer):
    record, _ = agent.classify(agent.fail(), pattern="No db", category="logic"), agent.fail()
    page = visit(record.get_absolute_url())
    curation.describe(
        record.pattern, Classification(pattern="Db down", prevention_rule="Start it"), by=reviewer
    )
    page.get_by_label("Pattern name").fill("No database")
    page.get_by_label("Category").select_option("")
    page.get_by_role("button", name="Classify").click()
    expect(page.get_by_role("alert")).to_contain_text("somebody changed this to: “Db down”")
    page.get_by_role("button", name="Classify").click()
    expect(page.get_by_text("It belongs to “No database”")).to_be_visible()
    expect(page.get_by_label("Category")).to_have_value("")
    expect(page.get_by_label("Prevention rule")).to_have_value("Start it")
    assert agent.counts() == {"No database": 2}


def test_a_refused_name_keeps_what_was_typed(agent, client_as):
    agent.classify(agent.fail("KeyError: 'a'"), pattern="Taken")
    url = f"{agent.fail().pattern.get_absolute_url()}describe/"
    page = client_as("reviewer").post(url, {"pattern": "Taken", "prevention_rule": "A long thought"}).text
    assert "already goes by that name" in page
    assert "A long thought" in page
