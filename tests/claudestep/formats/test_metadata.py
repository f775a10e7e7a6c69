import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from claudestep.formats.metadata import read_metadata
from tests.claudestep.files import metadata, operation, pull_request


def line_of(text, part):
    return text[: text.index(part)].count("\n") + 1


def test_a_file_is_read_exactly():
    text = metadata(pull_request(1, operations=[operation(0.1), operation(0.2, cache="warm")], title=None))
    read, problems = read_metadata(text.encode("utf-16"))
    [listed] = read.pull_requests
    assert problems == []
    assert listed.entry.created_at == datetime(2026, 3, 2, 9, 1, tzinfo=UTC)
    assert list(listed.operations) == [(500, "PRCreation", 0), (500, "PRCreation", 1)]
    assert sum(found.cost_usd for found in listed.operations.values()) == Decimal("0.3")
    assert listed.operations[500, "PRCreation", 1].unknown_fields == {"cache": "warm"}


@pytest.mark.parametrize("version", ["1.0", "3.0", 20])
def test_another_major_version_is_refused_by_name(version):
    read, [problem] = read_metadata(metadata(schema_version=version).encode())
    assert (read, problem.line) == (None, 2)
    assert f"version {version} " in problem.message


@pytest.mark.parametrize("version", ["2.7", 2, 2.0])
def test_a_minor_version_is_read(version):
    assert read_metadata(metadata(schema_version=version).encode())[1] == []


@pytest.mark.parametrize("cost", ["free", -1, float("nan"), 1e30, True])
def test_a_bad_cost_is_unknown_and_reported_by_line(cost):
    text = metadata(pull_request(1, operations=[operation(cost)]))
    read, [problem] = read_metadata(text.encode())
    [kept] = read.pull_requests[0].operations.values()
    assert (kept.cost_usd, kept.tokens_input) == (None, 1000)
    assert (problem.line, problem.unread) == (line_of(text, "cost_usd"), True)


def test_a_pull_request_without_a_number_is_left_out_and_the_others_read():
    text = metadata(pull_request(1, pr_number="soon"), "stray", pull_request(2, state="Merged"))
    read, problems = read_metadata(text.encode())
    assert [(found.entry.pr_number, found.entry.pr_state) for found in read.pull_requests] == [(2, "merged")]
    assert [problem.line for problem in problems] == [line_of(text, "soon"), line_of(text, "stray")]


def test_a_pull_request_listed_twice_costs_once():
    twice = [pull_request(1, state=state, operations=[operation()]) for state in ("open", "merged")]
    read, [problem] = read_metadata(metadata(*twice).encode())
    [listed] = read.pull_requests
    assert (listed.entry.pr_state, len(listed.operations), problem.unread) == ("merged", 1, False)


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from([*operation(), *pull_request(1), "tasks", "last_updated"]), junk)
def test_any_value_in_any_field_is_read_or_reported(key, value):
    entry = pull_request(1, operations=[operation() | {key: value}]) | {key: value}
    read, problems = read_metadata(json.dumps(json.loads(metadata(entry)) | {key: value}).encode())
    assert read.pull_requests or any(problem.unread for problem in problems)


def test_pull_requests_that_a_second_list_hides_are_reported():
    text = metadata(pull_request(1)).removesuffix("}") + ', "pull_requests": []}'
    _, (problem,) = read_metadata(text.encode())
    assert problem.unread
    assert "`pull_requests` appears more than once" in problem.message
