import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from learnings.recorder.formats.read import as_listed, read_records
from learnings.recorder.formats.schema import Context, epic_of

ID = "lr-2026-05-04-001"
FAILURE = {"type": "build", "context": {"error": "Café closed", "story_id": "3-1"}}
DOCUMENTED = {"record_id": ID, "created_at": "2026-05-04T10:00:00+02:00", "failure": FAILURE}


def read(value, path=""):
    return read_records(json.dumps(value, indent=2).encode(), path)


def test_all_three_shapes_become_the_documented_one():
    flat = {"record_id": ID, **FAILURE, "resolution": None, "classification": None}
    retry = {"failure_type": "Test", "context": {"error": "Red", "attempts": 3, "files_involved": ["a.ts"]}}
    found = read({"epic_id": 3, "phase": "done", "learning_records": [DOCUMENTED, flat, retry, ID]})
    first, second, third = map(as_listed, found.records)
    assert (found.problems, found.epic.epic_id, found.epic.done) == ([], "3", True)
    assert first["failure"] == second["failure"] == FAILURE
    assert (first["created_at"], second["created_at"]) == ("2026-05-04T08:00:00Z", "2026-05-04T00:00:00Z")
    assert (third["record_id"], third["failure"]["type"], third["failure"]["retry_count"]) == (
        None,
        "test",
        3,
    )
    assert third["failure"]["context"]["file"] == "a.ts"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it_reads_the_same(encoding):
    text = json.dumps(DOCUMENTED, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert read_records(text.encode(encoding)) == read(DOCUMENTED)


def test_the_path_supplies_a_missing_id_or_epic():
    assert read(FAILURE, f"docs/sprint-artifacts/learning/records/{ID}.json").records[0].record_id == ID
    assert read({}, ".sage/state/epic-EPIC-002-state.json").epic.epic_id == "EPIC-002"


def test_a_bad_record_is_named_and_its_neighbours_are_read():
    found = read({"learning_records": [{"failure_type": "lint", "context": {}}, 5, DOCUMENTED]})
    assert [record.record_id for record in found.records] == [ID]
    assert [problem.line for problem in found.problems] == [4, 7]
    assert found.problems[0].message.startswith("`failure_type`: it should be 'test', 'review'")
    assert not found.complete


def test_a_bad_optional_field_costs_only_itself():
    found = read(
        {**DOCUMENTED, "created_at": "today", "classification": {"category": "x", "pattern": "Shut"}}
    )
    assert found.records[0].classification.as_json() == {"pattern": "Shut"}
    assert [problem.message.split("`")[1] for problem in found.problems] == [
        "created_at",
        "classification.category",
    ]
    assert found.complete


def test_secrets_are_redacted_and_logs_cut_in_every_field():
    secret = "ghp_" + "a1B2" * 9
    found = read(
        {"type": "test", "context": {"error": "x\n" * 50_000, "own": [secret]}, "resolution": secret}
    )
    listed = json.dumps(as_listed(found.records[0]))
    assert secret not in listed
    assert "characters cut by Signbook" in listed


def test_a_story_number_keeps_its_spelling():
    found = read_records(b'{"type": "test", "context": {"story_id": 7.10}}')
    assert found.records[0].failure.context.story_id == "7.10"


@pytest.mark.parametrize(
    ("context", "state", "epic"),
    [
        ({"epic_id": "001", "story_id": "7-1"}, "9", "001"),
        ({"story_id": "7-1"}, "9", "9"),
        ({"story_id": "7-1-sign-in-2"}, "", "7"),
        ({"story_id": "EPIC-002-3"}, "", "EPIC-002"),
        ({"story_id": "cleanup"}, "", ""),
    ],
)
def test_a_records_epic(context, state, epic):
    assert epic_of(Context(**context), state) == epic


FIELDS = """record_id created_at failure type failure_type context error line story_id attempts files_involved
resolution success files_changed classification category learning_records story_queue"""
KEYS = st.sampled_from(FIELDS.split())
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["test", "", ID, "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@given(st.dictionaries(KEYS, VALUES, max_size=3), st.dictionaries(KEYS, VALUES, max_size=3))
def test_any_json_gives_a_record_or_a_problem(outer, context):
    found = read([{"type": "test", "context": context} | outer])
    assert found.records or found.problems
    json.dumps([as_listed(record) for record in found.records], allow_nan=False, ensure_ascii=False).encode()


def test_records_that_a_second_list_hides_are_not_taken_for_gone():
    found = read_records(b'{"learning_records": ["lr-2026-03-02-001"],\n"learning_records": []}')
    assert (found.complete, [problem.line for problem in found.problems]) == (False, [2])
