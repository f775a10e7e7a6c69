import json

import pytest
from django.utils import timezone

from core.repos.queries import warnings_of
from core.repos.sync.services import sync_now
from learnings.recorder.models import Cascade
from learnings.recorder.records.recording import find_record

ID = "lr-2026-05-04-001"
RECORDS = "docs/sprint-artifacts/learning/records"
OWN, STATE = f"{RECORDS}/{ID}.json", "state/epic-3-state.json"
ERROR, OTHER = "KeyError: 'cart'", "bash: jq: command not found"


def own(error=ERROR, record_id=ID, created_at="2026-05-04T10:00:00Z", **sections):
    failure = {"type": "test", "context": {"error": error}}
    return json.dumps({"record_id": record_id, "created_at": created_at, "failure": failure, **sections})


def flat(error=ERROR, **fields):
    return {"record_id": ID, "type": "test", "context": {"error": error}, "resolution": None, **fields}


def state(*records, **fields):
    return json.dumps({"learning_records": records, **fields})


@pytest.fixture
def push(remote, connect):
    repository = connect(remote)

    def push_and_sync(files):
        remote.push(files)
        sync_now(repository)
        return list(repository.records.order_by("pk"))

    push_and_sync.repository = repository
    return push_and_sync


@pytest.mark.parametrize("order", [[(OWN, STATE)], [(OWN,), (STATE,)], [(STATE,), (OWN,)]])
def test_a_record_in_both_places_is_one_and_its_own_file_wins(push, order):
    files = {
        OWN: own(classification={"category": "logic"}),
        STATE: state(
            flat(
                "KeyError...",
                classification={"category": "syntax", "preventable": True},
                resolution={"success": True},
            )
        ),
    }
    [record] = [push({path: files[path] for path in paths}) for paths in order][-1]
    assert record.classification == {"category": "logic", "preventable": True}
    assert (record.context["error"], record.epic, record.created_at.hour) == (ERROR, "3", 10)
    assert record.fixed_at
    assert (record.pattern.title, record.pattern.occurrences) == (ERROR, 1)


def test_a_file_changes_only_what_it_changed_and_null_erases_nothing(push, agent):
    [record] = push(
        {OWN: own(classification={"category": "logic"}, resolution={"action": "A", "success": True})}
    )
    agent.classify(record, category="environment")
    [record] = push({OWN: own(classification={"category": "logic", "pattern": "Cart"}, resolution=None)})
    assert record.classification == {"category": "environment", "pattern": "Cart"}
    assert record.resolution["action"] == "A"


def test_a_file_whose_id_is_taken_is_kept_beside_the_other(push, agent):
    first = agent.fail(ERROR)
    path = f"{RECORDS}/{first.record_id}.json"
    push({path: own(OTHER, first.record_id)})
    _, second = push({path: own(OTHER, first.record_id, resolution={"success": True})})
    assert (second.record_id, second.alias, bool(second.fixed_at)) == (ID, first.record_id, True)
    assert find_record(push.repository, first.record_id).context["error"] == ERROR


def test_a_file_repeats_a_recorded_failure_only_if_its_text_is_the_same(push, agent):
    same, alike = agent.fail("Timed out after 5s"), agent.fail("Timed out after 6s")
    files = {f"{RECORDS}/{one}.json": own("Timed out after 5s", one.record_id) for one in (same, alike)}
    assert [record.alias for record in push(files)] == ["", "", alike.record_id]


def test_two_epics_may_use_one_id_for_two_failures(push):
    records = push({STATE: state(flat(), flat()), ".sage/state/epic-4-state.json": state(flat(OTHER))})
    assert sorted((record.epic, record.line) for record in records) == [("3", ERROR), ("4", OTHER)]
    assert {record.record_id for record in records} == {ID, "lr-2026-05-04-002"}


def test_entries_without_an_id_are_neither_doubled_nor_joined(push):
    entry = {"failure_type": "test", "context": {"error": "Smoke tests failed", "attempts": 1}}
    retried = entry | {"context": entry["context"] | {"attempts": 2}}
    assert len(push({STATE: state(entry, entry)})) == 2
    assert len(push({STATE: state(entry, retried, entry)})) == 3
    records = push({STATE: None, f".sage/{STATE}": state(entry, retried, entry)})
    assert [record.gone for record in records] == [False] * 3


def test_a_corrected_error_regroups_but_a_reused_file_is_a_new_record(push):
    push({OWN: own()})
    [corrected] = push({OWN: own(OTHER)})
    assert corrected.pattern.title == "command not found: jq"
    old, new = push({OWN: own(ERROR, created_at="2026-05-04T18:00:00Z")})
    assert (old.gone, new.gone, new.alias) == (True, False, ID)


def test_a_damaged_file_keeps_its_data_and_a_deleted_one_its_history(push):
    push({OWN: own()})
    assert not push({OWN: own().replace('"test"', '"lint"')})[0].gone
    assert warnings_of(push.repository)[0].startswith(f"{OWN} line 1: `failure.type`")
    [record] = push({OWN: None})
    assert (record.gone, record.pattern.occurrences) == (True, 1)
    assert [record.gone for record in push({OWN: own()})] == [False]


def test_only_records_of_the_last_hour_raise_a_cascade(push):
    def three(day, created_at):
        ids = [f"lr-2026-05-{day}-00{n}" for n in (1, 2, 3)]
        return {f"{RECORDS}/{one}.json": own(record_id=one, created_at=created_at) for one in ids}

    undated = [{"failure_type": "test", "context": {"error": ERROR}}] * 3
    push(three("04", "2020-05-04T10:00:00Z") | {STATE: state(*undated)})
    assert not Cascade.objects.exists()
    push(three("05", timezone.now().isoformat()))
    assert Cascade.objects.get().records.count() == 3


def test_an_epics_report_is_made_once_when_it_is_done(push, agent):
    record = flat(classification={"pattern": "Cart", "preventable": True})
    push({STATE: state(record, phase="04-test")})
    assert push.repository.epics.get().final_report is None
    push({STATE: state(record, phase="done")})
    agent.fail(story_id="3-9")
    push({STATE: state(record, phase="done", note="again")})
    report = push.repository.epics.get().final_report
    assert report["total_failures"] == 1
    assert report["recommendations"][0].startswith("Write a sign for “Cart”")
