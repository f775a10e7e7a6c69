import json
from pathlib import Path

import pytest

from core.accounts.actors import COMMAND_LINE
from core.jobs.models import Job
from core.repos.publish.services import publish_now
from core.repos.sync.services import sync_now
from learnings.recorder.formats.schema import Classification
from learnings.recorder.patterns.ranking import project_patterns
from learnings.recorder.records.recording import classify
from learnings.recorder.settings import configure
from tests.support.jobs import run_jobs

FOLDER = "docs/sprint-artifacts/learning"
SECRET = "ghp_" + "a1B2" * 9


def path_of(record, suffix=""):
    return f"{FOLDER}/records/{record.record_id}{suffix}.json"


def documents(repository):
    return [record.as_document() for record in repository.records.order_by("pk")]


@pytest.fixture
def repository(remote, connect):
    repository = connect(remote)
    configure(repository, {"publish": True}, by=COMMAND_LINE)
    return repository


def test_nothing_is_written_without_opting_in(remote, connect, agent_in):
    repository = connect(remote)
    agent_in("app").fail()
    publish_now(repository, by=COMMAND_LINE)
    assert remote.files() == ["README.md"]


def test_what_is_published_changes_nothing_when_it_comes_back(repository, remote, agent, connect):
    record = agent.resolve(agent.fail(story_id="2-1"))
    agent.classify(record, pattern="No database", category="environment", prevention_rule="Start it first")
    agent.fail()
    before = documents(repository)
    run_jobs()
    head = remote.head()
    assert json.loads(remote.read(path_of(record))) == before[0]
    published = json.loads(remote.read(f"{FOLDER}/patterns.json"))["patterns"]
    assert [row | {"sessions": 0, "protocol_error": False} for row in published] == project_patterns(
        repository
    )
    assert "sessions" not in published[0]
    assert "## No database\n\n**Rule**: Start it first\n\nSeen 2 times" in remote.read(
        f"{FOLDER}/prevention-rules.md"
    )
    sync_now(repository)
    publish_now(repository, by=COMMAND_LINE)
    assert (documents(repository), remote.head(), agent.counts()) == (before, head, {"No database": 2})


def test_a_branch_merged_late_does_not_undo_a_newer_decision(remote, connect, agent_in):
    repository = connect(remote, write_mode="branch")
    configure(repository, {"publish": True}, by=COMMAND_LINE)
    agent = agent_in("app")
    record = agent.classify(agent.resolve(agent.fail(), "Waited", success=False), category="logic")
    publish_now(repository, by=COMMAND_LINE)
    agent.classify(agent.resolve(record), category="environment")
    remote.merge("signbook/signs")
    publish_now(repository, by=COMMAND_LINE)
    written = json.loads(remote.read(path_of(record), "signbook/signs"))
    assert (written["classification"], written["resolution"]["success"]) == (
        {"category": "environment"},
        True,
    )


def test_an_agents_own_file_is_edited_in_place(repository, remote, agent):
    path = f"{FOLDER}/records/lr-2026-05-04-001.json"
    start = f'{{"type":"test",  "context":{{"error":"401 for {SECRET}"}}, "classification": '
    remote.push({path: start + f'{{"prevention_rule": "Not {SECRET}"}}}}\r\n'})
    sync_now(repository)
    agent.classify(repository.records.get(), category="logic")
    run_jobs()
    assert remote.read(path) == start + f'{{"prevention_rule": "Not {SECRET}", "category": "logic"}}}}\r\n'


def test_another_failures_file_is_never_overwritten(repository, remote, agent):
    record = agent.fail()
    theirs = json.dumps(
        {"record_id": record.record_id, "type": "build", "context": {"error": "KeyError: 'x'"}}
    )
    remote.push({path_of(record): theirs})
    run_jobs()
    assert remote.read(path_of(record)) == theirs
    assert json.loads(remote.read(path_of(record, ".signbook"))) == record.as_document()
    assert repository.records.count() == 2


def test_a_file_that_someone_deleted_stays_deleted(repository, remote, agent):
    record = agent.fail()
    run_jobs()
    remote.push({path_of(record): None})
    publish_now(repository, by=COMMAND_LINE)
    assert path_of(record) not in remote.files()


def test_a_linked_folder_holds_the_records_back(repository, remote, agent):
    remote.push({"docs": Path("elsewhere")})
    agent.fail()
    assert "docs is a symbolic link" in publish_now(repository, by=COMMAND_LINE).held_back[0]


def test_failures_do_not_put_off_a_waiting_write(repository, agent):
    due = Job.objects.get(kind="write").run_at
    agent.fail()
    assert Job.objects.get(kind="write").run_at == due


def test_a_cleared_field_leaves_the_file_and_stays_cleared(repository, remote, agent):
    record = agent.classify(agent.fail(), category="logic", prevention_rule="Wait")
    publish_now(repository, by=COMMAND_LINE)
    sync_now(repository)
    classify(record, Classification(), clear=["prevention_rule"], by=COMMAND_LINE)
    publish_now(repository, by=COMMAND_LINE)
    sync_now(repository)
    assert json.loads(remote.read(path_of(record)))["classification"] == {"category": "logic"}
    assert repository.records.get().classification == {"category": "logic"}


def test_a_resolution_is_written_after_the_stored_record_was_redacted(
    transactional_db, repository, remote, agent, cli
):
    record = agent.fail("Error: no cart for user=annabel")
    publish_now(repository, by=COMMAND_LINE)
    sync_now(repository)
    cli("redact")
    assert "annabel" not in agent.resolve(record, "Made one").context["error"]
    publish_now(repository, by=COMMAND_LINE)
    assert json.loads(remote.read(path_of(record)))["resolution"]["action"] == "Made one"
